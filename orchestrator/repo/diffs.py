"""What each of many commits changed, from one call of git."""

import re
from collections.abc import Iterable

from orchestrator.repo.repository import Repository


def diffs_of(repo: Repository, commits: Iterable[str], without: Iterable[str]) -> dict[str, str]:
    """By commit. One that changed nothing but the paths in `without` is left out."""
    paths = (f":(exclude,literal){path}" for path in without)
    command = ("diff-tree", "--stdin", "-p", "--find-renames", "--", *paths)
    names = "".join(f"{commit}\n" for commit in dict.fromkeys(commits))
    result = repo.git.try_run(*command, stdin=names, options=("-c", "core.quotePath=false"))
    parts = re.split(r"(?m)^([0-9a-f]{40,64})\n", result.output("diff-tree"))
    return dict(zip(parts[1::2], parts[2::2], strict=True))
