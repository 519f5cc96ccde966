"""A remote that several clones share. Its branch only ever moves forward, and its claims by compare-and-swap."""

import base64
import os
import time
from collections.abc import Iterable

from orchestrator.errors import InputError, Paused, suggest
from orchestrator.process.environment import github_token
from orchestrator.process.launcher import Launcher
from orchestrator.process.secrets import Secrets
from orchestrator.repo.git import GitResult
from orchestrator.repo.refs import deletion_locks, may_lock
from orchestrator.repo.repository import HEADS, Repository

CLAIMS = "refs/phasegate/claims/"

_PATIENCE_SECONDS = 600
_TRIES = 3


class Remote:
    def __init__(self, repo: Repository, name: str, secrets: Secrets) -> None:
        if name not in (names := repo.git.ask("remote").out.split()):
            hint = suggest(name, names) if names else "Add one: git remote add origin URL"
            raise InputError("unknown-remote", f"there is no remote {name!r}", hint=hint)
        self.name = name
        self._repo = repo
        self._launcher = Launcher(secrets, _PATIENCE_SECONDS)
        self._seen_claims = f"refs/phasegate/seen/{name}/"

    def fetch(self, prefixes: Iterable[str]) -> None:
        """The claims, and the branches whose names begin so. A pattern, unlike a name, may match nothing."""
        specs = [f"+{HEADS}{prefix}*:refs/remotes/{self.name}/{prefix}*" for prefix in prefixes]
        self._fetch([*specs, f"+{CLAIMS}*:{self._seen_claims}*"], "--prune")

    def unshallow(self) -> None:
        self._fetch([f"+{HEADS}*:refs/remotes/{self.name}/*"], "--unshallow")

    def fetch_refs(self, prefix: str) -> None:
        """The refs under `prefix`, by the same names here."""
        self._fetch([f"+{prefix}*:{prefix}*"])

    def fetch_large_files(self, commits: Iterable[str]) -> None:
        """Those of Git LFS. One that cannot be had is left for the checkout that needs it to report."""
        self._talk("lfs", "fetch", self.name, *commits)

    def mirror_refs(self, prefix: str) -> None:
        """Make the remote's refs under `prefix` the same as ours."""
        result = self._talk("push", "--quiet", "--no-verify", "--prune", "--", self.name, f"+{prefix}*:{prefix}*")
        if result.code:
            raise self._trouble(f"given the refs under {prefix}", result)

    def tip(self, branch: str) -> str | None:
        """As of the last fetch."""
        return self._repo.objects.id(f"refs/remotes/{self.name}/{branch}")

    def urls(self) -> list[str]:
        """As it is written, and as `insteadOf` expands it."""
        questions = ("config", "--get", f"remote.{self.name}.url"), ("remote", "get-url", "--", self.name)
        return [self._repo.git.ask(*question).out.strip() for question in questions]

    def has_commit(self, commit: str) -> bool:
        """Fetches one that a force-push has left on no branch, if the remote still gives it out."""
        if self._repo.objects.id(f"{commit}^{{commit}}"):
            return True
        return not self._talk("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", self.name, commit).code

    def push(self, branch: str, commit: str) -> bool:
        """False if someone else pushed first. The user's pre-push hook has its say."""
        for _ in range(_TRIES):
            if not (result := self._talk("push", "--quiet", "--", self.name, f"{commit}:{HEADS}{branch}")).code:
                return True
            # Servers word a lost race in many ways, so the branch itself is asked.
            self.fetch([branch])
            if (tip := self.tip(branch)) and (tip == commit or not self._repo.is_ancestor(tip, commit)):
                return self._repo.is_ancestor(commit, tip)
        raise self._trouble(f"given branch {branch}", result)

    def claims(self, folder: str) -> dict[str, tuple[str, str]]:
        """As of the last fetch, by name: the commit of each claim, and its message."""
        prefix = f"{self._seen_claims}{folder}/"
        lines = self._repo.git.ask("for-each-ref", "--format=%(refname) %(objectname) %(subject)", prefix).out
        fields = (line.split(" ", 2) for line in lines.split("\n") if line)
        return {ref.removeprefix(prefix): (commit, message) for ref, commit, message in fields}

    def swap(self, claim: str, old: str, message: str | None) -> str | None:
        """Replace the claim's commit `old`, or its absence, with a new one or with nothing. None if it had changed."""
        git, ref = self._repo.git, CLAIMS + claim
        new = git.run("commit-tree", "--no-gpg-sign", git.run("mktree"), stdin=message) if message else ""
        lease = ("--porcelain", "--no-verify", f"--force-with-lease={ref}:{old}")
        if not (result := self._talk("push", *lease, "--", self.name, f"{new}:{ref}")).code:
            return new
        if "stale info" in result.out or self._talk("ls-remote", "--", self.name, ref).out.partition("\t")[0] != old:
            return None
        raise self._trouble(f"given the claim {ref}", result)

    def drop_claims(self, folder: str) -> None:
        if refs := [f":{CLAIMS}{folder}/{name}" for name in self.claims(folder)]:
            self._talk("push", "--quiet", "--no-verify", "--", self.name, *refs)

    def _fetch(self, specs: list[str], *options: str) -> None:
        quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        for _ in range(_TRIES):
            if not (result := self._talk("fetch", *quiet, *options, "--", self.name, *specs)).code:
                return
            time.sleep(0.5)
        raise self._trouble("reached", result)

    def _talk(self, *args: str) -> GitResult:
        options = ("-c", "push.followTags=false", "-c", "push.recurseSubmodules=no")
        credentials, refs = _credentials(), self._repo.common_dir / "refs"
        env = {"GIT_TERMINAL_PROMPT": "0", **credentials}
        with may_lock(self._repo, refs / "remotes" / self.name, refs / "phasegate", *deletion_locks(self._repo)):
            return self._repo.git.as_user(self._launcher, *options, *args, env=env, hooks=not credentials)

    def _trouble(self, what: str, result: GitResult) -> Paused:
        said = self._launcher.secrets.excerpt(result.err + result.out, size=800)
        message = f"the remote {self.name} could not be {what}:\n{said}"
        hint = "Clear what git complains of, then run again. Finished work is kept."
        return Paused("remote-failed", message, hint=hint)


def _credentials() -> dict[str, str]:
    """Variables for one fetch or push of ours. Git sends the header to the runner's own host, and to no other.

    A hook would inherit them, so none may run.
    """
    server = os.environ.get("GITHUB_SERVER_URL", "").rstrip("/")
    if not server or not github_token():
        return {}
    basic = base64.b64encode(f"x-access-token:{github_token()}".encode()).decode()
    header = f"http.{server}/.extraheader"
    # The empty value clears any header that came before.
    settings = [(header, ""), (header, f"Authorization: Basic {basic}")]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
