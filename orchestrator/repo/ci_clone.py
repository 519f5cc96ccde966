"""A clone as a CI runner leaves it: shallow, detached, with no identity, and perhaps with a token in its settings."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.process.secrets import Secrets
from orchestrator.process.withheld import TOKENS, github_token
from orchestrator.repo.git import Git, split
from orchestrator.repo.remote import Remote
from orchestrator.repo.repository import Repository

ORIGIN = "origin"

_BOT = {"user.name": "github-actions[bot]", "user.email": "41898282+github-actions[bot]@users.noreply.github.com"}
_CREDENTIALS = r"^(http\..*extraheader|remote\..*\.(push)?url|core\.sshcommand)$"
_PASSWORD = re.compile(r"https?://([^/@]*:[^/@]+|(gh[a-z]|github_pat)_[^/@]+)@")


def complete_clone(repo: Repository, default_branch: str) -> None:
    """Items are read from history, and compared with their base branch."""
    is_shallow = repo.git.ask("rev-parse", "--is-shallow-repository").out.strip() == "true"
    if is_shallow:
        Remote(repo, ORIGIN, Secrets(repo.root)).unshallow()
    default = f"refs/remotes/{ORIGIN}/{default_branch}"
    if default_branch and not repo.remote_head() and repo.objects.id(default):
        repo.git.run("symbolic-ref", f"refs/remotes/{ORIGIN}/HEAD", default)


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
