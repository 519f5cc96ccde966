"""Compares trees through one long-lived `git diff-tree`."""

import os
from typing import IO

from orchestrator.journal.evidence import Change
from orchestrator.repo.dialogue import Dialogue
from orchestrator.repo.git import Git, split


class Comparer:
    def __init__(self, git: Git) -> None:
        self._git = Dialogue(git, "diff-tree", "--stdin", "-r", "-z", "--no-renames")

    def changes(self, old_tree: str, new_tree: str) -> list[Change]:
        # Git echoes a line that names no object, and so the empty one marks the end of its answer.
        answer = self._git.ask(f"{old_tree} {new_tree}\n\n".encode(), _whole_answer)
        return parse_changes(os.fsdecode(answer.partition(b"\n")[2][:-1]))


def parse_changes(raw: str) -> list[Change]:
    """Reads the raw `-z` output of git's diff commands."""
    fields = split(raw)
    changes = []
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new = (field if field.strip("0") else "" for field in summary[1:].split()[:4])
        changes.append(Change(path, old, new, old_mode, new_mode))
    return changes


def _whole_answer(out: IO[bytes]) -> bytes:
    answer = out.readline()
    while line := out.readline():
        answer += line
        # A path may hold line breaks too, but it comes after an odd number of NULs.
        if answer.count(0) % 2 == 0:
            return answer
    raise EOFError
