"""The few things that we read from the event that started a job."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from orchestrator.text import read_file


class _Repository(Struct):
    full_name: str = ""
    default_branch: str = ""


class _Side(Struct):
    ref: str
    repo: _Repository | None = None


class _PullRequest(Struct):
    head: _Side
    base: _Side


class _MergeGroup(Struct):
    base_sha: str


class Event(Struct):
    repository: _Repository | None = None
    pull_request: _PullRequest | None = None
    merge_group: _MergeGroup | None = None

    @property
    def default_branch(self) -> str:
        return self.repository.default_branch if self.repository else ""

    @property
    def branch(self) -> str:
        """The one that the job is about. Empty for a tag."""
        if self.pull_request:
            return self.pull_request.head.ref
        ref = os.environ.get("GITHUB_REF", "")
        return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else ""

    @property
    def base(self) -> str:
        """What the work is to be merged into. Empty on the default branch itself."""
        if self.merge_group:
            return self.merge_group.base_sha
        if self.pull_request:
            return f"refs/remotes/origin/{self.pull_request.base.ref}"
        return f"refs/remotes/origin/{self.default_branch}" if self.default_branch not in ("", self.branch) else ""

    @property
    def is_from_fork(self) -> bool:
        if not self.pull_request:
            return False
        head, base = self.pull_request.head.repo, self.pull_request.base.repo
        return (head and head.full_name) != (base and base.full_name)


def read_event() -> Event:
    path = os.environ.get("GITHUB_EVENT_PATH")
    return msgspec.json.decode(read_file(Path(path), "event"), type=Event) if path else Event()
