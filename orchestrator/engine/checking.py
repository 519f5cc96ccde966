"""Runs checks on the exact tree that a worktree holds."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from orchestrator.checks.runner import run_check
from orchestrator.engine.context import Run
from orchestrator.engine.faults import require_no_local_file
from orchestrator.engine.progress import Progress
from orchestrator.journal.evidence import CheckResult
from orchestrator.repo.worktree import Worktree
from orchestrator.shell.process import NOT_FOUND
from orchestrator.text import listing


def run_checks(
    run: Run, worktree: Worktree, tree: str, commands: Iterable[str], task: str = ""
) -> Iterator[CheckResult]:
    code = run.item.code(tree)
    for number, command in enumerate(commands, 1):
        transcript = run.transcript(task or run.item.state.phase, f"check-{number}.txt")
        result = run_check(run.shell, command, worktree.folder, code, transcript)
        if result.exit_code:
            # What a later part of the command reads may be a file that an earlier part should have built.
            needs = command if result.exit_code == NOT_FOUND else re.split(r"&&|[;|\n]", command)[0]
            require_no_local_file(run.item, worktree.folder, f"the check `{command}`", needs, result.output)
        if changed := worktree.differs_from(tree):
            result = replace(result, fault=f"changed tracked files ({listing(changed, 4)}), so it has not passed")
            worktree.restore(tree, run.item.tip)
        text = f"`{command}` {result.outcome} ({result.seconds:.1f} s)"
        run.say(Progress("info", text, task) if result.passed else Progress("bad", text, task, result.output))
        yield result
