"""The pool of worktrees. Resetting one costs a tenth of making one, in a large repository."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from orchestrator.repo.git import GitError
from orchestrator.repo.repository import Repository
from orchestrator.repo.worktree import Worktree
from orchestrator.shell.process import end_orphan


class Pool:
    def __init__(self, repo: Repository, folder: Path) -> None:
        self._repo = repo
        self._folder = folder

    @contextmanager
    def lease(self, commit: str) -> Iterator[Worktree]:
        """A worktree that holds exactly `commit`, and that no other thread or process has."""
        self._folder.mkdir(exist_ok=True)
        slots = (self._folder / f"slot-{number}" for number in count())
        slot, lock = next((slot, lock) for slot in slots if (lock := _take(slot)))
        try:
            yield self._reuse(slot, commit) or self._create(slot, commit)
        finally:
            lock.release()

    def clear(self) -> None:
        """Remove the worktrees that nobody is using. Never `worktree prune`, which would touch the user's."""
        for slot in self._folder.glob("slot-*/"):
            if slot.is_dir() and (lock := _take(slot)):
                with self._registry():
                    shutil.rmtree(slot, ignore_errors=True)
                    self._repo.git.try_run("worktree", "remove", "--force", "--force", str(slot))
                lock.release()

    def _reuse(self, slot: Path, commit: str) -> Worktree | None:
        with suppress(OSError, ValueError, GitError):
            git_dir = _git_dir(slot)
            # A copy of the repository carries worktrees that belong to the original.
            ours = git_dir.parent.parent == self._repo.common_dir.resolve()
            if ours and not any(git_dir.glob("rebase-*")):
                worktree = Worktree(self._repo, slot, git_dir)
                worktree.reset(commit)
                return worktree
        return None

    def _create(self, slot: Path, commit: str) -> Worktree:
        with self._registry():
            shutil.rmtree(slot, ignore_errors=True)
            # Twice forced, to take over an entry that a killed run left registered and locked.
            self._repo.git.run("worktree", "add", "--force", "--force", "--detach", "--no-checkout", str(slot), commit)
        worktree = Worktree(self._repo, slot, _git_dir(slot))
        worktree.reset(commit)
        return worktree

    def _registry(self) -> FileLock:
        """Git's worktree commands race with each other."""
        return FileLock(self._folder / "registry.lock")


def _take(slot: Path) -> FileLock | None:
    lock = FileLock(slot.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    end_orphan(slot)
    return lock


def _git_dir(slot: Path) -> Path:
    return (slot / (slot / ".git").read_text().removeprefix("gitdir:").strip()).resolve()
