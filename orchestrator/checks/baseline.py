"""The project checks on the code that the item builds on."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from orchestrator.checks.known_failures import KnownFailures, unpaid
from orchestrator.checks.runner import TreeChecks
from orchestrator.checks.weakening import Weakening
from orchestrator.engine.context import Run
from orchestrator.items.change import own_change
from orchestrator.items.item import Item
from orchestrator.journal.evidence import CheckResult, Flag
from orchestrator.journal.records import Accepted, AnyEvent, Baselined, Landed, Retried
from orchestrator.progress import Progress
from orchestrator.runners.cases import Observation, Outcomes, failed_twice, has_failed_cases, with_difference
from orchestrator.text import count, listing


def take_baseline(run: Run) -> None:
    """Say what is already red, before any agent is paid for, and record it."""
    item = run.item
    if not item.project_checks:
        return
    base, allowance = own_change(item).start, KnownFailures(item.state)
    code, recorded = item.code(base), allowance.baseline
    if not recorded or (recorded.code, [r.command for r in recorded.checks]) != (code, item.project_checks):
        results = tuple(seen.result for seen in _observed(run, base, "on the base"))
        if recorded or not all(result.passed for result in results):
            run.ledger.commit("record the baseline", item.after(Baselined(code, results)))
            _announce(run, results)
    if run.options.accept_baseline and (events := list(_acceptance(run.item))):
        run.ledger.commit("accept the baseline", run.item.after(*events))


def compared(run: Run, seen: Observation, before: str) -> CheckResult:
    """A project check's result, with how its cases differ from those of the commit `before`."""
    result = seen.result
    if result.cases is None and not (result.passed and _may_have_had_cases(run, result.command, before)):
        return result
    earlier = next(
        each for each in _observed(run, before, "before the change") if each.result.command == result.command
    )
    return with_difference(seen, earlier)


def _may_have_had_cases(run: Run, command: str, before: str) -> bool:
    """Spares a run on older code for a check that is no suite."""
    item = run.item
    if known := run.memory.recall(item.code(before), command):
        return bool(known.outcomes)
    if any(each.command == command and each.cases for landed in item.state.events(Landed) for each in landed.checks):
        return True
    return any(
        seen.outcomes
        for seen in _observed(run, own_change(item).start, "on the base")
        if seen.result.command == command
    )


def unpaid_flags(
    item: Item, results: Sequence[CheckResult], outcomes: Mapping[str, Outcomes | None], task: str = ""
) -> Iterator[Flag]:
    debts = KnownFailures(item.state).debts
    for result in results:
        if (
            result.holds
            and (result.cases or result.passed)
            and (cases := unpaid(debts, result, outcomes[result.command]))
        ):
            text = f"{count(len(cases), 'test case')} that had to pass vanished or became skipped: {listing(cases, 3)}"
            yield Flag("cases-lost", text, task)


def lost_cases(
    item: Item, results: Sequence[CheckResult], weakened: Callable[[], Weakening], task: str = ""
) -> Iterator[Flag]:
    """Flags for the cases that no longer run, unless they have only moved, or another flag names them."""
    flagged = (each for each in item.state.events(Landed) if any(flag.kind == "cases-lost" for flag in each.flags))
    earlier = [result for landed in flagged for result in landed.checks]
    named = {case for result in earlier for cases in _lost(result).values() for case in cases}
    for result in results:
        added = result.cases.diff.added if result.cases and result.cases.diff else ()
        for how, lost in _lost(result).items():
            if lost and (cases := weakened().unexplained([case for case in lost if case not in named], added)):
                text = f"{count(len(cases), 'test case')} that ran before {how}: {listing(cases, 3)}"
                yield Flag("cases-lost", text, task, lines="\n".join(cases[:100]) if len(cases) > 3 else "")
                named.update(cases)


def _lost(result: CheckResult) -> dict[str, tuple[str, ...]]:
    diff = result.cases.diff if result.cases else None
    return {"vanished": diff.removed, "became skipped": diff.newly_skipped} if diff else {}


def _observed(run: Run, commit: str, aside: str) -> list[Observation]:
    """Pass or fail, what is known of a commit that the work is only compared with is not found out again."""
    code, commands = run.item.code(commit), run.item.project_checks
    known = [run.memory.recall(code, command) for command in commands]
    if all(seen and list(seen.after) == commands[:number] for number, seen in enumerate(known)):
        return list(filter(None, known))
    run.say(Progress("info", f"running {count(len(commands), 'project check')} {aside}"))
    with run.ledger.pool.lease(commit) as worktree:
        bench = TreeChecks(run, worktree, commit, aside=aside)
        first = [bench.observe(command) for command in commands]
        if not any(has_failed_cases(seen.result) for seen in first):
            return first
        run.say(Progress("info", f"once more {aside}, to tell an old failure from a flaky case"))
        bench.start_from([])
        both = [failed_twice(seen, bench.observe(seen.result.command)) for seen in first]
    for seen in both if not run.launcher.stopped else ():
        run.memory.keep(seen)
    return both


def _announce(run: Run, results: Sequence[CheckResult]) -> None:
    allowance = KnownFailures(run.item.state)
    for result in results:
        known = sorted(allowance.known.get(result.command, ()))
        if known and result.command in allowance.red - allowance.mixed:
            run.say(Progress("warn", f"no case of `{result.command}` passes yet, and a task lands only once one does"))
        elif known and not result.besides:
            text = f"{count(len(known), 'case')} of `{result.command}` already fail, and only new failures will count"
            run.say(Progress("warn", f"{text}: {listing(known, 4)}"))
        elif result.command in allowance.red and not run.options.accept_baseline:
            text = f"`{result.command}` is already red, so a task that leaves it red is blocked at once"
            run.say(Progress("warn", f"{text}; --accept-baseline carries on, flagged", output=result.output))


def _acceptance(item: Item) -> Iterator[AnyEvent]:
    allowance, by = KnownFailures(item.state), item.project.repo.user()
    if commands := tuple(sorted(allowance.red - allowance.accepted)):
        texts = (f"`{command}` was red before the work, so its failures were not counted" for command in commands)
        yield Accepted(commands, by, tuple(Flag("baseline", text) for text in texts))
        yield from (Retried(task, by) for task, blocked in item.state.blocked.items() if blocked.cause == "baseline")


def check_whole(run: Run, commit: str, commands: Iterable[str], base: str | None = None) -> tuple[CheckResult, ...]:
    """Failures from before the work are excused, and debts are not. With a `base`, cases are compared with it."""
    item, allowance = run.item, KnownFailures(run.item.state)
    own = {command for task in item.plan.tasks if task.id not in item.state.skipped for command in task.checks}

    def weigh(seen: Observation) -> CheckResult:
        result = compared(run, seen, base) if base and seen.result.command in item.project_checks else seen.result
        return result if result.command in own else replace(result, excuse=allowance.excuse(result))

    with run.ledger.pool.lease(commit) as worktree:
        bench = TreeChecks(run, worktree, commit)
        return tuple(bench.check(command, weigh) for command in commands)
