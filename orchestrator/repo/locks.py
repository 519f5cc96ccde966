"""Clears the lock files that a git of ours leaves when it is killed. Such a file does not say whose it is.

So we note each before git can take it, and remove one only if it is younger than an abandoned note, has lain for a
while, and no live process can be its holder.
"""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from orchestrator.repo.git import join, split
from orchestrator.repo.repository import Repository
from orchestrator.shell.family import has_open, is_alive, works_in

_NOTES = "phasegate-locks"
_LEAST_AGE_SECONDS = 1
_PATIENCE_SECONDS = 5
_ONLY_READ = {"blame", "cat-file", "diff", "diff-tree", "fsmonitor--daemon", "grep", "log", "show"}
"""Commands that stay for hours, behind a pager or an editor, and hold no lock."""


@contextmanager
def may_lock(repo: Repository, *places: Path) -> Iterator[Path]:
    """`places` are lock files, or folders of them. Gives the note."""
    note = repo.common_dir / _NOTES / os.urandom(8).hex()
    note.parent.mkdir(exist_ok=True)
    with note.open("wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(os.fsencode(join(map(str, places))))
        try:
            yield note
        finally:
            # Git alone may have been killed.
            if not _locks_in(places):
                note.unlink(missing_ok=True)


def clear_stale_locks(repo: Repository) -> None:
    for note in (repo.common_dir / _NOTES).glob("*"):
        with suppress(FileNotFoundError, BlockingIOError), note.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            since = note.stat().st_mtime_ns
            locks = _locks_in(map(Path, split(os.fsdecode(file.read()))))
            if not [lock for lock in locks if not _is_cleared(repo, lock, since)]:
                note.unlink()


def _locks_in(places: Iterable[Path]) -> list[Path]:
    return [
        lock for place in places if place.exists() for lock in (place.rglob("*.lock") if place.is_dir() else [place])
    ]


def _is_cleared(repo: Repository, lock: Path, since: int) -> bool:
    """False if it may be ours, and may be a live program's."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with suppress(FileNotFoundError):
        found = lock.stat()
        while found.st_mtime_ns >= since and lock.stat().st_ctime_ns == found.st_ctime_ns:
            if time.time() - found.st_mtime >= _LEAST_AGE_SECONDS and not _may_be_held(repo, lock, found.st_mtime):
                lock.unlink()
            elif time.monotonic() > deadline:
                return False
            else:
                time.sleep(0.1)
    return True


def _may_be_held(repo: Repository, lock: Path, written: float) -> bool:
    """Git closes a lock file long before it lets go of it, so any git that was at work here by then counts."""
    folders = [repo.root, repo.common_dir, *repo.worktree_folders()]
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_git = process.name().startswith("git") and _ONLY_READ.isdisjoint(process.cmdline())
            # A start time is reckoned from the boot's, which is known only to the second.
            was_here = is_git and process.create_time() <= written + 1 and any(works_in(process, f) for f in folders)
            if (was_here and is_alive(process)) or has_open(process, lock):
                return True
    return False
