"""Shows that a check tells a task's change from its absence: with only the task's tests, it must fail."""

from orchestrator.engine.context import Run
from orchestrator.engine.progress import Progress
from orchestrator.engine.proving.bench import Bench
from orchestrator.journal.evidence import CheckResult
from orchestrator.plan.model import Task
from orchestrator.proof.cases import Outcomes
from orchestrator.proof.testfiles import tests_among


def newly_skipped(run: Run, task: Task, before: str, command: str, outcomes: Outcomes | None) -> list[str]:
    """The cases of a falsifier that do not run with the change, bar those that were skipped before it."""
    if not (skipped := [case for case, outcome in (outcomes or {}).items() if outcome == "skipped"]):
        return []
    with run.ledger.pool.lease(before) as worktree:
        earlier = Bench(run, worktree, before, task.id, aside="before the task").observe(command).outcomes or {}
    return [case for case in skipped if earlier.get(case) != "skipped"]


def falsify(run: Run, task: Task, before: str, tree: str) -> tuple[CheckResult, ...]:
    """Each falsifier's result on the commit `before`, plus the test files of `tree`."""
    if not task.falsifiers:
        return ()
    project = run.item.project
    tests = tests_among((change.path for change in project.repo.changes(before, tree)), project.settings.tests)
    with run.ledger.pool.lease(before) as worktree:
        worktree.unstage(tree, tests)
        partial = worktree.tree()
        worktree.restore(partial, before)
        bench = Bench(run, worktree, partial, task.id, aside="without the change")
        results = tuple(bench.observe(command).result for command in task.falsifiers)
    for result in results:
        run.say(Progress("info", f"without the change, `{result.command}` {result.outcome}", task.id))
    return results
