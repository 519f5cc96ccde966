"""Runs checks again, in scratch worktrees. No result from before this audit is used."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from orchestrator.checks.runner import run_check
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import Project
from orchestrator.engine.worktrees import pool_for
from orchestrator.journal.evidence import CheckResult
from orchestrator.process.launcher import Launcher
from orchestrator.proof.cases import Observation, failed_twice, has_failed_cases
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.text import listing


class Rerun:
    def __init__(self, project: Project, say: Listener) -> None:
        self._project, self._say = project, say
        limits = project.settings.limits
        self._launcher = Launcher(project.secrets, limits.timeout, limits.idle)
        self._pool = pool_for(project, self._launcher, say)
        self._known: dict[tuple[str, ...], Observation] = {}
        """By the commit, and all that had run on it."""
        self.excusable: set[str] = set()
        """The project checks, which go on past their failed cases."""

    def results(self, commit: str, commands: Sequence[str], aside: str = "") -> list[CheckResult]:
        """All run in one worktree and in order, since one may need what another builds."""
        keys = _keys(commit, commands)
        if any(key not in self._known for key in keys):
            self._known.update(zip(keys, self._observe(commit, commands, aside), strict=True))
        return [self._known[key].result for key in keys]

    def baseline(self, commit: str, commands: Sequence[str]) -> list[CheckResult]:
        """As `results`, with only the failures that happen twice."""
        keys = _keys(f"base {commit}", commands)
        if any(key not in self._known for key in keys):
            seen = self._observe(commit, commands, "on the base")
            if any(has_failed_cases(each.result) for each in seen):
                seen = list(map(failed_twice, seen, self._observe(commit, commands, "once more on the base")))
            self._known.update(zip(keys, seen, strict=True))
        return [self._known[key].result for key in keys]

    def again(self, commit: str, commands: Sequence[str]) -> list[CheckResult]:
        """A second try, in a clean worktree, which names the cases that failed only in the first."""
        for key, seen in zip(_keys(commit, commands), self._observe(commit, commands, "once more"), strict=True):
            first, second = self._known[key].result, seen.result
            if first.cases and second.cases:
                flaky = tuple(case for case in first.cases.failing if case not in second.cases.failing)
                second = replace(second, cases=replace(second.cases, flaky=flaky))
            self._known[key] = seen._replace(result=second)
        return self.results(commit, commands)

    def close(self) -> None:
        self._pool.clear()

    def _observe(self, commit: str, commands: Sequence[str], aside: str) -> list[Observation]:
        with self._pool.lease(commit) as worktree:
            return [self._run(worktree, commit, command, aside) for command in commands]

    def _run(self, worktree: Worktree, commit: str, command: str, aside: str) -> Observation:
        project = self._project
        code = project.repo.objects.digest(commit, [project.work])
        with tempfile.TemporaryDirectory() as folder:
            transcript, junit = Path(folder, "check.txt"), project.settings.junit
            seen = run_check(
                self._launcher,
                command,
                worktree.folder,
                code,
                transcript,
                junit,
                past_failures=command in self.excusable,
            )
        result = seen.result
        if changed := worktree.differs_from(commit):
            worktree.restore(commit, commit)
            result = replace(result, fault=f"changed tracked files ({listing(changed, 4)}), so it has not passed")
        facts = "; ".join([*([str(result.cases)] if result.cases else []), f"{result.seconds:.1f} s"])
        self._say(Progress("info", f"{aside}: " * bool(aside) + f"`{command}` {result.outcome} ({facts})"))
        return seen._replace(result=result)


def _keys(commit: str, commands: Sequence[str]) -> list[tuple[str, ...]]:
    return [(commit, *commands[: number + 1]) for number in range(len(commands))]
