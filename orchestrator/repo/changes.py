"""Compares trees through one long-lived `git diff-tree`."""

import os
import threading
import weakref

from orchestrator.journal.evidence import Change
from orchestrator.repo.git import Git, GitError, Result, split


class Comparer:
    def __init__(self, git: Git) -> None:
        self._process = git.open("diff-tree", "--stdin", "-r", "-z", "--no-renames")
        self._lock = threading.Lock()
        weakref.finalize(self, self._process.communicate)

    def changes(self, old_tree: str, new_tree: str) -> list[Change]:
        process, raw = self._process, bytearray()
        assert process.stdin and process.stdout and process.stderr
        with self._lock:
            # Git echoes a line that names no object, and so the empty one marks the end of its answer.
            process.stdin.write(f"{old_tree} {new_tree}\n\n".encode())
            process.stdin.flush()
            while not _is_whole(raw):
                if not (more := os.read(process.stdout.fileno(), 1 << 16)):
                    raise GitError("diff-tree", Result(1, "", os.fsdecode(process.stderr.read())))
                raw += more
        return parse_changes(os.fsdecode(bytes(raw.partition(b"\n")[2][:-1])))


def parse_changes(raw: str) -> list[Change]:
    """Reads the raw `-z` output of git's diff commands."""
    fields = split(raw)
    changes = []
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new = (field if field.strip("0") else "" for field in summary[1:].split()[:4])
        changes.append(Change(path, old, new, old_mode, new_mode))
    return changes


def _is_whole(answer: bytearray) -> bool:
    """A path may hold line breaks too, but it comes after an odd number of NULs."""
    return answer.endswith((b"\n\n", b"\0\n")) and answer.count(0) % 2 == 0
