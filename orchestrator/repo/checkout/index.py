"""Holds the user's index with a lock that can be known as ours after a kill.

Git's own `index.lock` does not say whose it is. So we make that file ourselves, and let git work on a copy.
Call these only under the landing lock, which shows that no live phasegate has the index.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.errors import Paused
from orchestrator.repo.git import Git
from orchestrator.repo.locks import may_lock
from orchestrator.repo.repository import Repository

_OURS = b"phasegate is updating this checkout. If it was killed, run it again.\n"
_COPY = "phasegate-index-"
_PATIENCE_SECONDS = 5


@contextmanager
def held_index(repo: Repository) -> Iterator[Git]:
    """A git whose changes to the index take effect together, if the block ends well."""
    index = repo.git_dir / "index"
    _lock(repo)
    try:
        # A new folder each time, since the git of a killed run may still be writing to the last one.
        copy = Path(tempfile.mkdtemp(prefix=_COPY, dir=repo.git_dir), "index")
        if index.exists():
            # Git compares the index's time with the files', to find those that changed in the same instant.
            shutil.copy2(index, copy)
        yield Git(repo.root, index=copy, config=repo.git.config)
        copy.replace(index)
    finally:
        release_index(repo)


def release_index(repo: Repository) -> None:
    """Another program's lock stays."""
    lock = repo.git_dir / "index.lock"
    with suppress(FileNotFoundError):
        if lock.read_bytes() == _OURS:
            for folder in repo.git_dir.glob(f"{_COPY}*"):
                shutil.rmtree(folder, ignore_errors=True)
            lock.unlink()


def _lock(repo: Repository) -> None:
    lock = repo.git_dir / "index.lock"
    # An editor's background `git status` holds the index for a moment.
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if not lock.exists():
            # Until our words are in it, only the note shows whose it is.
            with may_lock(repo, lock) as note, suppress(FileExistsError), lock.open("xb", buffering=0) as file:
                file.write(_OURS)
                note.unlink()
                return
        time.sleep(0.05)
    hint = "If no git command is running, delete that file. Then run the same command again."
    raise Paused("index-locked", f"another git command holds {lock}", hint=hint)
