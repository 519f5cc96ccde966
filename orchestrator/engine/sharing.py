"""Keeps a local branch level with the remote's."""

from contextlib import suppress

from orchestrator.engine.logs import EXECUTION_LOG
from orchestrator.engine.project import Project
from orchestrator.engine.worktrees import pool_for
from orchestrator.errors import Paused
from orchestrator.repo.checkout.publish import BranchMoved, Publisher
from orchestrator.repo.remote import Remote
from orchestrator.text import listing


def take_in(project: Project, remote: Remote, branch: str) -> None:
    """Bring what has been fetched into the local branch."""
    repo = project.repo
    ours, theirs = repo.tip(branch), remote.tip(branch)
    if not ours or not theirs or repo.is_ancestor(theirs, ours):
        return
    new = theirs if repo.is_ancestor(ours, theirs) else _merged(project, remote, branch, ours, theirs)
    with suppress(BranchMoved):
        Publisher(repo).publish(branch, ours, new, {})


def level(project: Project, remote: Remote, branch: str) -> None:
    """Take in the remote's commits, and give it those that were made here by hand or by `note` and the like."""
    while True:
        remote.fetch([branch])
        take_in(project, remote, branch)
        if (ours := project.repo.tip(branch)) in (None, remote.tip(branch)) or remote.push(branch, ours or ""):
            return


def _merged(project: Project, remote: Remote, branch: str, ours: str, theirs: str) -> str:
    hint = f"Merge it yourself, with `git pull --no-rebase {remote.name} {branch}`, then run again."
    with pool_for(project).lease(ours, bare=True) as worktree:
        conflicts = worktree.merge(theirs)
        # Nothing reads the log, and the next commit renders it again.
        if others := [path for path in conflicts if not path.endswith(f"/{EXECUTION_LOG}")]:
            raise Paused("diverged", f"{branch} conflicts with {remote.name}/{branch} in {listing(others)}", hint=hint)
        worktree.unstage(theirs, conflicts)
        worktree.write({path: project.repo.objects.blob(f"{theirs}:{path}") for path in conflicts})
        message = f"Merge remote-tracking branch '{remote.name}/{branch}' into {branch}\n"
        return worktree.commit(message, branch)
