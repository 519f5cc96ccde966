"""The `checks` phase: the project's checks and every task's, on the final tree."""

from collections.abc import Iterator, Sequence

from orchestrator.checks.baseline import check_whole, lost_cases, take_baseline, unpaid_flags
from orchestrator.checks.known_failures import not_run
from orchestrator.checks.mutants import listed_mutants, mutant_flags, try_mutants
from orchestrator.checks.outline import PYTHON
from orchestrator.checks.weakening import weakened_by
from orchestrator.engine.context import Outcome, Run
from orchestrator.items.change import own_change
from orchestrator.items.item import Item
from orchestrator.journal.evidence import CheckResult, Flag
from orchestrator.journal.records import Checked
from orchestrator.progress import Progress
from orchestrator.tasks.scheduler import add_fix
from orchestrator.text import count


def advance(run: Run) -> Outcome:
    take_baseline(run)
    item = run.item
    results = check_whole(run, item.tip, item.final_checks(), own_change(item).start)
    broken, failures = _judge(item, results)
    mutants = () if failures else try_mutants(run, results)
    weakened = weakened_by(item)
    for flag in weakened.flags:
        if flag not in item.state.raised:
            run.say(Progress("warn", f"flag: {flag}"))
    lost = lost_cases(item, results, lambda: weakened)
    kept = {result.command: run.memory.recall(result.code, result.command) for result in results}
    unpaid = unpaid_flags(item, results, {command: seen.outcomes if seen else None for command, seen in kept.items()})
    flags = (
        *broken,
        *weakened.flags,
        *lost,
        *unpaid,
        *not_run(results),
        *_flags(item, results),
        *mutant_flags(mutants),
    )
    run.ledger.hold(
        Checked(item.state.phase, item.code(), results, not failures, flags, mutants, item.state.rules.mutate, PYTHON)
    )
    if failures:
        text = item.project.templates.prompt("fix.md", checks=failures)
        own = [result.command for result in failures if result.command not in item.project_checks]
        add_fix(run, "make the failing checks pass", text, own)
        return Outcome("fail", f"{len(failures)} of {count(len(results), 'check')} failed")
    if not results:
        return Outcome("pass", "there was no check to run")
    passed, excused = sum(result.proves and result.passed for result in results), sum(bool(r.excuse) for r in results)
    return Outcome(
        "pass", f"{passed} of {count(len(results), 'check')} passed" + f", {excused} excused" * bool(excused)
    )


def why_stale(item: Item, phase: str) -> str | None:
    checked = item.state.checked.get(phase)
    if not checked or not checked.passed:
        return "the checks have not passed"
    if checked.code != item.code():
        return "the code changed after it was checked"
    if not set(item.final_checks()) <= {result.command for result in checked.checks}:
        return "a check was added"
    if {str(mutant) for mutant, _ in listed_mutants(item)} - {result.name for result in checked.mutants}:
        return "a mutant was added"
    if item.state.rules.mutate and not checked.mutated:
        return "automatic mutants were asked for"
    if sum(flag.kind == "manual" for flag in checked.flags) < len(item.plan.manual):
        return "a manual step was added"
    return None


def _flags(item: Item, results: Sequence[CheckResult]) -> Iterator[Flag]:
    for result in results:
        if result.holds and result.cases and not result.proves and result.command in item.project_checks:
            yield Flag("no-tests", f"`{result.command}` passed no test on the final code")
    for step in item.plan.manual:
        yield Flag("manual", f"manual step: {step}")


def _judge(item: Item, results: Sequence[CheckResult]) -> tuple[tuple[Flag, ...], list[CheckResult]]:
    """A task's check that passed when it landed may have been outdated on purpose, and only a person can tell."""
    once_passed = {result.command: task for task, landed in item.state.landed.items() for result in landed.checks}
    flags, failures = [], []
    for result in results:
        if result.holds:
            continue
        task = once_passed.get(result.command)
        if task and task not in item.state.fixes and result.command not in item.project_checks:
            text = f"its check `{result.command}` passed when it landed, and later work broke it"
            flags.append(Flag("check-broken", text, task, result.command))
        else:
            failures.append(result)
    return tuple(flags), failures
