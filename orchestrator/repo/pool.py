"""The pool of worktrees. Resetting one costs a tenth of making one, in a large repository."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from orchestrator.errors import Paused
from orchestrator.repo.cache import OWNER, owner_of, pool_folder
from orchestrator.repo.git import Git, GitError, split
from orchestrator.repo.repository import Repository
from orchestrator.repo.supply.files import remove
from orchestrator.repo.supply.setup import Setup
from orchestrator.repo.supply.sources import Sources
from orchestrator.repo.worktree import Worktree
from orchestrator.shell.environment import SLOT_PREFIX
from orchestrator.shell.orphans import end_orphans, has_lodger

_IDLE_SECONDS = 14 * 24 * 3600


class Pool:
    def __init__(self, repo: Repository, setup: Setup | None = None) -> None:
        self.sources = Sources(repo.root, has_setup=setup is not None)
        self._repo = repo
        self._setup = setup
        self._folder = pool_folder(repo.root)

    @contextmanager
    def lease(self, commit: str, *, bare: bool = False) -> Iterator[Worktree]:
        """A worktree that holds exactly `commit` and what is provided, and that no other thread or process has.

        A `bare` one is for git alone, until its `provide` is called.
        """
        slot, lock = self._free_slot()
        try:
            worktree = self._reuse(slot, commit) or self._create(slot, commit)
            if not bare:
                worktree.provide()
            yield worktree
        finally:
            lock.release()

    def end_orphans(self) -> None:
        """End the agents of a killed run, in whichever worktree, before their tasks are given out again."""
        for note in self._folder.glob("*.pid"):
            if lock := _take(note.with_suffix("")):
                lock.release()

    def slots(self) -> list[Path]:
        """The worktrees that git knows of, or that are on disk."""
        listed = split(self._repo.git.run("worktree", "list", "--porcelain", "-z"))
        known = (Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree "))
        return sorted({*(slot for slot in known if slot.parent == self._folder), *_slots_in(self._folder)})

    def clear(self) -> None:
        """Remove the worktrees that nobody is using."""
        if slots := self.slots():
            with self._registry():
                _remove(self._folder, slots, self._repo.root)

    def _free_slot(self) -> tuple[Path, FileLock]:
        try:
            with self._registry():
                self._folder.mkdir(exist_ok=True)
                (self._folder / OWNER).write_bytes(os.fsencode(self._repo.root))
                slots = (self._folder / f"{SLOT_PREFIX}{number}" for number in count())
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
                worktree = Worktree(self._repo, slot, git_dir, self.sources, self._setup)
                worktree.reset(commit)
                return worktree
        return None

    def _create(self, slot: Path, commit: str) -> Worktree:
        with self._registry():
            for pool in filter(_is_abandoned, self._folder.parent.iterdir()):
                # Another repository's troubles are no reason to stop this one.
                with suppress(Paused, OSError):
                    _remove(pool, _slots_in(pool), owner_of(pool))
            remove(slot)
            remove(slot.with_suffix(".stock"))
            # Twice forced, to take over an entry that a killed run left registered and locked.
            self._repo.git.run("worktree", "add", "--force", "--force", "--detach", "--no-checkout", str(slot), commit)
        worktree = Worktree(self._repo, slot, _git_dir(slot), self.sources, self._setup)
        worktree.reset(commit)
        return worktree

    def _registry(self) -> FileLock:
        """Git's worktree commands race with each other, and so would taking a slot with removing its pool."""
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._folder.with_name("registry.lock"))


def _take(slot: Path) -> FileLock | None:
    """None if a run has it, or if some process that may write to it is still there."""
    lock = FileLock(slot.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    with ExitStack() as undo:
        undo.callback(lock.release)
        end_orphans(slot)
        if has_lodger(slot):
            return None
        undo.pop_all()
    return lock


def _slots_in(pool: Path) -> set[Path]:
    return {path.with_suffix("") for path in pool.glob(f"{SLOT_PREFIX}*")}


def _is_abandoned(pool: Path) -> bool:
    owner = pool / OWNER
    return owner.is_file() and (not owner_of(pool) or time.time() - owner.stat().st_mtime > _IDLE_SECONDS)


def _remove(pool: Path, slots: Iterable[Path], checkout: Path | None) -> None:
    """Never `worktree prune`, which would touch the user's worktrees."""
    in_use = False
    for slot in slots:
        if not (lock := _take(slot)):
            in_use = True
            continue
        for path in (slot.with_suffix(".stock"), slot.with_suffix(".spare"), slot):
            with suppress(OSError):
                remove(path)
        if checkout:
            Git(checkout).try_run("worktree", "remove", "--force", "--force", str(slot))
        lock.release()
    if not in_use:
        shutil.rmtree(pool, ignore_errors=True)


def _git_dir(slot: Path) -> Path:
    return _follow(slot / ".git")


def _follow(pointer: Path) -> Path:
    return (pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()).resolve()
