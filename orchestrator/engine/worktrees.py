"""Worktrees as a project's settings want them, and whose fault it is when one cannot be set up."""

from collections.abc import Sequence

from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import Project
from orchestrator.journal.evidence import Change, Failure
from orchestrator.process.launcher import Launcher
from orchestrator.repo.supply.setup import Setup, SetupFailed, is_lock_file
from orchestrator.repo.worktrees.pool import Pool
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.text import listing, printable


def pool_for(project: Project, launcher: Launcher | None = None, say: Listener = lambda report: None) -> Pool:
    command, limits = project.settings.setup, project.settings.limits
    launcher = launcher or Launcher(project.secrets, limits.timeout, limits.idle)
    setup = Setup(command, launcher, project.local, lambda text: say(Progress("info", text)))
    return Pool(project.repo, launcher, setup if command else None)


def provide_for_change(worktree: Worktree, base: str) -> Failure | None:
    """A set-up that fails is the staged change's fault only if it works on `base` now. Otherwise the run pauses."""
    try:
        worktree.provide()
    except SetupFailed as failed:
        if not worktree.staged(base):
            raise
        tree = worktree.tree()
        worktree.restore(base, base)
        worktree.provide()
        worktree.restore(tree, base)
        return Failure("setup", f"with its change, {failed.summary}", failed.output)
    return None


def why_not_installed(pool: Pool, project: Project, changes: Sequence[Change]) -> str | None:
    locks = [printable(change.path) for change in changes if is_lock_file(change.path)]
    if locks and not project.settings.setup and (copies := pool.sources.environments):
        return (
            f"it changes {listing(locks)}, but its checks get a copy of your {listing(copies)} as it is; "
            "to install what a task adds, set `setup` in phasegate.yaml"
        )
    return None
