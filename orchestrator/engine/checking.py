"""Runs checks on the exact tree that a worktree holds."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from orchestrator.checks.runner import run_check
from orchestrator.engine.context import Run
from orchestrator.engine.progress import Progress
from orchestrator.journal.evidence import CheckResult
from orchestrator.repo.worktree import Worktree
from orchestrator.text import listing


def run_checks(
    run: Run, worktree: Worktree, tree: str, commands: Iterable[str], task: str = ""
) -> Iterator[CheckResult]:
    code = run.item.code(tree)
    for number, command in enumerate(commands, 1):
        transcript = run.transcript(task or run.item.state.phase, f"check-{number}.txt")
        result = run_check(run.shell, command, worktree.folder, code, transcript)
        if changed := worktree.differs_from(tree):
            result = replace(result, fault=f"changed tracked files ({listing(changed, 4)}), so it has not passed")
            worktree.restore(tree, run.item.tip)
        text = f"`{command}` {result.outcome} ({result.seconds:.1f} s)"
        run.say(Progress("info", text, task) if result.passed else Progress("bad", text, task, result.output))
        yield result
