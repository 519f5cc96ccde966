"""Looks at the user's uncommitted work. Their index and their files stay as they are."""

import tempfile
from collections.abc import Collection
from pathlib import Path

from orchestrator.repo.git import Git, join, split
from orchestrator.repo.repository import Repository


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


def _sign(file: Path) -> str:
    try:
        stat = file.lstat()
    except OSError:
        return "gone"
    return f"{stat.st_size} {stat.st_mtime_ns}"
