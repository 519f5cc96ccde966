"""The pool of worktrees. Resetting one costs a tenth of making one, in a large repository."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from orchestrator.errors import Paused
from orchestrator.repo.cache import OWNER, owner_of, pool_folder
from orchestrator.repo.git import Git, GitError
from orchestrator.repo.repository import Repository
from orchestrator.repo.worktree import Worktree
from orchestrator.shell.process import end_orphan

_IDLE_SECONDS = 14 * 24 * 3600


class Pool:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._folder = pool_folder(repo.root)

    @contextmanager
    def lease(self, commit: str) -> Iterator[Worktree]:
        """A worktree that holds exactly `commit`, and that no other thread or process has."""
        slot, lock = self._free_slot()
        try:
            end_orphan(slot)
            yield self._reuse(slot, commit) or self._create(slot, commit)
        finally:
            lock.release()

    def clear(self) -> None:
        """Remove the worktrees that nobody is using."""
        if self._folder.is_dir():
            with self._registry():
                _remove(self._folder)

    def _free_slot(self) -> tuple[Path, FileLock]:
        try:
            with self._registry():
                self._folder.mkdir(exist_ok=True)
                (self._folder / OWNER).write_bytes(os.fsencode(self._repo.root))
                slots = (self._folder / f"slot-{number}" for number in count())
                return next((slot, lock) for slot in slots if (lock := _take(slot)))
        except OSError as error:
            message = f"worktrees cannot be kept in {self._folder}: {error.strerror}"
            hint = "Set XDG_CACHE_HOME to a folder that you can write to, then run again."
            raise Paused("no-cache", message, hint=hint) from None

    def _reuse(self, slot: Path, commit: str) -> Worktree | None:
        with suppress(OSError, ValueError, GitError):
            git_dir = _git_dir(slot)
            # The repository may have been replaced, and git may have given the entry's name to another worktree.
            ours = (
                git_dir.parent.parent == self._repo.common_dir.resolve() and _follow(git_dir / "gitdir").parent == slot
            )
            if ours and not any(git_dir.glob("rebase-*")):
                worktree = Worktree(self._repo, slot, git_dir)
                worktree.reset(commit)
                return worktree
        return None

    def _create(self, slot: Path, commit: str) -> Worktree:
        with self._registry():
            for pool in filter(_is_abandoned, self._folder.parent.iterdir()):
                _remove(pool)
            shutil.rmtree(slot, ignore_errors=True)
            # Twice forced, to take over an entry that a killed run left registered and locked.
            self._repo.git.run("worktree", "add", "--force", "--force", "--detach", "--no-checkout", str(slot), commit)
        worktree = Worktree(self._repo, slot, _git_dir(slot))
        worktree.reset(commit)
        return worktree

    def _registry(self) -> FileLock:
        """Git's worktree commands race with each other, and so would taking a slot with removing its pool."""
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._folder.with_name("registry.lock"))


def _take(slot: Path) -> FileLock | None:
    lock = FileLock(slot.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def _is_abandoned(pool: Path) -> bool:
    owner = pool / OWNER
    return owner.is_file() and (not owner_of(pool) or time.time() - owner.stat().st_mtime > _IDLE_SECONDS)


def _remove(pool: Path) -> None:
    """Never `worktree prune`, which would touch the user's worktrees."""
    checkout, in_use = owner_of(pool), False
    for slot in {path.with_suffix("") for path in pool.glob("slot-*")}:
        if not (lock := _take(slot)):
            in_use = True
            continue
        end_orphan(slot)
        shutil.rmtree(slot, ignore_errors=True)
        if checkout:
            Git(checkout).try_run("worktree", "remove", "--force", "--force", str(slot))
        lock.release()
    if not in_use:
        shutil.rmtree(pool, ignore_errors=True)


def _git_dir(slot: Path) -> Path:
    return _follow(slot / ".git")


def _follow(pointer: Path) -> Path:
    return (pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()).resolve()
