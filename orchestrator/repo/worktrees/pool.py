"""The pool of worktrees. Resetting one costs a tenth of making one, in a large repository."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from orchestrator.errors import Paused
from orchestrator.process.environment import SLOT_PREFIX
from orchestrator.process.launcher import Launcher
from orchestrator.repo.cache import OWNER, pool_folder
from orchestrator.repo.disks import is_deletion, was_deleted
from orchestrator.repo.git import GitError
from orchestrator.repo.repository import Repository
from orchestrator.repo.supply.setup import Setup
from orchestrator.repo.supply.sources import Sources
from orchestrator.repo.worktrees import slots
from orchestrator.repo.worktrees.receipts import CallUnderWay
from orchestrator.repo.worktrees.worktree import Worktree


class Pool:
    def __init__(self, repo: Repository, launcher: Launcher, setup: Setup | None = None) -> None:
        self.sources = Sources(repo.root, has_setup=setup is not None)
        self._repo = repo
        self._launcher = launcher
        self._setup = setup
        self._folder = pool_folder(repo.root)

    @contextmanager
    def lease(self, commit: str, *, tree: str = "", bare: bool = False) -> Iterator[Worktree]:
        """A worktree that holds exactly `commit` and what is provided, and that no other thread or process has.

        With a `tree`, it holds that, staged on `commit`. A `bare` one is for git alone, until its `provide` is called.
        """
        with ExitStack() as held:
            slots.drop_linked(self._repo)
            slot, lock = self._free_slot()
            held.callback(lock.release)
            try:
                worktree = self._reuse(slot, commit, tree) or self._create(slot, commit, tree)
                if not bare:
                    worktree.provide()
                yield worktree
            except Exception:
                # Whatever failed then, it is not the fault of the work.
                self._require_there(slot)
                raise
            self._require_there(slot)

    def _require_there(self, slot: Path) -> None:
        if not slot.with_suffix(".lock").exists():
            raise was_deleted(f"the folder of worktrees, {self._folder},", "no-cache") from None

    def recover(self) -> None:
        """End the agents of a killed run before their tasks are given out again, and keep what others had finished."""
        for slot in {note.with_suffix("") for kind in ("pid", "call") for note in self._folder.glob(f"*.{kind}")}:
            with ExitStack() as held:
                if lock := slots.take(slot):
                    held.callback(lock.release)
                    self._as_it_was_left(slot)

    def slots(self) -> list[Path]:
        return sorted(slots.slots_in(self._folder))

    def clear(self) -> None:
        """Remove the worktrees that nobody is using."""
        self.recover()
        slots.drop_linked(self._repo)
        if (found := self.slots()) or self._folder.exists():
            with slots.registry(self._folder):
                slots.remove_pool(self._folder, found, self._repo.root)

    def _free_slot(self) -> tuple[Path, FileLock]:
        try:
            with slots.registry(self._folder):
                self._folder.mkdir(parents=True, exist_ok=True)
                (self._folder / OWNER).write_bytes(os.fsencode(self._repo.root))
                places = (self._folder / f"{SLOT_PREFIX}{number}" for number in count())
                return next((slot, lock) for slot in places if (lock := slots.take(slot)))
        except OSError as error:
            if is_deletion(error):
                raise was_deleted(error.filename, "no-cache") from None
            message = f"worktrees cannot be kept in {self._folder}: {error.strerror}"
            hint = "Set XDG_CACHE_HOME to a folder that you can write to, then run again."
            raise Paused("no-cache", message, hint=hint) from None

    def _reuse(self, slot: Path, commit: str, tree: str) -> Worktree | None:
        if (worktree := self._as_it_was_left(slot)) and not worktree.has_cloned_submodules():
            with suppress(OSError, GitError):
                worktree.reset(commit, tree)
                if not worktree.skips_files():
                    return worktree
        return None

    def _create(self, slot: Path, commit: str, tree: str) -> Worktree:
        slots.create(slot)
        worktree = Worktree(self._repo, self._launcher, slot, self.sources, self._setup)
        worktree.reset(commit, tree)
        return worktree

    def _as_it_was_left(self, slot: Path) -> Worktree | None:
        """If an agent finished here and its run did not live to see it, this is when its work is kept."""
        is_there = slot.is_dir() and not slot.is_symlink()
        worktree = Worktree(self._repo, self._launcher, slot, self.sources, self._setup) if is_there else None
        CallUnderWay(self._repo, slot).rescue(worktree)
        return worktree
