"""The `checks` phase: the project's checks and every task's, on the final tree."""

from collections.abc import Sequence

from orchestrator.engine.checking import run_checks
from orchestrator.engine.context import Outcome, Run
from orchestrator.engine.item import Item
from orchestrator.engine.tasks.fixes import add_fix
from orchestrator.journal.evidence import CheckResult, Flag
from orchestrator.journal.records import Checked
from orchestrator.text import count


def advance(run: Run) -> Outcome:
    item = run.item
    with run.ledger.pool.lease(item.tip) as worktree:
        results = tuple(run_checks(run, worktree, item.tip, item.final_checks()))
    flags, failures = _judge(item, results)
    manual = tuple(Flag("manual", f"manual step: {step}") for step in item.plan.manual)
    run.ledger.hold(Checked(item.state.phase, item.code(), results, not failures, flags + manual))
    if failures:
        text = item.project.templates.prompt("fix.md", checks=failures)
        add_fix(run, "make the failing checks pass", text, [result.command for result in failures])
        return Outcome("fail", f"{len(failures)} of {count(len(results), 'check')} failed")
    if not results:
        return Outcome("pass", "there was no check to run")
    return Outcome("pass", f"{len(results) - len(flags)} of {count(len(results), 'check')} passed")


def why_stale(item: Item, phase: str) -> str | None:
    checked = item.state.checked.get(phase)
    if not checked or not checked.passed:
        return "the checks have not passed"
    if checked.code != item.code():
        return "the code changed after it was checked"
    if not set(item.final_checks()) <= {result.command for result in checked.checks}:
        return "a check was added"
    if sum(flag.kind == "manual" for flag in checked.flags) < len(item.plan.manual):
        return "a manual step was added"
    return None


def _judge(item: Item, results: Sequence[CheckResult]) -> tuple[tuple[Flag, ...], list[CheckResult]]:
    """A task's check that passed when it landed may have been outdated on purpose, and only a person can tell."""
    once_passed = {result.command: task for task, landed in item.state.landed.items() for result in landed.checks}
    flags, failures = [], []
    for result in results:
        if result.passed:
            continue
        task = once_passed.get(result.command)
        if task and task not in item.state.fixes and result.command not in item.project_checks:
            text = f"its check `{result.command}` passed when it landed, and later work broke it"
            flags.append(Flag("check-broken", text, task, result.command))
        else:
            failures.append(result)
    return tuple(flags), failures
