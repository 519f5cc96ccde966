"""Changes refs, and which branch is checked out, so that a kill inside git leaves no lock for a person to clear.

A lock file does not say whose it is. So we note each before git can take it, and remove one only if it is younger than
an abandoned note, has lain for a while, and no live process can be its holder.
"""

import fcntl
import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import psutil

from orchestrator.process.launcher import Launcher
from orchestrator.process.tree import has_open, is_alive, works_in
from orchestrator.repo.git import GitResult, join, split
from orchestrator.repo.repository import HEADS, Repository

_BEGUN = "phasegate: begin"
_NOTES = "phasegate-locks"
_LEAST_AGE_SECONDS = 1
_PATIENCE_SECONDS = 5
_ONLY_READ = {"blame", "cat-file", "diff", "diff-tree", "fsmonitor--daemon", "grep", "log", "show"}
"""Commands that stay for hours, behind a pager or an editor, and hold no lock."""


def set_ref(repo: Repository, ref: str, new: str, old: str | None = None, *, why: str = "phasegate") -> None:
    """Only if it is at `old`, where that is given. An empty `old` means that it does not exist yet."""
    # Git locks HEAD along with the branch that is checked out.
    head = [repo.git_dir / "HEAD.lock"] if ref.startswith(HEADS) else []
    with may_lock(repo, repo.common_dir / f"{ref}.lock", *head, *repo.tables()):
        repo.git.run("update-ref", "-m", why, ref, new, *([] if old is None else [old]))


def begin_branch(repo: Repository, branch: str, commit: str) -> None:
    """Make a branch for work that is about to start, unless it is there and in use."""
    tip = repo.tip(branch)
    if not tip or (tip != commit and is_only_begun(repo, branch) and not repo.checkout_of(branch)):
        set_ref(repo, HEADS + branch, commit, tip or "", why=_BEGUN)


def is_only_begun(repo: Repository, branch: str) -> bool:
    """Whether a run was cut off between making the branch and its first commit."""
    # Not just the last entry, since git writes the reflog before it moves the ref.
    log = repo.git.ask("reflog", "show", "--no-show-signature", "--format=%H %gs", HEADS + branch, "--").out
    return f"{repo.tip(branch)} {_BEGUN}" in log.split("\n")


def delete_refs(repo: Repository, refs: Collection[str]) -> None:
    if refs:
        with may_lock(repo, *(repo.common_dir / f"{ref}.lock" for ref in refs), *deletion_locks(repo)):
            repo.git.run("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))


def deletion_locks(repo: Repository) -> list[Path]:
    """What git takes to delete any ref at all."""
    return [repo.common_dir / "packed-refs.new", repo.common_dir / "packed-refs.lock", *repo.tables()]


def switch(repo: Repository, branch: str, *, launcher: Launcher | None = None) -> GitResult:
    """Check out a branch, unless that would harm the user's files. With a `launcher`, their hooks run."""
    head = repo.git_dir / "HEAD.lock"
    if not launcher and repo.tip(branch) == repo.objects.id("HEAD") and not repo.checkout_of(branch):
        # No file changes, so the index is not locked. `git switch -` reads this wording.
        message = f"checkout: moving from {repo.branch()} to {branch}"
        with may_lock(repo, head, *repo.tables()):
            return repo.git.try_run("symbolic-ref", "-m", message, "HEAD", HEADS + branch)
    command = ("switch", "--quiet", "--no-overwrite-ignore", "--no-guess", branch)
    with may_lock(repo, head, repo.git_dir / "index.lock", *deletion_locks(repo)):
        return repo.git.as_user(launcher, *command) if launcher else repo.git.try_run(*command)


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
