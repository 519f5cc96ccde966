"""Keeps secrets, and paths that only this machine has, out of the code that lands."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from posixpath import dirname, isabs, join, normpath
from typing import NamedTuple

from orchestrator.items.project import Project
from orchestrator.journal.evidence import Change, Failure
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.text import listing, printable

_LINK = "120000"
_A_WORD = re.compile(r"[a-z]{,12}")
"""A password such as `postgres` turns up in code for other reasons."""


class _Leak(NamedTuple):
    change: Change
    secrets: dict[str, str]


def find_secrets(project: Project, base: str, changes: Sequence[Change]) -> Failure | None:
    return _failure(project, list(_leaks(project, base, changes)))


def find_local_paths(project: Project, worktree: Worktree, changes: Sequence[Change]) -> Failure | None:
    """What leads into a worktree or the checkout by its place on this machine passes here, and in no other clone."""
    pool = worktree.folder.parent

    def is_local(change: Change) -> bool:
        content = project.repo.objects.blob(change.new) or b""
        if change.new_mode != _LINK:
            return os.fsencode(pool) in content
        named, aim = os.fsdecode(content), Path(os.path.realpath(worktree.folder / change.path))
        leaves = normpath(join(dirname(change.path), named)).startswith("../") and aim.exists()
        return (isabs(named) or leaves) and any(map(aim.is_relative_to, (pool, project.root)))

    if not (paths := [printable(change.path) for change in changes if is_local(change)]):
        return None
    summary = f"{listing(paths)} leads to a folder of this machine, which a fresh clone does not have"
    return Failure("local-path", summary, "Use a relative path that stays inside the repository.")


def take_out_secrets(project: Project, worktree: Worktree, base: str, changes: Sequence[Change]) -> Failure | None:
    """Stage each leaking file with the secret's name in place of its value."""
    leaks = list(_leaks(project, base, changes))
    for change, secrets in leaks:
        if any(value in change.path for value in secrets) or not change.new_mode.startswith("100"):
            worktree.unstage(base, [change.path])
            continue
        content = project.repo.objects.blob(change.new) or b""
        for value, name in secrets.items():
            content = content.replace(os.fsencode(value), f"[{name}]".encode())
        worktree.rewrite(change.path, content)
    return _failure(project, leaks, " Its name, in brackets, now stands where the value was.")


def _leaks(project: Project, base: str, changes: Sequence[Change]) -> Iterator[_Leak]:
    @cache
    def is_committed(value: str) -> bool:
        # On stdin, since every user of the machine can read a command line.
        return not project.repo.git.try_run("grep", "--quiet", "--fixed-strings", "-f", "-", base, stdin=value).code

    secrets = {value: name for value, name in project.secrets.names().items() if not _A_WORD.fullmatch(value)}
    for change in changes if secrets else ():
        content = os.fsencode(change.path) + b"\0" + (project.repo.objects.blob(change.new) or b"")
        found = {value: name for value, name in secrets.items() if os.fsencode(value) in content}
        if found := {value: name for value, name in found.items() if not is_committed(value)}:
            yield _Leak(change, found)


def _failure(project: Project, leaks: Sequence[_Leak], remark: str = "") -> Failure | None:
    if not leaks:
        return None
    names = sorted({name for leak in leaks for name in leak.secrets.values()})
    summary = f"it puts the value of {listing(names)} into {listing([printable(leak.change.path) for leak in leaks])}"
    advice = f"A secret must not be committed. Read it from the environment.{remark}"
    return Failure("secret", project.secrets.conceal(summary), advice)
