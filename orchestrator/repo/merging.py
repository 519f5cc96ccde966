"""What a merge would give, for one file or for two commits. Nothing here writes to the repository."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from orchestrator.repo.git import split
from orchestrator.repo.repository import Repository

NO_FOLDER_MOVES = ("-c", "merge.directoryRenames=false")
"""Archiving a folder's last plan looks like a move of that folder, which would take new plans with it."""
_MOST_CONFLICTS = 127
"""`git merge-file` exits with their number, and with more for an error."""


class MergedFile(NamedTuple):
    content: bytes
    is_clean: bool


def merge_file(
    repo: Repository, ours: bytes, base: bytes, theirs: bytes, labels: Sequence[str] = ()
) -> MergedFile | None:
    """`ours`, with the change from `base` to `theirs`. None for binary files."""
    if base in (ours, theirs) or ours == theirs:
        return MergedFile(theirs if base == ours else ours, is_clean=True)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for file, content in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(content)
        named = (word for label in labels for word in ("-L", label))
        result = repo.git.ask("merge-file", "--stdout", *named, *map(str, files))
    return MergedFile(os.fsencode(result.out), not result.code) if 0 <= result.code <= _MOST_CONFLICTS else None


def conflicts_between(repo: Repository, one: str, other: str) -> list[str] | None:
    """None if git cannot tell without a worktree, as before version 2.38."""
    with tempfile.TemporaryDirectory() as folder:
        # What the trial merge makes goes into a folder of its own.
        Path(folder, "info").mkdir()
        Path(folder, "info/alternates").write_bytes(os.fsencode(repo.common_dir / "objects"))
        command = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", one, other)
        result = repo.git.ask(*NO_FOLDER_MOVES, *command, env={"GIT_OBJECT_DIRECTORY": folder})
    return split(result.out)[1:] if result.code in (0, 1) and result.out else None
