"""Attempts that have not landed, each kept on a ref so that it outlives the run and its worktree."""

import os
from collections import defaultdict
from typing import NamedTuple

import msgspec

from orchestrator.journal.evidence import Attempt
from orchestrator.repo.git import split
from orchestrator.repo.repository import Repository


class Draft(NamedTuple):
    """An attempt, and a commit that holds its change. The commit's parent is the tip that it started from."""

    attempt: Attempt
    commit: str


class Shelf:
    def __init__(self, repo: Repository, name: str) -> None:
        self._repo = repo
        self._prefix = f"refs/phasegate/attempts/{name}/"

    def ref(self, task: str, number: int) -> str:
        spelled = "".join(char if char.isalnum() or char == "-" else f"%{ord(char):02x}" for char in task)
        return f"{self._prefix}{spelled}/{number}"

    def put(self, task: str, attempt: Attempt, tree: str, base: str) -> Draft:
        message = f"{task}\n\n{os.fsdecode(msgspec.json.encode(attempt))}\n"
        commit = self._repo.git.run("commit-tree", "--no-gpg-sign", "-p", base, tree, stdin=message)
        self._repo.git.run("update-ref", self.ref(task, attempt.number), commit)
        return Draft(attempt, commit)

    def revise(self, task: str, draft: Draft, attempt: Attempt) -> Draft:
        return self.put(task, attempt, f"{draft.commit}^{{tree}}", f"{draft.commit}^")

    def remove(self, task: str, draft: Draft) -> None:
        self._repo.git.run("update-ref", "-d", self.ref(task, draft.attempt.number))

    def drafts(self) -> dict[str, list[Draft]]:
        """Each task's drafts, oldest first."""
        found = self._repo.git.run("for-each-ref", "--format=%(objectname) %(contents)%00", self._prefix)
        drafts = defaultdict(list)
        for entry in split(found):
            head, _, body = entry.strip().partition("\n\n")
            commit, _, task = head.partition(" ")
            drafts[task].append(Draft(msgspec.json.decode(os.fsencode(body), type=Attempt), commit))
        return {task: sorted(each, key=lambda draft: draft.attempt.number) for task, each in drafts.items()}

    def patch(self, draft: Draft, paths: list[str]) -> str:
        return self._repo.git.run("diff-tree", "-p", "--no-commit-id", draft.commit, "--", *paths[:50])
