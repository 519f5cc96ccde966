"""GitHub's REST API: which host gets the token, and the few calls that a pull request needs.

The host is one of GitHub's own, or the one that the environment names. The structs are the parts of its replies that
are read.
"""

import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, urlsplit

import msgspec
from msgspec import Struct

from orchestrator.errors import InputError, Paused
from orchestrator.text import duration, one_line

_Decoded = TypeVar("_Decoded")

_LONGEST_WAIT = 300
_DEFAULT_WAIT = 60
_TRIES = 4
_PASSING_TROUBLE = (500, 502, 503, 504)
_MOVED = (301, 307)
_LOG_LINES = 5000
_KEPT = "Finished work is kept."
_ACTIONS = "github-actions[bot]"

_REPOSITORY = r"(?P<repository>[\w-]+/(?!\.+$)[\w.-]+?)"
_REMOTES = (
    rf"https?://(?:[^/]*@)?(?P<host>[\w.-]+(?::\d+)?)/{_REPOSITORY}(?:\.git)?/?",
    rf"(?:ssh|git)://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/{_REPOSITORY}(?:\.git)?/?",
    rf"(?:[^/]*@)?(?P<host>[\w.-]+):/?{_REPOSITORY}(?:\.git)?/?",
)
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Site(NamedTuple):
    api: str
    host: str
    """As a browser and a plan's `ref:` name it."""
    repository: str


def find_site(environment: Mapping[str, str], remote_urls: Iterable[str]) -> Site:
    matches = (re.fullmatch(pattern, url, re.ASCII) for url in remote_urls for pattern in _REMOTES)
    remote = next(filter(None, matches), None)
    named = re.fullmatch(_REPOSITORY, environment.get("GITHUB_REPOSITORY", "").strip(), re.ASCII)
    host = environment.get("GH_HOST", "").strip().removeprefix("https://").rstrip("/")
    api = environment.get("GITHUB_API_URL", "").strip().rstrip("/")
    if remote and not host and not api:
        host = re.sub(r"^(?:ssh|www)\.|:443$", "", remote["host"].lower())
        if not _is_githubs(host):
            message = f"the remote's host, {host}, is not known to be GitHub, so the token is not sent to it"
            hint = f"If it is GitHub Enterprise, set GH_HOST={host}. If it is an SSH alias, set GH_HOST=github.com."
            raise InputError("no-github", message, hint=hint)
    api = api or (host and _api_of(host.lower()))
    if not (source := remote or named) or not api:
        hint = "Point the remote at GitHub, or set GITHUB_REPOSITORY=OWNER/NAME and GH_HOST."
        raise InputError("no-github", "the remote's URL names no repository on GitHub", hint=hint)
    return Site(api, _host_of(api), source["repository"])


