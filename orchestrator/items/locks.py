"""Has a lock file brought into line with its manifest, by its own tool."""

import shlex
from pathlib import Path
from posixpath import basename, dirname

from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import Failure
from orchestrator.process.launcher import Streams
from orchestrator.repo.worktrees.inferred import changed_needs, lock_for
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.runners.installers import INSTALLERS, MANIFESTS, installer_of


def has_tool(path: str) -> bool:
    return basename(path) in INSTALLERS


def relock(space: Workspace, worktree: Worktree, path: str, transcript: Path) -> Failure | None:
    """Stages what the tool changes in tracked files."""
    tree = worktree.tree()
    command = installer_of(path, space.project.repo.objects.blob(f"{tree}:{path}")).lock
    # Under CI, Yarn and pnpm would refuse to change the file.
    line = f"unset CI; cd ./{shlex.quote(dirname(path))} && {command}"
    finished = space.launcher.run("setup", line, worktree.folder, Streams(transcript))
    if finished.exit_code or finished.expired:
        return Failure(
            "setup", f"`{command}` {finished.failure}", space.launcher.secrets.tail(transcript, worktree.folder)
        )
    worktree.stage(worktree.differs_from(tree))
    return None


def relock_change(space: Workspace, worktree: Worktree, base: str, transcript: Path) -> list[str]:
    """For an agent that added a dependency and left the lock file, as one with no network must. Gives those changed."""
    repo, tree, changes = space.project.repo, worktree.tree(), worktree.staged(base)
    manifests = (path for path in changed_needs(repo, changes) if basename(path) in MANIFESTS)
    locks = {lock for path in manifests if (lock := lock_for(repo, tree, path))} - {change.path for change in changes}
    for lock in sorted(locks):
        worktree.restore(before := worktree.tree(), base)
        if relock(space, worktree, lock, transcript):
            worktree.restore(before, base)
    return [change.path for change in repo.changes(tree, worktree.tree())]
