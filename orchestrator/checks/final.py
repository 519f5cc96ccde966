"""The `checks` phase: the project's checks and every task's, on the final tree."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from orchestrator.checks.baseline import check_whole, lost_cases, take_baseline, unpaid_flags
from orchestrator.checks.known_failures import not_run
from orchestrator.checks.mutants import mutant_flags, try_mutants
from orchestrator.checks.old_tests import OldTests, behaviour_flags, explained, run_old_tests
from orchestrator.checks.runner import ResultCache
from orchestrator.checks.shortcuts import listed, shortcut_flags, shortcuts_in
from orchestrator.checks.weakening import label_of_unit, weakened_by
from orchestrator.items.change import own_change
from orchestrator.items.item import Item
from orchestrator.items.transaction import Transaction
from orchestrator.journal.evidence import CheckResult, Flag
from orchestrator.journal.records import Checked
from orchestrator.progress import Progress


def check_finished_work(tx: Transaction, phase: str) -> list[CheckResult]:
    """Holds the record of it. Returns the failures that need a fix."""
    take_baseline(tx)
    item, cache = tx.item, ResultCache(tx.item)
    results = check_whole(tx.space, item, item.tip, item.board.final_checks(), own_change(item).start)
    broken, failures = _judge(item, results)
    mutants = () if failures else try_mutants(tx.space, item, results)
    old = OldTests() if failures else run_old_tests(tx.space, item, own_change(item).start, item.tip)
    landings = list(item.state.landed.values())
    at_landing = {label for landed in landings for label in landed.edited}
    weakened = weakened_by(item, lambda unit: old.was_run(unit) or label_of_unit(unit) in at_landing)
    shortcuts = [] if failures else shortcuts_in(item)
    reports = [attempt.report for landed in landings for attempt in landed.attempts]
    doubts = [
        *(
            explained(flag, reports)
            for flag in (*weakened.flags, *behaviour_flags(item, old, old.newly_broken(item, results), item.tip))
        ),
        *shortcut_flags(tx.space, item, shortcuts, results),
    ]
    for flag in doubts:
        if flag not in item.state.raised:
            tx.say(Progress("warn", f"flag: {flag}"))
    outcomes = {each.command: seen.outcomes for each in results if (seen := cache.recall(each.code, each.command))}
    flags = (
        *broken,
        *doubts,
        *lost_cases(item, results, lambda: weakened),
        *unpaid_flags(item, results, outcomes),
        *not_run(results),
        *_flags(item, results),
        *mutant_flags(mutants),
    )
    checked = Checked(phase, item.code(), results, not failures, flags, mutants, item.state.rules.mutate)
    tx.hold(replace(checked, edited=weakened.labels(), shortcuts=listed(shortcuts)))
    return failures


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
            text += "" if item.has_first_rules else "; it still fails, and your sign-off retires it"
            flags.append(Flag("check-broken", text, task, result.command))
        else:
            failures.append(result)
    return tuple(flags), failures
