"""The checks pass when run again. A failure is old only if it is seen on the base, whatever the journal says."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from orchestrator.checks.known_failures import KnownFailures, not_run
from orchestrator.checks.old_tests import ASIDE, OldTests, as_run, old_files, put_back
from orchestrator.checks.reasons import without_floor
from orchestrator.checks.runner import ON_THE_BASE, described, unless_edited, with_flaky
from orchestrator.items.change import commit_of
from orchestrator.items.item import Item
from orchestrator.items.project import Project
from orchestrator.items.workspace import Workspace
from orchestrator.journal.codec import new_record
from orchestrator.journal.evidence import CheckResult
from orchestrator.journal.records import Baselined, Checked, Completed, Landed, Planned, Started
from orchestrator.progress import Progress
from orchestrator.runners.cases import Observation, failed_twice, has_failed_cases
from orchestrator.runners.running import run_check
from orchestrator.runners.steps import runs_tests
from orchestrator.settings import FILE
from orchestrator.text import listing
from orchestrator.verify.commit import place_of_record
from orchestrator.verify.report import Violation, line_of
from orchestrator.verify.scope import Span


class _Reruns:
    """In scratch worktrees. No result from before this audit is used."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._known: dict[tuple[str, ...], Observation] = {}
        """By the commit, and all that had run on it."""
        self.excusable: set[str] = set()
        """The project checks, which go on past their failed cases."""
        self.falsifiers: set[str] = set()

    def results(self, commit: str, commands: Sequence[str], aside: str = "") -> list[CheckResult]:
        """All run in one worktree and in order, since one may need what another builds."""
        keys = _keys(commit, commands)
        if any(key not in self._known for key in keys):
            self._known.update(zip(keys, self._observe(commit, commands, aside), strict=True))
        return [self._known[key].result for key in keys]

    def baseline(self, commit: str, commands: Sequence[str]) -> list[CheckResult]:
        return [seen.result for seen in self.twice(commit, commands, ON_THE_BASE)]

    def twice(self, commit: str, commands: Sequence[str], aside: str) -> list[Observation]:
        """With only the failures that happen twice."""
        keys = _keys(f"base {commit}", commands)
        if any(key not in self._known for key in keys):
            seen = self._observe(commit, commands, aside)
            if any(has_failed_cases(each.result) for each in seen):
                seen = list(map(failed_twice, seen, self._observe(commit, commands, f"once more {aside}")))
            self._known.update(zip(keys, seen, strict=True))
        return [self._known[key] for key in keys]

    def again(self, commit: str, commands: Sequence[str]) -> list[CheckResult]:
        """A second try, in a clean worktree, which names the cases that failed only in the first."""
        for key, seen in zip(_keys(commit, commands), self._observe(commit, commands, "once more"), strict=True):
            self._known[key] = with_flaky(seen, self._known[key].result)
        return self.results(commit, commands)

    def _observe(self, commit: str, commands: Sequence[str], aside: str) -> list[Observation]:
        space, found = self._space, []
        code, junit = space.project.repo.objects.digest(commit, [space.project.work]), space.project.settings.junit
        with space.pool.lease(commit) as worktree, tempfile.TemporaryDirectory() as scratch:
            for command in commands:
                transcript, goes_on = Path(scratch, "check.txt"), command in self.excusable
                seen = run_check(
                    space.launcher, command, worktree.folder, code, transcript, junit, past_failures=goes_on
                )
                result = without_floor(seen.result) if command in self.falsifiers else seen.result
                found.append(seen._replace(result=unless_edited(result, worktree, commit, commit)))
                space.say(Progress("info", described(found[-1].result, aside)))
        return found


