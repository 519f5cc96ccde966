"""A pool's places on disk and in git's list of worktrees: who has each, and how one is made and removed."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from orchestrator.errors import Paused
from orchestrator.repo.cache import OWNER, owner_of, pool_folder
from orchestrator.repo.git import Git, GitError
from orchestrator.repo.repository import Repository
from orchestrator.repo.supply.files import remove
from orchestrator.repo.worktrees.receipts import drop_unless_finished
from orchestrator.shell.environment import SLOT_PREFIX
from orchestrator.shell.orphans import end_orphans, has_lodger

_IDLE_SECONDS = 14 * 24 * 3600


def registry(pool: Path) -> FileLock:
    """Git's worktree commands race with each other, and so would taking a slot with removing its pool."""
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


def entry_of(repo: Repository, slot: Path) -> Path | None:
    """The slot's own git folder, if it is still a worktree that we can use."""
    with suppress(OSError, ValueError):
        entry = _follow(slot / ".git")
        # The repository may have been replaced, and git may have given the entry's name to another worktree.
        is_ours = entry.parent.parent == repo.common_dir.resolve() and _follow(entry / "gitdir").parent == slot
        return entry if is_ours and not any(entry.glob("rebase-*")) else None
    return None


def create(repo: Repository, slot: Path, commit: str) -> Path:
    """An empty worktree. Returns its git folder."""
    with registry(slot.parent):
        for pool in filter(_is_abandoned, slot.parent.parent.iterdir()):
            # Another repository's troubles are no reason to stop this one.
            with suppress(Paused, OSError):
                remove_pool(pool, slots_in(pool), owner_of(pool))
        remove(slot)
        remove(slot.with_suffix(".stock"))
        # Forced, to take over an entry whose folder is gone.
        add = ("worktree", "add", "--force", "--force", "--detach", "--no-checkout", str(slot), commit)
        # Git would hand on the patterns of a sparse checkout, and checks would see only a part of the tree.
        if (result := repo.git.try_run("-c", "core.sparseCheckout=false", *add)).code:
            raise GitError("worktree", result)
    return _follow(slot / ".git")


def remove_pool(pool: Path, slots: Iterable[Path], checkout: Path | None) -> None:
    """Call it under `registry`. Never `worktree prune`, which would touch the user's worktrees."""
    in_use = False
    for slot in slots:
        if not (lock := take(slot)):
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


def drop_half_made(repo: Repository) -> None:
    """A kill inside `git worktree` can leave an entry that makes most other git commands fail."""
    pool, entries = pool_folder(repo.root), repo.common_dir / "worktrees"
    if suspects := [entry for entry in entries.glob(f"{SLOT_PREFIX}*") if _is_half_made(entry, pool)]:
        with registry(pool):
            for entry in filter(lambda entry: _is_half_made(entry, pool), suspects):
                remove(entry)


def _is_half_made(entry: Path, pool: Path) -> bool:
    """Git locks an entry while it makes it, and we lock none."""
    present = {
        name for name in ("gitdir", "HEAD", "commondir") if (entry / name).exists() and (entry / name).read_bytes()
    }
    if "gitdir" not in present:
        return True
    is_whole = {"HEAD", "commondir"} <= present and not (entry / "locked").exists()
    return not is_whole and _follow(entry / "gitdir").parent.parent == pool


def _is_abandoned(pool: Path) -> bool:
    owner = pool / OWNER
    return owner.is_file() and (not owner_of(pool) or time.time() - owner.stat().st_mtime > _IDLE_SECONDS)


def _follow(pointer: Path) -> Path:
    return (pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()).resolve()
