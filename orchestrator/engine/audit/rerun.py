"""Runs checks again, in scratch worktrees. No result from before this audit is used."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from orchestrator.checks.imports import importing_from
from orchestrator.checks.runner import run_check
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import Project
from orchestrator.engine.worktrees import pool_for
from orchestrator.journal.evidence import CheckResult
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.shell.process import Shell
from orchestrator.text import listing


class Rerun:
    def __init__(self, project: Project, say: Listener) -> None:
        self._project, self._say = project, say
        limits = project.settings.limits
        self._shell = Shell(limits.timeout, limits.idle, environment=partial(importing_from, project.repo.root))
        self._pool = pool_for(project, self._shell, say)
        self._known: dict[tuple[str, str], CheckResult] = {}

    def results(self, commit: str, commands: Sequence[str], aside: str = "") -> list[CheckResult]:
        """All run in one worktree and in order, since one may need what another builds."""
        if any((commit, command) not in self._known for command in commands):
            with self._pool.lease(commit) as worktree:
                for command in commands:
                    result = self._known[commit, command] = self._run(worktree, commit, command)
                    facts = "; ".join([*([str(result.cases)] if result.cases else []), f"{result.seconds:.1f} s"])
                    self._say(Progress("info", f"{aside}: " * bool(aside) + f"`{command}` {result.outcome} ({facts})"))
        return [self._known[commit, command] for command in commands]

    def again(self, commit: str, commands: Sequence[str]) -> list[CheckResult]:
        """A second try, which names the cases that failed only in the first."""
        earlier = [self._known.pop((commit, command)) for command in commands]
        for first, second in zip(earlier, self.results(commit, commands, "once more"), strict=True):
            if first.cases and second.cases:
                flaky = tuple(case for case in first.cases.failing if case not in second.cases.failing)
                self._known[commit, second.command] = replace(second, cases=replace(second.cases, flaky=flaky))
        return self.results(commit, commands)

    def close(self) -> None:
        self._pool.clear()

    def _run(self, worktree: Worktree, commit: str, command: str) -> CheckResult:
        project = self._project
        code = project.repo.objects.digest(commit, [project.work])
        with tempfile.TemporaryDirectory() as folder:
            transcript = Path(folder, "check.txt")
            result = run_check(self._shell, command, worktree.folder, code, transcript, project.settings.junit).result
        if changed := worktree.differs_from(commit):
            worktree.restore(commit, commit)
            return replace(result, fault=f"changed tracked files ({listing(changed, 4)}), so it has not passed")
        return result
