"""The project checks on the code that the item builds on."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from orchestrator.checks.known_failures import KnownFailures, unpaid
from orchestrator.checks.runner import ON_THE_BASE, ResultCache, checking
from orchestrator.checks.weakening import Weakening
from orchestrator.items.change import own_change
from orchestrator.items.item import Item
from orchestrator.items.transaction import Transaction
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import CheckResult, Flag
from orchestrator.journal.records import Accepted, AnyEvent, Baselined, Landed, Retried
from orchestrator.progress import Progress
from orchestrator.runners.cases import Observation, Outcomes, with_difference
from orchestrator.text import count, listing


def take_baseline(tx: Transaction) -> None:
    """Say what is already red, before any agent is paid for, and hold a record of it."""
    hold_baseline(tx)
    if tx.space.options.accept_baseline and (events := list(acceptance(tx.item))):
        tx.commit("accept the baseline", tx.item.after(*events))


def hold_baseline(tx: Transaction) -> None:
    item = tx.item
    if not item.project_checks:
        return
    base, recorded = own_change(item).start, KnownFailures(item.state).baseline
    code = item.code(base)
    if not recorded or (recorded.code, [r.command for r in recorded.checks]) != (code, item.project_checks):
        results = tuple(seen.result for seen in _observed(tx.space, item, base, ON_THE_BASE).values())
        if recorded or not all(result.passed for result in results):
            tx.hold(Baselined(code, results))
            _announce(tx.space, tx.item, results)


def compared(space: Workspace, item: Item, seen: Observation, before: str) -> CheckResult:
    """A project check's result, with how its cases differ from those of the commit `before`."""
    command = seen.result.command
    if seen.result.cases is None and not (seen.result.passed and _may_have_had_cases(space, item, command, before)):
        return seen.result
    return with_difference(seen, _observed(space, item, before, "before the change")[command])


def _may_have_had_cases(space: Workspace, item: Item, command: str, before: str) -> bool:
    """Spares a run on older code for a check that is no suite."""
    if known := ResultCache(item).recall(item.code(before), command):
        return bool(known.outcomes)
    if any(each.command == command and each.cases for landed in item.state.events(Landed) for each in landed.checks):
        return True
    return bool(_observed(space, item, own_change(item).start, ON_THE_BASE)[command].outcomes)


def unpaid_flags(
    item: Item, results: Sequence[CheckResult], outcomes: Mapping[str, Outcomes | None], task: str = ""
) -> Iterator[Flag]:
    debts = KnownFailures(item.state).debts
    for result in (result for result in results if result.holds and (result.cases or result.passed)):
        if cases := unpaid(debts, result, outcomes.get(result.command)):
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


def _observed(space: Workspace, item: Item, commit: str, aside: str) -> dict[str, Observation]:
    """Pass or fail, what is known of a commit that the work is only compared with is not found out again."""
    cache, code, commands = ResultCache(item), item.code(commit), item.project_checks
    known = {command: seen for command in commands if (seen := cache.recall(code, command))}
    if all(command in known and list(known[command].after) == commands[:n] for n, command in enumerate(commands)):
        return known
    with checking(space, item, commit, aside=aside) as runner:
        return dict(zip(commands, runner.in_turn(commands), strict=True))


def _announce(space: Workspace, item: Item, results: Sequence[CheckResult]) -> None:
    excused = KnownFailures(item.state)
    for result in results:
        known = sorted(excused.known.get(result.command, ()))
        if known and result.command in excused.red - excused.mixed:
            space.say(
                Progress("warn", f"no case of `{result.command}` passes yet, and a task lands only once one does")
            )
        elif known and not result.besides:
            text = f"{count(len(known), 'case')} of `{result.command}` already fail, and only new failures will count"
            space.say(Progress("warn", f"{text}: {listing(known, 4)}"))
        elif result.command in excused.red and not space.options.accept_baseline:
            text = f"`{result.command}` is already red, so a task that leaves it red is blocked at once"
            space.say(Progress("warn", f"{text}; --accept-baseline carries on, flagged", output=result.output))


def acceptance(item: Item) -> Iterator[AnyEvent]:
    excused, by = KnownFailures(item.state), item.project.repo.user()
    if commands := tuple(sorted(excused.red - excused.accepted)):
        texts = (f"`{command}` was red before the work, so its failures were not counted" for command in commands)
        yield Accepted(commands, by, tuple(Flag("baseline", text) for text in texts))
        yield from (Retried(task, by) for task, blocked in item.state.blocked.items() if blocked.cause == "baseline")


def check_whole(
    space: Workspace, item: Item, commit: str, commands: Iterable[str], base: str | None = None
) -> tuple[CheckResult, ...]:
    """Failures from before the work are excused, and debts are not. With a `base`, cases are compared with it."""
    known, own = KnownFailures(item.state), {command for task in item.board.not_skipped() for command in task.checks}

    def weigh(seen: Observation) -> CheckResult:
        result = seen.result
        if base and result.command in item.project_checks:
            result = compared(space, item, seen, base)
        return result if result.command in own else replace(result, excuse=known.excuse(result))

    with checking(space, item, commit) as runner:
        return tuple(runner.check(command, weigh) for command in commands)
