"""The pool of worktrees. Resetting one costs a tenth of making one, in a large repository."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from dataclasses import replace
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from orchestrator.errors import Paused
from orchestrator.process.environment import SLOT_PREFIX, builds_folder
from orchestrator.process.launcher import Launcher
from orchestrator.process.tree import end_orphans, has_stray
from orchestrator.repo.disks import is_deletion, was_deleted
from orchestrator.repo.folders import OWNER, owner_of, pool_folder
from orchestrator.repo.git import Git, GitError
from orchestrator.repo.repository import Repository
from orchestrator.repo.worktrees.inferred import Installs
from orchestrator.repo.worktrees.provided import Provided
from orchestrator.repo.worktrees.receipts import CallUnderWay
from orchestrator.repo.worktrees.setup import Setup
from orchestrator.repo.worktrees.sources import Sources, remove
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.text import write_over

_IDLE_SECONDS = 14 * 24 * 3600


class Pool:
    def __init__(self, repo: Repository, launcher: Launcher, setup: Setup) -> None:
        self._repo = repo
        self._launcher = launcher
        self._folder = pool_folder(repo.root)
        self._provided: dict[Path, Provided] = {}
        self.use(setup)

    def use(self, setup: Setup, since: str = "HEAD") -> None:
        """For the worktrees that are leased from now on. With no command, a set-up is inferred."""
        self.sources = Sources(self._repo.root, has_setup=bool(setup.command))
        self.installs = Installs(self._repo, self.sources, setup)
        self.installs.since = since
        self._setup = setup

    def with_launcher(self, launcher: Launcher) -> "Pool":
        """The same worktrees, whose set-up stops when `launcher` does."""
        other = copy(self)
        other._launcher = launcher
        return other

    def _setup_for(self, tree: str) -> Setup | None:
        setup = self._setup if self._setup.command else self.installs.setup_for(tree)
        return setup and replace(setup, launcher=self._launcher)

    def get_ready(self, commit: str, numbers: Iterable[int]) -> None:
        """Make these worktrees before anyone waits for them, if they take more than a checkout to make."""
        # Whoever needs the worktree will meet the same trouble, and explain it.
        with suppress(Paused, OSError):
            for number in numbers if self.sources.environments or self._setup_for(commit) else ():
                if not (self._launcher.stopped or (self._folder / f"{SLOT_PREFIX}{number}").exists()):
                    with self.lease(commit, first=number):
                        pass

    @contextmanager
    def lease(self, commit: str, *, tree: str = "", bare: bool = False, first: int = 0) -> Iterator[Worktree]:
        """A worktree that holds exactly `commit` and what is provided, and that no other thread or process has.

        With a `tree`, it holds that, staged on `commit`. A `bare` one is for git alone, until its `provide` is called.
        """
        drop_linked(self._repo)
        slot, lock = self._free_slot(first)
        try:
            worktree = self._reuse(slot, commit, tree) or self._create(slot, commit, tree)
            if not bare:
                worktree.provide()
            yield worktree
        except Exception:
            # Whatever failed then, it is not the fault of the work.
            self._require_there(slot)
            raise
        else:
            self._require_there(slot)
        finally:
            lock.release()

    def recover(self) -> None:
        """End the agents of a killed run before their tasks are given out again, and keep what others had finished."""
        for slot in {note.with_suffix("") for kind in ("pid", "call") for note in self._folder.glob(f"*.{kind}")}:
            if lock := _take(slot):
                try:
                    self._as_it_was_left(slot)
                finally:
                    lock.release()

    def slots(self) -> list[Path]:
        return _slots_in(self._folder)

    def clear(self) -> None:
        """Remove the worktrees that nobody is using."""
        self.recover()
        drop_linked(self._repo)
        if self._folder.exists():
            with _registry(self._folder):
                _remove_pool(self._folder, self._repo.root)

    def _free_slot(self, first: int) -> tuple[Path, FileLock]:
        try:
            with _registry(self._folder):
                self._folder.mkdir(parents=True, exist_ok=True)
                write_over(self._folder / OWNER, os.fsencode(self._repo.root))
                places = (self._folder / f"{SLOT_PREFIX}{number}" for number in count(first))
                return next((slot, lock) for slot in places if (lock := _take(slot)))
        except OSError as error:
            if is_deletion(error):
                raise was_deleted(error.filename, "no-cache") from None
            message = f"worktrees cannot be kept in {self._folder}: {error.strerror}"
            hint = "Set XDG_CACHE_HOME to a folder that you can write to, then run again."
            raise Paused("no-cache", message, hint=hint) from None

    def _require_there(self, slot: Path) -> None:
        if not slot.with_suffix(".lock").exists():
            raise was_deleted(f"the folder of worktrees, {self._folder},", "no-cache") from None

    def _reuse(self, slot: Path, commit: str, tree: str) -> Worktree | None:
        if (worktree := self._as_it_was_left(slot)) and not worktree.has_cloned_submodules():
            with suppress(OSError, GitError):
                worktree.reset(commit, tree)
                if not worktree.skips_files():
                    return worktree
        return None

    def _create(self, slot: Path, commit: str, tree: str) -> Worktree:
        with _registry(self._folder):
            for pool in filter(_is_abandoned, self._folder.parent.iterdir()):
                # Another repository's troubles are no reason to stop this one.
                with suppress(Paused, OSError):
                    _remove_pool(pool, owner_of(pool))
            remove(slot)
            remove(slot.with_suffix(".stock"))
            remove(builds_folder(slot))
            slot.mkdir()
        worktree = self._worktree_at(slot)
        worktree.reset(commit, tree)
        return worktree

    def _as_it_was_left(self, slot: Path) -> Worktree | None:
        """If an agent finished here and its run did not live to see it, this is when its work is kept."""
        worktree = self._worktree_at(slot) if slot.is_dir() and not slot.is_symlink() else None
        CallUnderWay(slot).rescue(worktree)
        return worktree

    def _worktree_at(self, slot: Path) -> Worktree:
        provided = self._provided.setdefault(slot, Provided(slot))
        return Worktree(self._repo, self._launcher, slot, self.sources, provided, self._setup_for)


def drop_linked(repo: Repository) -> None:
    """Earlier versions made linked worktrees. Git forgets them here, and a lease gives each a git folder of its own."""
    for entry in (repo.common_dir / "worktrees").glob(f"{SLOT_PREFIX}*"):
        with suppress(Timeout, FileNotFoundError):
            # One that a kill left half made can make most other git commands fail.
            if not (entry / "gitdir").exists() or not (entry / "gitdir").read_bytes():
                remove(entry)
            elif (slot := _follow(entry / "gitdir").parent).parent == pool_folder(repo.root):
                with FileLock(slot.with_suffix(".lock"), timeout=0):
                    remove(entry)


def _registry(pool: Path) -> FileLock:
    """Taking a slot would race with removing its pool."""
    pool.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(pool.with_name("registry.lock"))


def _take(slot: Path) -> FileLock | None:
    """None if a run has it, or if some process that may write to it is still there."""
    lock = FileLock(slot.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    with ExitStack() as undo:
        undo.callback(lock.release)
        CallUnderWay(slot).drop_unless_finished()
        end_orphans(slot)
        if has_stray(slot):
            return None
        undo.pop_all()
    return lock


def _slots_in(pool: Path) -> list[Path]:
    return sorted({path.with_suffix("") for path in pool.glob(f"{SLOT_PREFIX}*")})


def _remove_pool(pool: Path, checkout: Path | None) -> None:
    """Call it under `_registry`. Never `worktree prune`, which would touch the user's worktrees."""
    in_use = False
    for slot in _slots_in(pool):
        if not (lock := _take(slot)):
            in_use = True
            continue
        was_linked = (slot / ".git").is_file()
        for path in (slot.with_suffix(".stock"), slot.with_suffix(".spare"), builds_folder(slot), slot):
            with suppress(OSError):
                remove(path)
        if checkout and was_linked:
            Git(checkout).try_run("worktree", "remove", "--force", "--force", str(slot))
        lock.release()
    if not in_use:
        shutil.rmtree(pool, ignore_errors=True)


def _is_abandoned(pool: Path) -> bool:
    owner = pool / OWNER
    return owner.is_file() and (not owner_of(pool) or time.time() - owner.stat().st_mtime > _IDLE_SECONDS)


def _follow(pointer: Path) -> Path:
    return (pointer.parent / os.fsdecode(pointer.read_bytes()).strip()).resolve()
