"""The parts of GitHub's replies that are read. A deleted account is null."""

from msgspec import Struct


class User(Struct, frozen=True):
    login: str
    type: str = "User"


class Authored(Struct, frozen=True, kw_only=True):
    user: User | None = None
    body: str | None = None

    @property
    def login(self) -> str:
        return self.user.login if self.user else ""


class Branch(Struct, frozen=True):
    ref: str


class Pull(Authored, frozen=True):
    number: int
    html_url: str
    state: str
    base: Branch
    merged_at: str | None = None

    @property
    def status(self) -> str:
        return "merged" if self.merged_at else self.state


class PullReview(Authored, frozen=True):
    id: int
    state: str
    commit_id: str | None = None


class LineComment(Authored, frozen=True):
    path: str
    pull_request_review_id: int | None = None
    line: int | None = None
    original_line: int | None = None


class Comment(Authored, frozen=True):
    id: int


class Label(Struct, frozen=True):
    name: str


class Permission(Struct, frozen=True):
    permission: str
