"""One repository on GitHub.

The parts of GitHub's replies that are read. A deleted account is null.
"""

from collections.abc import Callable
from urllib.parse import quote

from msgspec import Struct

from orchestrator.forge.rest import Refused, Rest, Site, T

_ACTIONS = "github-actions[bot]"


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


class Forge:
    def __init__(self, site: Site, token: str, warn: Callable[[str], None]) -> None:
        self.site = site
        self._rest = Rest(site, token, warn)
        self._root = f"/repos/{site.repository}"
        self._writers: dict[str, bool] = {}

    def pulls(self, branch: str) -> list[Pull]:
        """Open or not, newest first."""
        owner = self.site.repository.partition("/")[0]
        return self._rest.pages(f"{self._root}/pulls", list[Pull], head=f"{owner}:{branch}", state="all")

    def pull(self, number: int) -> Pull | None:
        return self._find(f"{self._root}/pulls/{number}", Pull)

    def open(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        return self._rest.call("POST", f"{self._root}/pulls", Pull, **fields)

    def update(self, pull: Pull, **fields: str) -> Pull:
        return self._rest.call("PATCH", f"{self._root}/pulls/{pull.number}", Pull, **fields)

    def reviews(self, pull: Pull) -> list[PullReview]:
        """Oldest first."""
        return self._rest.pages(f"{self._root}/pulls/{pull.number}/reviews", list[PullReview])

    def line_comments(self, pull: Pull) -> list[LineComment]:
        return self._rest.pages(f"{self._root}/pulls/{pull.number}/comments", list[LineComment])

    def can_write(self, login: str) -> bool:
        if login not in self._writers:
            found = self._find(f"{self._root}/collaborators/{quote(login, safe='')}/permission", Permission)
            self._writers[login] = bool(found and found.permission in ("admin", "write"))
        return self._writers[login]

    def keep_comment(self, pull: Pull, mark: str, text: str) -> None:
        """Anyone can paste `mark`, so a comment is ours only if its author is one who runs phasegate here."""
        path, body = f"{self._root}/issues/{pull.number}/comments", f"{mark}\n{text}"
        marked = (each for each in self._rest.pages(path, list[Comment]) if (each.body or "").startswith(mark))
        ours = next((c for c in marked if c.user and (c.login in (pull.login, _ACTIONS) or self._is_us(c.user))), None)
        if not ours:
            self._rest.call("POST", path, Comment, body=body)
        elif (ours.body or "").split() != body.split():
            self._rest.call("PATCH", f"{self._root}/issues/comments/{ours.id}", Comment, body=body)

    def keep_label(self, repository: str, issue: int, prefix: str, name: str) -> None:
        """Make `name` the issue's one label that begins with `prefix`."""
        path = f"/repos/{repository}/issues/{issue}/labels"
        present = {label.name for label in self._rest.pages(path, list[Label]) if label.name.startswith(prefix)}
        if name not in present:
            self._rest.call("POST", path, object, labels=[name])
        for old in sorted(present - {name}):
            self._rest.call("DELETE", f"{path}/{quote(old, safe='')}", object)

    def _find(self, path: str, kind: type[T]) -> T | None:
        try:
            return self._rest.call("GET", path, kind)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    def _is_us(self, user: User) -> bool:
        try:
            return self._rest.call("GET", "/user", User).login == user.login
        except Refused as refusal:
            if refusal.status != 403:
                raise
            # An app's token may not ask whose it is.
            return user.type == "Bot"
