"""All that one task's change has to show before it lands."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.checks.baseline import compared, lost_cases, unpaid_flags
from orchestrator.checks.known_failures import KnownFailures, debts_after, may_fail, not_due, not_run
from orchestrator.checks.runner import TreeChecks
from orchestrator.checks.test_files import tests_among
from orchestrator.checks.weakening import weakened_between
from orchestrator.engine.context import Run
from orchestrator.items.workspace import provide_for_change
from orchestrator.journal.evidence import CheckResult, ExpectedFailure, Failure, Flag
from orchestrator.plan.model import Task
from orchestrator.progress import Progress
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.runners.cases import Observation, Outcomes
from orchestrator.tasks.ready import members
from orchestrator.text import count, listing


class Rejected(Exception):
    """The work is at fault, and goes back to whoever did it."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Proof(NamedTuple):
    checks: tuple[CheckResult, ...]
    falsified: tuple[CheckResult, ...]
    debts: tuple[ExpectedFailure, ...]
    flags: tuple[Flag, ...]


class Prover:
    def __init__(self, run: Run, task: Task, before: str, tree: str) -> None:
        """`before` is the commit that lacks the task's change, and `tree` has it."""
        item = run.item
        self._run, self._task, self._before, self._tree = run, task, before, tree
        self._allowance = KnownFailures(item.state)
        self._landing = members(item, task)
        self._others = [other for other in item.board.open() if other not in self._landing]
        changes = item.project.repo.changes(before, tree) if item.project_checks else []
        paths = [change.path for change in changes if not item.owns(change.path)]
        only_tests = bool(paths) and paths == tests_among(paths, item.project.settings.tests)
        licences = [may_fail(each, self._others, only_tests=only_tests) for each in self._landing]
        self._licence = licences[0] if all(licences) else None

    def prove(self, worktree: Worktree) -> Proof:
        run, task, found = self._run, self._task, dict[str, CheckResult]()
        if failure := provide_for_change(worktree, run.item.tip):
            raise Rejected(failure)
        bench = TreeChecks(run, worktree, self._tree, task.id)
        shared, own = run.item.project_checks, list(dict.fromkeys(task.checks))
        # A project check runs in its turn. It runs early too only where a check of the task's may build on it.
        while own and own[-1] in shared:
            own.pop()
        for command in [*own, *shared]:
            if not (result := bench.check(command, self._weigh)).holds:
                raise Rejected(self._failure(result))
            found.setdefault(command, result)
        results = [found[command] for command in run.item.checks_for(task)]
        falsified = falsify(run, task, self._before, self._tree)
        weakened = cache(partial(weakened_between, run.item, self._before, self._tree))
        flags = (*self._early_passes(falsified), *lost_cases(run.item, results, weakened, self._landing[0].id))
        flags += (*self._skips(bench), *unpaid_flags(run.item, results, bench.outcomes, self._landing[0].id))
        # Verification flags what is still weakened by then, which spares a person whatever was put right.
        if not any(run.item.workflow.phases[name].do == "checks" for name in run.item.workflow.path()):
            flags += (*weakened().flags, *not_run(results))
        return Proof(
            tuple(results), falsified, tuple(debt for result in results for debt in self._debts(result)), flags
        )

    def _weigh(self, seen: Observation) -> CheckResult:
        command = seen.result.command
        if command not in self._run.item.project_checks:
            return seen.result
        result = compared(self._run, seen, self._before)
        # A task's own checks pass outright, or not at all.
        if command in self._task.checks:
            return result
        return replace(result, excuse=self._allowance.excuse(result, self._debts(result)))

    def _debts(self, result: CheckResult) -> list[ExpectedFailure]:
        if self._task.id in self._run.item.state.fixes:
            return []
        return not_due(debts_after(result, self._allowance, self._licence), self._landing, self._others)

    def _failure(self, result: CheckResult) -> Failure:
        summary = f"`{result.command}` {result.outcome}"
        if result.command in self._task.checks or result.fault:
            return Failure("check", summary, result.output)
        is_mixed = (
            result.command in self._allowance.mixed and result.besides and not self._allowance.new_failures(result)
        )
        if result.command in self._allowance.red and (is_mixed or result.command not in self._allowance.known):
            return Failure("baseline", f"{summary}, and was red before the work too", result.output)
        owed, allowed = debts_after(result, self._allowance, self._licence), self._debts(result)
        if new := self._allowance.new_failures(result, owed):
            summary += f", with {count(len(new), 'new failure')}: {listing(new)}"
        elif due := [str(debt) for debt in owed if debt not in allowed]:
            summary += f"; this task ends its group, so what task {owed[0].task} left failing is due: {listing(due)}"
        elif result.besides:
            summary += f", and not only in its cases: {result.besides}"
        return Failure("check", summary, result.output)

    def _skips(self, bench: TreeChecks) -> Iterator[Flag]:
        for command in self._task.falsifiers:
            if cases := newly_skipped(self._run, self._task, self._before, command, bench.outcomes.get(command)):
                text = f"the falsifier `{command}` skips, or expects to fail, {count(len(cases), 'new case')}"
                yield Flag("falsifier", f"{text}: {listing(cases, 3)}", self._landing[0].id)

    def _early_passes(self, falsified: Sequence[CheckResult]) -> Iterator[Flag]:
        for result in falsified:
            if not result.passed or result.is_hollow:
                continue
            text = f"the falsifier `{result.command}` passes without the change, so it proves nothing"
            if result.command not in self._task.inferred:
                raise Rejected(Failure("falsifier", text, result.output))
            yield Flag("falsifier", f"{text}, though the plan expects it to fail first", self._landing[0].id)


def newly_skipped(run: Run, task: Task, before: str, command: str, outcomes: Outcomes | None) -> list[str]:
    """The cases of a falsifier that do not run with the change, bar those that were skipped before it."""
    if not (skipped := [case for case, outcome in (outcomes or {}).items() if outcome == "skipped"]):
        return []
    with run.ledger.pool.lease(before) as worktree:
        earlier = TreeChecks(run, worktree, before, task.id, aside="before the task").observe(command).outcomes or {}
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
        bench = TreeChecks(run, worktree, partial, task.id, aside="without the change")
        results = tuple(bench.observe(command).result for command in task.falsifiers)
    for result in results:
        run.say(Progress("info", f"without the change, `{result.command}` {result.outcome}", task.id))
    return results
