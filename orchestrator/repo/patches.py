"""A change as bytes, which another clone can make into a tree without taking any commit on trust."""

import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from orchestrator.repo.git import Git, join
from orchestrator.repo.repository import Repository


def patch_of(repo: Repository, commit: str) -> bytes:
    options = ("-p", "--binary", "--full-index", "--no-renames", "--no-commit-id", "--ignore-submodules=none")
    # With the line end that `run` takes off.
    return os.fsencode(text + "\n") if (text := repo.git.run("diff-tree", *options, commit)) else b""


def applied(repo: Repository, base: str, patch: bytes, *, without: Collection[str] = ()) -> str:
    """The tree, or nothing if git refuses the patch, as it does any path outside the repository or inside `.git`."""
    with tempfile.TemporaryDirectory() as folder:
        git = Git(repo.root, index=Path(folder, "index"), config=repo.git.config)
        git.run("read-tree", base)
        if patch and git.try_run("apply", "--cached", "--whitespace=nowarn", stdin=os.fsdecode(patch)).code:
            return ""
        if without:
            git.run("reset", "-q", base, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=join(without))
        return git.try_run("write-tree").out.strip()
