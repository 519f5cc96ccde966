"""Keeps the value of a secret out of the code that lands, and out of the attempts that are kept."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from orchestrator.engine.project import Project
from orchestrator.journal.evidence import Change, Failure
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.shell.output import conceal
from orchestrator.shell.private import private
from orchestrator.text import listing, printable

_A_WORD = re.compile(r"[a-z]{,12}")
"""A password such as `postgres` turns up in code for other reasons."""


class _Leak(NamedTuple):
    change: Change
    secrets: dict[str, str]


def find_secrets(project: Project, base: str, changes: Sequence[Change]) -> Failure | None:
    return _failure(list(_leaks(project, base, changes)))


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
    return _failure(leaks, " Its name, in brackets, now stands where the value was.")


def _leaks(project: Project, base: str, changes: Sequence[Change]) -> Iterator[_Leak]:
    @cache
    def is_committed(value: str) -> bool:
        # On stdin, since every user of the machine can read a command line.
        return not project.repo.git.try_run("grep", "--quiet", "--fixed-strings", "-f", "-", base, stdin=value).code

    secrets = {value: name for value, name in private().secrets().items() if not _A_WORD.fullmatch(value)}
    for change in changes if secrets else ():
        content = os.fsencode(change.path) + b"\0" + (project.repo.objects.blob(change.new) or b"")
        found = {value: name for value, name in secrets.items() if os.fsencode(value) in content}
        if found := {value: name for value, name in found.items() if not is_committed(value)}:
            yield _Leak(change, found)


def _failure(leaks: Sequence[_Leak], remark: str = "") -> Failure | None:
    if not leaks:
        return None
    names = sorted({name for leak in leaks for name in leak.secrets.values()})
    summary = f"it puts the value of {listing(names)} into {listing([printable(leak.change.path) for leak in leaks])}"
    advice = f"A secret must not be committed. Read it from the environment.{remark}"
    return Failure("secret", conceal(summary, Path()), advice)