class Checking:
    def __init__(self, space: Workspace) -> None:
        self._space, self._rerun = space, _Reruns(space)
        self.results: dict[tuple[str, str], CheckResult] = {}
        self.notes: list[str] = []

    def of_item(self, item: Item, span: Span, others: Sequence[Item]) -> Iterator[Violation]:
        """`others` are the items that share the span with it."""
        self._space.confine_as(item)
        settled = [task for task in item.plan.tasks if task.id in item.board.settled - item.state.skipped.keys()]
        final = item.board.final_checks()
        own = list(dict.fromkeys(command for task in settled for command in task.checks if command in final))
        shared = list(dict.fromkeys([*item.project.settings.project_checks, *item.project_checks]))
        commands = list(dict.fromkeys([*shared, *own]))
        self._rerun.excusable.update(shared)
        self._rerun.falsifiers.update(item.falsifiers - {*shared})
        for run in (self._rerun.results, self._rerun.again):
            results = run(span.head, commands)
            weighed = [r if r.command in own else self._weighed(r, [item, *others], span, shared) for r in results]
            if not any(not result.holds and result.cases and result.cases.passed for result in weighed):
                break
        for result in weighed:
            self.results[span.head, result.command] = result
            if result.cases and result.cases.flaky:
                self.notes.append(f"flaky: {listing(result.cases.flaky)}")
            if result.holds:
                if item.state.completed and (doubt := self._doubt(item, result, span, shared)):
                    fault = f"{doubt}, and no person has signed that off"
                    yield _violation(item, replace(result, fault=fault, excuse="", cases=None))
            elif not _is_claimed(item, result.command):
                self.notes.append(f"`{result.command}` {result.outcome}, and {item.id} does not claim that it passes")
            elif later := self._outdated_by(item, result.command, commands, others):
                self.notes.append(f"`{result.command}` passed when {item.id} ended, and {later.id} builds on that")
            else:
                yield _violation(item, result)

    def old_tests(self, item: Item, before: str, after: str) -> OldTests:
        if not (files := old_files(item, before, after)):
            return OldTests()
        with self._space.confine_as(item).pool.lease(before, tree=after, bare=True) as worktree:
            put_back(worktree, before, files)
            commit = item.project.repo.scratch_commit(worktree.tree(), before)
        self._rerun.excusable.update(item.project_checks)
        return as_run(files, self._rerun.twice(commit, item.project_checks, ASIDE))

    def broken(self, item: Item, old: OldTests, after: str) -> dict[str, list[str]]:
        is_green = all(seen.result.passed for seen in old.seen)
        return {} if is_green else old.broken(self._rerun.results(after, item.project_checks))

    def required(self, project: Project, span: Span) -> Iterator[Violation]:
        """For a change that has no item. It has no baseline either, so these pass outright."""
        for result in self._rerun.results(span.head, project.settings.require.checks):
            self.results[span.head, result.command] = result
            if not result.passed:
                line = line_of(project.repo.objects.blob(f"{span.head}:{FILE}"), result.command)
                message = f"the required check `{result.command}` {result.outcome}"
                yield Violation("check", FILE, line, message, f"Make it pass: {result.command}")

    def _weighed(self, result: CheckResult, items: Sequence[Item], span: Span, shared: list[str]) -> CheckResult:
        if result.passed:
            return result
        baseline = Baselined("", tuple(self._rerun.baseline(span.base, shared)))
        allowance = KnownFailures(items[0].state.after([new_record(baseline, 0)]))
        debts = [debt for item in items if not item.state.completed for debt in KnownFailures(item.state).debts]
        return replace(result, excuse=allowance.excuse(result, debts))

    def _doubt(self, item: Item, result: CheckResult, span: Span, shared: list[str]) -> str:
        """What `run` flags about a check that holds."""
        command = result.command
        signed = {flag.kind for flag in item.state.cleared if f"`{command}`" in flag.text}
        if result.cases and any(not_run([result])):
            doubt = f"stops at an excused failure, so {result.cases.left_out} may not have run"
            return "" if signed & {"not-run", "baseline"} else doubt
        if result.cases or command not in shared or "no-tests" in signed:
            return ""
        is_suite = item.project.settings.junit or runs_tests(command, lambda path: _text(item.read(path)))
        before = self._rerun.baseline(span.base, shared)[shared.index(command)] if is_suite else result
        return "reports none of the cases that it has on the base" if before.cases and not before.is_hollow else ""

    def _outdated_by(self, item: Item, command: str, commands: list[str], others: Sequence[Item]) -> Item | None:
        """A later item answers for the code from where this one ended, so this one's checks are due there."""
        if not item.state.completed or command in item.project.settings.project_checks:
            return None
        if not (end := commit_of(item, item.state.last_record(Completed))):
            return None
        starts = ((other, commit_of(other, other.state.records[0])) for other in others)
        later = next((other for other, start in starts if start and item.project.repo.is_ancestor(end, start)), None)
        if later and self._rerun.results(end, commands, f"where {item.id} ended")[commands.index(command)].passed:
            return later
        return None


def _text(content: bytes | None) -> str | None:
    return None if content is None else content.decode(errors="replace")


def _is_claimed(item: Item, command: str) -> bool:
    """Work that is under way may fail a check, as long as neither its journal nor a tick says otherwise."""
    if item.state.completed:
        return True
    results = (r for event in item.state.newest_first() if isinstance(event, Landed | Checked) for r in event.checks)
    is_over = bool(item.workflow.before(item.state.phase, "checks"))
    if last := next((result for result in results if result.command == command), None):
        return last.holds and (is_over or last.code == item.code())
    return is_over or any(command in item.board.tasks[task].checks for task in item.board.unproved)


def _violation(item: Item, result: CheckResult) -> Violation:
    """It is placed where the check is written."""
    files = ((path, item.read(path) or b"") for path in (item.plan_path, FILE))
    places = ((path, line_of(data, result.command)) for path, data in files if result.command.encode() in data)
    place = next(places, None) or place_of_record(item, item.state.last_record(Planned, Started), result.command)
    failing = f": {listing(result.cases.failing, 4)}" if result.cases and result.cases.failing else ""
    message = f"run again, `{result.command}` {result.outcome}{failing}"
    hint = f"Make it pass and commit that, then: phasegate {'reopen' if item.state.completed else 'run'} {item.target}"
    return Violation("check", *place, message, hint, item.id)


def _keys(commit: str, commands: Sequence[str]) -> list[tuple[str, ...]]:
    return [(commit, *commands[: number + 1]) for number in range(len(commands))]
