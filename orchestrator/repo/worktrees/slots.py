"""A pool's places on disk: who has each, and how one is made and removed."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from orchestrator.errors import Paused
from orchestrator.process.environment import SLOT_PREFIX
from orchestrator.process.orphans import end_orphans, has_lodger
from orchestrator.repo.cache import OWNER, owner_of, pool_folder
from orchestrator.repo.git import Git
from orchestrator.repo.repository import Repository
from orchestrator.repo.supply.files import remove
from orchestrator.repo.worktrees.receipts import drop_unless_finished

_IDLE_SECONDS = 14 * 24 * 3600


def registry(pool: Path) -> FileLock:
    """Taking a slot would race with removing its pool."""
    pool.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(pool.with_name("registry.lock"))


def take(slot: Path) -> FileLock | None:
    """None if a run has it, or if some process that may write to it is still there."""
    lock = FileLock(slot.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    with ExitStack() as undo:
        undo.callback(lock.release)
        drop_unless_finished(slot)
        end_orphans(slot)
        if has_lodger(slot):
            return None
        undo.pop_all()
    return lock


def slots_in(pool: Path) -> set[Path]:
    return {path.with_suffix("") for path in pool.glob(f"{SLOT_PREFIX}*")}


def create(slot: Path) -> None:
    """An empty folder."""
    with registry(slot.parent):
        for pool in filter(_is_abandoned, slot.parent.parent.iterdir()):
            # Another repository's troubles are no reason to stop this one.
            with suppress(Paused, OSError):
                remove_pool(pool, slots_in(pool), owner_of(pool))
        remove(slot)
        remove(slot.with_suffix(".stock"))
        slot.mkdir()


def remove_pool(pool: Path, slots: Iterable[Path], checkout: Path | None) -> None:
    """Call it under `registry`. Never `worktree prune`, which would touch the user's worktrees."""
    in_use = False
    for slot in slots:
        if not (lock := take(slot)):
            in_use = True
            continue
        was_linked = (slot / ".git").is_file()
        for path in (slot.with_suffix(".stock"), slot.with_suffix(".spare"), slot):
            with suppress(OSError):
                remove(path)
        if checkout and was_linked:
            Git(checkout).try_run("worktree", "remove", "--force", "--force", str(slot))
        lock.release()
    if not in_use:
        shutil.rmtree(pool, ignore_errors=True)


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


def _is_abandoned(pool: Path) -> bool:
    owner = pool / OWNER
    return owner.is_file() and (not owner_of(pool) or time.time() - owner.stat().st_mtime > _IDLE_SECONDS)


def _follow(pointer: Path) -> Path:
    return (pointer.parent / os.fsdecode(pointer.read_bytes()).strip()).resolve()