def _is_githubs(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def _api_of(host: str) -> str:
    return f"https://api.{host}" if _is_githubs(host) else f"https://{host}/api/v3"


def _host_of(api: str) -> str:
    if re.fullmatch(r"https?://([\w.-]+|\[::1\])(:\d{1,5})?(/[\w./-]*)?", api, re.ASCII):
        parts = urlsplit(api)
        if parts.scheme == "https" or parts.hostname in _LOOPBACK:
            return parts.netloc.lower() if parts.path else parts.netloc.lower().removeprefix("api.")
    hint = "Set GITHUB_API_URL as in https://git.example.com/api/v3, or GH_HOST as in git.example.com."
    raise InputError("bad-api-url", f"the token is not sent to {api!r}, which is not an https address", hint=hint)


class User(Struct, frozen=True):
    login: str
    type: str = "User"


class Authored(Struct, frozen=True, kw_only=True):
    user: User | None = None
    """None for a deleted account."""
    body: str | None = None

    @property
    def login(self) -> str:
        return self.user.login if self.user else ""


class Branch(Struct, frozen=True):
    ref: str
    sha: str = ""


class Pull(Authored, frozen=True):
    number: int
    html_url: str
    state: str
    base: Branch
    head: Branch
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


class _App(Struct, frozen=True):
    slug: str = ""


class _CheckOutput(Struct, frozen=True):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class CheckRun(Struct, frozen=True):
    id: int
    name: str
    conclusion: str | None = None
    app: _App | None = None
    output: _CheckOutput = _CheckOutput()


class _CheckRuns(Struct, frozen=True):
    check_runs: list[CheckRun]


class CommitStatus(Struct, frozen=True):
    id: int
    context: str
    state: str
    description: str | None = None


class _CommitStatuses(Struct, frozen=True):
    statuses: list[CommitStatus]


class _ActionsStep(Struct, frozen=True):
    name: str
    conclusion: str | None = None


class ActionsJob(Struct, frozen=True):
    workflow_name: str | None = None
    steps: tuple[_ActionsStep, ...] = ()


class Forge:
    def __init__(self, site: Site, token: str, warn: Callable[[str], None]) -> None:
        self.site = site
        self._rest = _Rest(site, token, warn)
        self._root = f"/repos/{site.repository}"
        self._writers: dict[str, bool] = {}

    def pulls(self, branch: str) -> list[Pull]:
        """Open or not, newest first."""
        owner = self.site.repository.partition("/")[0]
        found = self._rest.pages(f"{self._root}/pulls", list[Pull], head=f"{owner}:{branch}", state="all")
        # A redirect can lose the query, and the answer then has everyone's.
        return [pull for pull in found if pull.head.ref == branch]

    def pull(self, number: int) -> Pull | None:
        return self._rest.find(f"{self._root}/pulls/{number}", Pull)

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

    def check_runs(self, commit: str) -> list[CheckRun]:
        """Of one that was run again, only the latest run."""
        pages = self._rest.each_page(f"{self._root}/commits/{commit}/check-runs", _CheckRuns, filter="latest")
        return [run for page in pages for run in page.check_runs]

    def statuses(self, commit: str) -> list[CommitStatus]:
        """The latest from each CI that reports a status, and no check run."""
        pages = self._rest.each_page(f"{self._root}/commits/{commit}/status", _CommitStatuses)
        return [status for page in pages for status in page.statuses]

    def job_of(self, run: CheckRun) -> ActionsJob | None:
        """A job of GitHub Actions has the id of its check run."""
        is_job = run.app and run.app.slug == "github-actions"
        return self._rest.find(f"{self._root}/actions/jobs/{run.id}", ActionsJob) if is_job else None

    def log_of(self, run: CheckRun) -> str:
        """The end of a job's log. Empty if it has expired or cannot be had."""
        return self._rest.download(f"{self._root}/actions/jobs/{run.id}/logs")

    def can_write(self, login: str) -> bool:
        if login not in self._writers:
            found = self._rest.find(f"{self._root}/collaborators/{quote(login, safe='')}/permission", Permission)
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

    def _is_us(self, user: User) -> bool:
        # An app's token may not ask whose it is.
        us = self._rest.find("/user", User, unless=403)
        return us.login == user.login if us else user.type == "Bot"


class Refused(Paused):
    def __init__(self, site: Site, verb: str, path: str, status: int, body: str) -> None:
        hint = "Run the same command again later."
        if status in _MOVED:
            hint = f"{site.repository} was renamed or transferred. Give its new address: git remote set-url origin URL."
        elif status == 401:
            hint = f"Set GITHUB_TOKEN to a token that {site.host} accepts."
        elif status in (403, 404) and verb != "GET":
            hint = "The token may be read-only. Use one that can write pull requests and issues."
        elif status in (403, 404):
            hint = f"Use a token that can read the pull requests of {site.repository}."
        elif status < 500:
            hint = "Clear what GitHub complains of, then run the same command again."
        message = f"{site.host} answered {status} to {verb} {path}: {_complaint(body)}"
        super().__init__("github-refused", message, hint=f"{hint} {_KEPT}")
        self.status = status


class _Rest:
    """Requests to one host, with its paging, its rate limits and its refusals."""

    def __init__(self, site: Site, token: str, warn: Callable[[str], None]) -> None:
        if not token or not (token.isascii() and token.isprintable()):
            hint = f"Set GITHUB_TOKEN, as with GITHUB_TOKEN=$(gh auth token), and run the same command again. {_KEPT}"
            raise Paused("no-token", f"there is no usable token for {site.host}", hint=hint)
        try:
            from github import Auth, Github
        except ImportError:
            message = "pull requests need the `github` extra, which is not installed"
            raise InputError("missing-extra", message, hint="pip install 'phasegate[github]'") from None
        self._site, self._warn = site, warn
        # The library's own retries would send a POST twice, and sleep for as long as an hour without a word.
        self._requester = Github(
            auth=Auth.Token(token),
            base_url=site.api,
            user_agent="phasegate",
            timeout=30,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    def call(self, verb: str, path: str, kind: type[_Decoded], **fields: object) -> _Decoded:
        return self._read(self._send(verb, path, {}, fields or None)[1], kind, path)

    def find(self, path: str, kind: type[_Decoded], *, unless: int = 404) -> _Decoded | None:
        """None if it is refused with the status `unless`."""
        try:
            return self.call("GET", path, kind)
        except Refused as refusal:
            if refusal.status != unless:
                raise
            return None

    def pages(self, path: str, kind: type[list[_Decoded]], **query: object) -> list[_Decoded]:
        return [each for page in self.each_page(path, kind, **query) for each in page]

    def each_page(self, path: str, kind: type[_Decoded], **query: object) -> Iterator[_Decoded]:
        """The `link` header says whether there is more. Where it points is not followed."""
        for page in count(1):
            headers, body = self._send("GET", path, {**query, "per_page": 100, "page": page}, None)
            yield self._read(body, kind, path)
            if 'rel="next"' not in headers.get("link", ""):
                break

    def download(self, path: str) -> str:
        """GitHub redirects to a signed address on another host, which is asked without the token."""
        from http.client import HTTPException
        from urllib.request import urlopen

        with suppress(OSError, RuntimeError, ValueError, HTTPException):
            address = urlsplit(self._requester.requestJson("GET", path)[1].get("location", ""))
            is_local = all(each.hostname in _LOOPBACK for each in (address, urlsplit(self._site.api)))
            if address.scheme == "https" or (address.scheme == "http" and is_local):
                with urlopen(address.geturl(), timeout=30) as reply:
                    return b"".join(deque(reply, _LOG_LINES)).decode("utf-8-sig", "replace")
        return ""

    def _send(self, verb: str, path: str, query: dict[str, Any], fields: object) -> tuple[Mapping[str, str], str]:
        tries, host = 0, self._site.host
        while True:
            try:
                status, headers, body = self._requester.requestJson(verb, path, query, input=fields)
            # The library raises RuntimeError in place of following a redirect to another host.
            except (OSError, RuntimeError) as error:
                message = f"{host} could not be reached: {one_line(str(error), 300)}"
                raise Paused("github-unreachable", message, hint=f"Run the same command again. {_KEPT}") from None
            if status < 300:
                return headers, body
            # Only a read is repeated. A write may have been carried out before the gateway failed.
            if verb == "GET" and status in _PASSING_TROUBLE and (tries := tries + 1) < _TRIES:
                time.sleep(tries)
                continue
            if (seconds := _wait_asked(status, headers, body)) is None:
                raise Refused(self._site, verb, path, status, body)
            if seconds > _LONGEST_WAIT or (tries := tries + 1) == _TRIES:
                hint = f"Run the same command again in {duration(seconds)}. {_KEPT}"
                raise Paused("rate-limited", f"the rate limit of {host} is reached", hint=hint)
            self._warn(f"the rate limit of {host} is reached; waiting {duration(seconds)}")
            time.sleep(seconds)

    def _read(self, body: str, kind: type[_Decoded], path: str) -> _Decoded:
        try:
            return msgspec.json.decode(body or "null", type=kind)
        except msgspec.DecodeError as error:
            message = f"{self._site.api}{path} did not answer as GitHub does: {error}"
            raise Paused("github-garbled", message, hint="Check GITHUB_API_URL and GH_HOST.") from None


def _wait_asked(status: int, headers: Mapping[str, str], body: str) -> float | None:
    """None if the refusal is not a rate limit."""
    if status not in (403, 429):
        return None
    if (after := headers.get("retry-after", "")).isdecimal():
        return int(after)
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    return _DEFAULT_WAIT if status == 429 or "rate limit" in body.lower() else None


def _complaint(body: str) -> str:
    with suppress(msgspec.DecodeError, KeyError, TypeError):
        answer = msgspec.json.decode(body, type=dict)
        details = (_detail(each) if isinstance(each, dict) else each for each in answer.get("errors", ()))
        body = "; ".join(filter(None, [answer["message"], *details]))
    return one_line(body, 300) or "no reason given"


def _detail(error: dict[str, str]) -> str:
    """Only an error whose code is `custom` has a message."""
    return error.get("message") or ": ".join(error[key] for key in ("field", "code") if key in error)
