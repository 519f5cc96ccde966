"""Attempts that have not landed, each kept on a ref so that it outlives the run and its worktree."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import msgspec

from orchestrator.journal.evidence import Attempt
from orchestrator.plan.model import Task
from orchestrator.repo.git import Git, join, split
from orchestrator.repo.refs import delete_refs, set_ref
from orchestrator.repo.repository import Repository
from orchestrator.text import sha256

ATTEMPTS = "refs/phasegate/attempts/"


class SavedAttempt(NamedTuple):
    """An attempt, and a commit that holds its change. The commit's parent is the tip that it started from."""

    attempt: Attempt
    commit: str
    label: str


def label_of(task: Task) -> str:
    """What a task's attempts are kept under. The id alone would hand them to any task that took it over."""
    spelled = "".join(char if char.isalnum() or char == "-" else f"%{ord(char):02x}" for char in task.id)
    return f"{spelled[:120]}-{sha256(task.title.encode())[:6]}"


class AttemptStore:
    def __init__(self, repo: Repository, name: str) -> None:
        self._repo = repo
        self.prefix = f"{ATTEMPTS}{name}/"

    def ref(self, kept: SavedAttempt) -> str:
        return f"{self.prefix}{kept.label}/{kept.attempt.number}"

    def make(self, label: str, attempt: Attempt, tree: str, base: str) -> SavedAttempt:
        """One that is not kept."""
        message = f"{label}\n\n{os.fsdecode(msgspec.json.encode(attempt))}\n"
        commit = self._repo.git.run("commit-tree", "--no-gpg-sign", "-p", base, tree, stdin=message)
        return SavedAttempt(attempt, commit, label)

    def put(self, label: str, attempt: Attempt, tree: str, base: str) -> SavedAttempt:
        kept = self.make(label, attempt, tree, base)
        set_ref(self._repo, self.ref(kept), kept.commit)
        return kept

    def revise(self, kept: SavedAttempt, attempt: Attempt) -> SavedAttempt:
        return self.put(kept.label, attempt, f"{kept.commit}^{{tree}}", f"{kept.commit}^")

    def remove(self, *kept: SavedAttempt) -> None:
        delete_refs(self._repo, {self.ref(each) for each in kept})

    def by_label(self) -> dict[str, list[SavedAttempt]]:
        """Oldest first."""
        found = self._repo.git.run("for-each-ref", "--format=%(objectname) %(contents)%00", self.prefix)
        attempts = defaultdict(list)
        for entry in split(found):
            head, _, body = entry.strip().partition("\n\n")
            commit, _, label = head.partition(" ")
            attempts[label].append(SavedAttempt(msgspec.json.decode(os.fsencode(body), type=Attempt), commit, label))
        return {label: sorted(each, key=lambda kept: kept.attempt.number) for label, each in attempts.items()}

    def patch(self, kept: SavedAttempt, paths: list[str]) -> str:
        return self._repo.git.run("diff-tree", "-p", "--no-commit-id", kept.commit, "--", *paths[:50])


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
