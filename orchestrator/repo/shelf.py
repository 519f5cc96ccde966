"""Attempts that have not landed, each kept on a ref so that it outlives the run and its worktree."""

import hashlib
import os
from collections import defaultdict
from typing import NamedTuple

import msgspec

from orchestrator.journal.evidence import Attempt
from orchestrator.plan.model import Task
from orchestrator.repo.git import split
from orchestrator.repo.refs import delete_refs, set_ref
from orchestrator.repo.repository import Repository

ATTEMPTS = "refs/phasegate/attempts/"


class Draft(NamedTuple):
    """An attempt, and a commit that holds its change. The commit's parent is the tip that it started from."""

    attempt: Attempt
    commit: str
    label: str


def label_of(task: Task) -> str:
    """What a task's drafts are kept under. The id alone would hand them to any task that took it over."""
    spelled = "".join(char if char.isalnum() or char == "-" else f"%{ord(char):02x}" for char in task.id)
    return f"{spelled[:120]}-{hashlib.sha256(task.title.encode()).hexdigest()[:6]}"


class Shelf:
    def __init__(self, repo: Repository, name: str) -> None:
        self._repo = repo
        self.prefix = f"{ATTEMPTS}{name}/"

    def ref(self, draft: Draft) -> str:
        return f"{self.prefix}{draft.label}/{draft.attempt.number}"

    def draft(self, label: str, attempt: Attempt, tree: str, base: str) -> Draft:
        """One that is not kept."""
        message = f"{label}\n\n{os.fsdecode(msgspec.json.encode(attempt))}\n"
        commit = self._repo.git.run("commit-tree", "--no-gpg-sign", "-p", base, tree, stdin=message)
        return Draft(attempt, commit, label)

    def put(self, label: str, attempt: Attempt, tree: str, base: str) -> Draft:
        draft = self.draft(label, attempt, tree, base)
        set_ref(self._repo, self.ref(draft), draft.commit)
        return draft

    def revise(self, draft: Draft, attempt: Attempt) -> Draft:
        return self.put(draft.label, attempt, f"{draft.commit}^{{tree}}", f"{draft.commit}^")

    def remove(self, draft: Draft) -> None:
        delete_refs(self._repo, [self.ref(draft)])

    def drafts(self) -> dict[str, list[Draft]]:
        """The drafts under each label, oldest first."""
        found = self._repo.git.run("for-each-ref", "--format=%(objectname) %(contents)%00", self.prefix)
        drafts = defaultdict(list)
        for entry in split(found):
            head, _, body = entry.strip().partition("\n\n")
            commit, _, label = head.partition(" ")
            drafts[label].append(Draft(msgspec.json.decode(os.fsencode(body), type=Attempt), commit, label))
        return {label: sorted(each, key=lambda draft: draft.attempt.number) for label, each in drafts.items()}

    def patch(self, draft: Draft, paths: list[str]) -> str:
        return self._repo.git.run("diff-tree", "-p", "--no-commit-id", draft.commit, "--", *paths[:50])
