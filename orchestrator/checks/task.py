"""All that one task's change has to show before it lands.

A falsifier shows that a check tells the change from its absence: with only the task's tests, it must fail.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.checks.baseline import compared, lost_cases, unpaid_flags
from orchestrator.checks.inline_tests import with_tests_of
from orchestrator.checks.known_failures import KnownFailures, debts_after, may_fail, not_due, not_run
from orchestrator.checks.old_tests import WEAKENINGS, behaviour_flags, explained, explanation, run_old_tests
from orchestrator.checks.reasons import with_reason
from orchestrator.checks.runner import CheckRunner, checking
from orchestrator.checks.test_files import tests_among
from orchestrator.checks.weakening import weakened_between
from orchestrator.items.faults import provide_for_change
from orchestrator.items.item import Item
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import Attempt, CheckResult, ExpectedFailure, Failure, Flag
from orchestrator.plan.files import mentioned
from orchestrator.plan.model import Task, names
from orchestrator.progress import Progress
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.runners.cases import Observation, Outcomes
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
    broke: tuple[str, ...]
    edited: tuple[str, ...]


def in_order(item: Item, task: Task) -> list[str]:
    """A project check runs in its turn. It runs early too only where a check of the task's may build on it."""
    shared, own = item.project_checks, list(dict.fromkeys(task.checks))
    while own and own[-1] in shared:
        own.pop()
    return [*own, *shared]


