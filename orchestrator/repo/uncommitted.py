"""Looks at the user's uncommitted work. Their index and their files stay as they are."""

import os
import tempfile
import threading
import time
from collections.abc import Collection
from pathlib import Path

from filelock import FileLock

from orchestrator.repo.checkout import PUBLISHING
from orchestrator.repo.git import Git, join, split
from orchestrator.repo.repository import Repository

_CLOCK_LAG = 10_000_000
"""Nanoseconds by which the times of files can be behind the clock."""


def dirty_files(repo: Repository) -> dict[str, str]:
    """Each file that differs from HEAD and is not ignored, with a sign that changes when it does."""
    status = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
    paths = (entry[3:] for entry in split(repo.git.run("--no-optional-locks", *status)))
    # A nested repository is listed as a folder.
    return {path: _sign(repo.root / path) for path in paths if not path.endswith("/")}


def tree_with(repo: Repository, base: str, paths: Collection[str]) -> str:
    """The tree of `base`, with these files as the checkout has them."""
    with tempfile.TemporaryDirectory() as folder:
        git = Git(repo.root, index=Path(folder, "index"), config=repo.git.config)
        git.run("read-tree", base)
        git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=join(paths))
        return git.run("write-tree")


def contents(repo: Repository, paths: Collection[str]) -> dict[str, bytes]:
    return {path: file.read_bytes() for path in paths if (file := repo.root / path).is_file()}


class CheckoutWatch:
    """Notices which of the checkout's files change while an agent works. It cannot tell who changed them."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._lock = threading.Lock()
        self._dirty: dict[str, str] | None = None
        self._told: set[str] = set()

    def begin(self) -> int:
        """The moment to give to `changed_since`. One look at the checkout serves as the next one's start."""
        with self._lock:
            if self._dirty is None:
                self._dirty = dirty_files(self._repo)
        return time.time_ns() - _CLOCK_LAG

    def changed_since(self, began: int) -> list[str]:
        with self._lock:
            # A landing leaves files different from HEAD for a moment.
            with FileLock(self._repo.git_dir / PUBLISHING):
                before, now = self._dirty or {}, dirty_files(self._repo)
            self._dirty = now

        def has_changed(path: str) -> bool:
            stat = _stat(self._repo.root / path)
            return stat.st_ctime_ns >= began if stat and stat.st_ctime_ns else before.get(path) != now.get(path)

        return sorted(filter(has_changed, {*before, *now}))

    def news(self, paths: list[str]) -> list[str]:
        """Those that have not been asked about before. A file that the user is working on is mentioned once."""
        with self._lock:
            fresh = [path for path in paths if path not in self._told]
            self._told.update(fresh)
        return fresh


def _sign(file: Path) -> str:
    return f"{stat.st_size} {stat.st_mtime_ns}" if (stat := _stat(file)) else "gone"


def _stat(file: Path) -> os.stat_result | None:
    try:
        return file.lstat()
    except OSError:
        return None
