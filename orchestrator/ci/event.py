"""The job that a step is part of: the event that started it, and the clone that it was given."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from orchestrator.errors import InputError
from orchestrator.process.environment import TOKENS, github_token
from orchestrator.process.secrets import Secrets
from orchestrator.repo.git import Git, split
from orchestrator.repo.remote import Remote
from orchestrator.repo.repository import Repository
from orchestrator.text import read_file

ORIGIN = "origin"

_BOT = {"user.name": "github-actions[bot]", "user.email": "41898282+github-actions[bot]@users.noreply.github.com"}
_CREDENTIALS = r"^(http\..*extraheader|remote\..*\.(push)?url|core\.sshcommand)$"
_PASSWORD = re.compile(r"https?://([^/@]*:[^/@]+|(gh[a-z]|github_pat)_[^/@]+)@")


class _EventRepository(Struct):
    full_name: str = ""
    default_branch: str = ""


class _Side(Struct):
    ref: str
    repo: _EventRepository | None = None


class _PullRequest(Struct):
    head: _Side
    base: _Side


class _MergeGroup(Struct):
    base_sha: str


class JobEvent(Struct):
    repository: _EventRepository | None = None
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


def read_event() -> JobEvent:
    path = os.environ.get("GITHUB_EVENT_PATH")
    return msgspec.json.decode(read_file(Path(path), "event"), type=JobEvent) if path else JobEvent()


def complete_clone(repo: Repository, default_branch: str) -> None:
    """Items are read from history, and compared with their base branch."""
    is_shallow = repo.git.ask("rev-parse", "--is-shallow-repository").out.strip() == "true"
    if is_shallow:
        Remote(repo, ORIGIN, Secrets(repo.root)).unshallow()
    default = f"refs/remotes/{ORIGIN}/{default_branch}"
    if default_branch and not repo.remote_head() and repo.objects.id(default):
        repo.git.run("symbolic-ref", f"refs/remotes/{ORIGIN}/HEAD", default)


def fetch_large_files(repo: Repository, base: str) -> None:
    """Git LFS would fetch each as a worktree is checked out, where it has no token for a private repository."""
    git, uses_lfs = repo.git, ("grep", "-q", "filter=lfs", "HEAD", "--", ":(glob)**/.gitattributes")
    if git.ask("config", "filter.lfs.smudge").code or git.ask(*uses_lfs).code:
        return
    start = repo.objects.id(base or "HEAD^") or "HEAD"
    commits = git.ask("rev-list", "--boundary", "HEAD", f"^{start}", "--").out.replace("-", "").split()
    Remote(repo, ORIGIN, Secrets(repo.root)).fetch_large_files(["HEAD", start, *commits])


def make_committable(repo: Repository, branch: str) -> None:
    """A pull request is checked out as a merge commit that is on no branch, and must never be pushed to one."""
    if not repo.branch() and branch:
        remote = Remote(repo, ORIGIN, Secrets(repo.root))
        remote.fetch([branch])
        if not (tip := remote.tip(branch)):
            hint = "It may have been merged and deleted since the job was queued. There is nothing to repeat."
            raise InputError("branch-lost", f"{ORIGIN} has no branch {branch}", hint=hint)
        repo.git.run("switch", "--quiet", f"--force-create={branch}", tip)
    for key, value in _BOT.items():
        if repo.git.ask("config", key).code:
            repo.git.run("config", key, value)


@contextmanager
def without_credentials(folder: Path) -> Iterator[None]:
    """Every worktree gets the clone's settings, so with a token there any check could push. It is put back after."""
    git = Git(folder)
    root = Path(git.ask("rev-parse", "--show-toplevel").out.strip())
    fields = split(git.ask("config", "-z", "--local", "--includes", "--show-origin", "--get-regexp", _CREDENTIALS).out)
    lifted = []
    try:
        for origin, entry in zip(fields[::2], fields[1::2], strict=True):
            key, _, value = entry.partition("\n")
            _refuse_fixed(key, value)
            if key.endswith("extraheader") and value.lower().startswith("authorization:"):
                file = f"--file={root / origin.removeprefix('file:')}"
                git.run("config", file, "--fixed-value", "--unset-all", key, value)
                lifted.append((file, key, value))
                _adopt(key, value)
        yield
    finally:
        for file, key, value in lifted:
            git.run("config", file, "--add", key, value)


def _adopt(key: str, header: str) -> None:
    """Our own fetch and push go on working, with the token that the checkout had for the runner's host."""
    if key == f"http.{os.environ.get('GITHUB_SERVER_URL', '').rstrip('/')}/.extraheader":
        with suppress(ValueError):
            os.environ[TOKENS[0]] = github_token() or base64.b64decode(header.split()[-1]).decode().partition(":")[2]


def _refuse_fixed(key: str, value: str) -> None:
    """Those that cannot be lifted out for a while."""
    has_key = key == "core.sshcommand" and "RUNNER_TEMP" in value
    if has_key or (key.startswith("remote.") and _PASSWORD.match(value)):
        hint = "Give actions/checkout `persist-credentials: false`, and give the token to this step alone."
        message = f"the checkout keeps a credential in {key}, where agents and checks could use it"
        raise InputError("kept-credentials", message, hint=hint)