class Prover:
    def __init__(self, space: Workspace, item: Item, task: Task, before: str, worktree: Worktree) -> None:
        """`before` is the commit that lacks the task's change, and `worktree` has it staged."""
        self._space, self._item, self._task, self._before, self._worktree = space, item, task, before, worktree
        self._tree = worktree.tree()
        self._known = KnownFailures(item.state)
        self._landing = item.board.members(task)
        self._others = [other for other in item.board.open() if other not in self._landing]
        self._paths = [change.path for change in item.project.repo.changes(before, self._tree)]
        code = [path for path in self._paths if not item.owns(path)] if item.project_checks else []
        only_tests = bool(code) and code == tests_among(code, item.project.settings.tests)
        rights = [may_fail(each, self._others, only_tests=only_tests) for each in self._landing]
        self._may_fail = rights[0] if all(rights) else None

    def prove(self, attempts: Sequence[Attempt] = ()) -> Proof:
        item, task, first, found = self._item, self._task, self._landing[0].id, dict[str, CheckResult]()
        if failure := provide_for_change(self._worktree, item.tip):
            raise Rejected(failure)
        if fault := self._worktree.setup_fault:
            self._space.say(Progress("warn", f"{fault.summary}, so the checks run without that", task.id, fault.output))
        runner = CheckRunner(self._space, item, self._worktree, self._tree, task.id)
        for command in in_order(item, task):
            if not (result := runner.check(command, self._weigh)).holds:
                raise Rejected(self._failure(result))
            found.setdefault(command, result)
        results = tuple(found[command] for command in item.board.checks_for(task))
        self._require_a_case(results)
        falsified = self._falsify() if task.falsifiers else ()
        flags = tuple(self._early_passes(falsified))
        old = run_old_tests(self._space, item, self._before, self._tree, task.id)
        broken, reports = old.newly_broken(item, results), [attempt.report for attempt in attempts]
        weakened = cache(partial(weakened_between, item, self._before, self._tree, was_run=old.was_run))
        changed = list(behaviour_flags(item, old, broken, self._tree, first))
        self._require_explained([*changed, *(weakened().flags if old.files else ())], attempts)
        flags += (*(explained(flag, reports) for flag in changed), *lost_cases(item, results, weakened, first))
        flags += (*self._skips(runner.outcomes), *unpaid_flags(item, results, runner.outcomes, first))
        # Verification flags what is still weakened by then, which spares a person whatever was put right.
        if not any(item.workflow.phases[name].do == "checks" for name in item.workflow.path()):
            flags += (*weakened().flags, *not_run(results))
        debts = tuple(debt for result in results for debt in self._debts(result))
        broke = tuple(case for cases in broken.values() for case in cases)
        return Proof(results, falsified, debts, flags, broke, weakened().labels() if old.files else ())

    def _require_explained(self, flags: Sequence[Flag], attempts: Sequence[Attempt]) -> None:
        """An agent is asked once, and only while it has an attempt left."""
        failures = [attempt.failure.kind for attempt in attempts if attempt.failure]
        is_last = len(failures) + 1 >= self._space.limits.attempts or self._task.id in self._item.state.fixes
        if not attempts or attempts[-1].by or "weakening" in failures or is_last:
            return
        reports = [attempt.report for attempt in attempts]
        mentioning = [replace(t, changes=(*t.changes, *mentioned(f"{t.title} {t.text}"))) for t in self._landing]
        unnamed = [f for f in flags if f.kind in WEAKENINGS and not any(names(t, f.path) for t in mentioning)]
        if unexplained := [flag for flag in unnamed if not explanation(flag, reports)]:
            paths = listing(dict.fromkeys(flag.path for flag in unexplained))
            summary = f"it weakens {paths}, unasked; put that right, or name the file in your report and say why"
            raise Rejected(Failure("weakening", summary, "\n\n".join(f"{f.text}\n{f.lines}" for f in unexplained)))

    def _require_a_case(self, results: Sequence[CheckResult]) -> None:
        for result in results:
            if result.is_hollow and result.command in {*self._task.falsifiers} - {*self._task.inferred}:
                summary = f"the falsifier `{result.command}` passes no test, so it proves nothing"
                raise Rejected(Failure("falsifier", summary, result.output))

    def _weigh(self, seen: Observation) -> CheckResult:
        command = seen.result.command
        if command not in self._item.project_checks:
            return seen.result
        result = compared(self._space, self._item, seen, self._before)
        # A task's own checks pass outright, or not at all.
        if command in self._task.checks:
            return result
        return replace(result, excuse=self._known.excuse(result, self._debts(result)))

    def _debts(self, result: CheckResult) -> list[ExpectedFailure]:
        if self._task.id in self._item.state.fixes:
            return []
        return not_due(debts_after(result, self._known, self._may_fail), self._landing, self._others)

    def _failure(self, result: CheckResult) -> Failure:
        summary = f"`{result.command}` {result.outcome}"
        if result.command in self._task.checks or result.fault:
            return Failure("check", summary, result.output)
        is_mixed = result.command in self._known.mixed and result.besides and not self._known.new_failures(result)
        if result.command in self._known.red and (is_mixed or result.command not in self._known.known):
            return Failure("baseline", f"{summary}, and was red before the work too", result.output)
        owed, allowed = debts_after(result, self._known, self._may_fail), self._debts(result)
        if new := self._known.new_failures(result, owed):
            summary += f", with {count(len(new), 'new failure')}: {listing(new)}"
        elif due := [str(debt) for debt in owed if debt not in allowed]:
            summary += f"; this task ends its group, so what task {owed[0].task} left failing is due: {listing(due)}"
        elif result.besides:
            summary += f", and not only in its cases: {result.besides}"
        return Failure("check", summary, result.output)

    def _falsify(self) -> tuple[CheckResult, ...]:
        """Each falsifier's result on the commit before, plus the change's test files."""
        with self._space.pool.lease(self._before) as worktree:
            worktree.unstage(self._tree, tests_among(self._paths, self._item.project.settings.tests))
            worktree.restore(worktree.tree(), self._before)
            for path in (path for path in self._paths if path.endswith((".py", ".rs"))):
                old, new = (
                    self._item.project.repo.objects.blob(f"{at}:{path}") for at in (worktree.tree(), self._tree)
                )
                if old and new and (mixed := with_tests_of(path, old, new)) != old:
                    worktree.rewrite(path, mixed)
            tree = worktree.tree()
            runner = CheckRunner(self._space, self._item, worktree, tree, self._task.id, aside="without the change")
            results = tuple(with_reason(runner.observe(command).result) for command in self._task.falsifiers)
        for result in results:
            self._space.say(Progress("info", f"without the change, `{result.command}` {result.outcome}", self._task.id))
        return results

    def _skips(self, outcomes: Mapping[str, Outcomes | None]) -> Iterator[Flag]:
        """For the cases of a falsifier that do not run with the change, bar those that were skipped before it."""
        for command in self._task.falsifiers:
            if not (
                skipped := [case for case, outcome in (outcomes.get(command) or {}).items() if outcome == "skipped"]
            ):
                continue
            with checking(self._space, self._item, self._before, self._task.id, aside="before the task") as runner:
                earlier = runner.observe(command).outcomes or {}
            if cases := [case for case in skipped if earlier.get(case) != "skipped"]:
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
