"""Clears the lock files that a git of ours leaves when it is killed. Such a file does not say whose it is.

So we note each before git can take it, and remove one only if it is younger than an abandoned note, has lain for a
while, and no live process can be its holder.
"""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import psutil

from orchestrator.process.family import has_open, is_alive, works_in
from orchestrator.repo.git import join, split
from orchestrator.repo.repository import Repository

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
            since = _written(note)
            locks = _locks_in(map(Path, split(os.fsdecode(file.read()))))
            ours = [lock for lock in locks if _written(lock) >= since]
            if not [lock for lock in ours if not _clear(repo, lock)]:
                note.unlink()


def _locks_in(places: Iterable[Path]) -> list[Path]:
    return [
        lock for place in places if place.exists() for lock in (place.rglob("*.lock") if place.is_dir() else [place])
    ]


def _written(file: Path) -> float:
    """Zero once it is gone."""
    with suppress(FileNotFoundError):
        return file.stat().st_mtime
    return 0


def _clear(repo: Repository, lock: Path) -> bool:
    """False if it is left as it is, since a live program may hold it. One that changes meanwhile was not ours."""
    written, deadline = _written(lock), time.monotonic() + _PATIENCE_SECONDS
    while written and _written(lock) == written:
        if time.time() - written >= _LEAST_AGE_SECONDS and not _may_be_held(repo, lock, written):
            # Looking at every process has taken a while.
            if _written(lock) == written:
                lock.unlink(missing_ok=True)
        elif time.monotonic() > deadline:
            return False
        else:
            time.sleep(0.1)
    return True


def _may_be_held(repo: Repository, lock: Path, written: float) -> bool:
    """Git closes a lock file long before it lets go of it, so any git that could have made it counts."""
    folders = [repo.root, repo.common_dir, *repo.worktree_folders()]
    for process in filter(is_alive, psutil.process_iter()):
        with suppress(psutil.Error):
            # A start time is reckoned from the boot's, which is known only to the second.
            if has_open(process, lock) or (process.create_time() <= written + 1 and _may_write(process, folders)):
                return True
    return False


def _may_write(process: psutil.Process, folders: list[Path]) -> bool:
    """Whether it is a git that may be changing the repository that has these folders."""
    if not process.name().startswith("git"):
        return False
    words = process.cmdline()
    commands = (word for before, word in pairwise(words) if before not in ("-C", "-c") and not word.startswith("-"))
    if next(commands, "") in _ONLY_READ:
        return False
    may_be_anywhere = "GIT_DIR" in process.environ() or any(word.startswith("--git-dir") for word in words)
    return may_be_anywhere or any(works_in(process, folder) for folder in folders)
