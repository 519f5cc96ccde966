"""Changes refs, and which branch is checked out, so that a kill inside git leaves no lock for a person to clear."""

from collections.abc import Collection
from pathlib import Path

from orchestrator.process.launcher import Launcher
from orchestrator.repo.git import Result
from orchestrator.repo.locks import may_lock
from orchestrator.repo.repository import HEADS, Repository

_BEGUN = "phasegate: begin"


def set_ref(repo: Repository, ref: str, new: str, old: str | None = None, *, why: str = "phasegate") -> None:
    """Only if it is at `old`, where that is given. An empty `old` means that it does not exist yet."""
    # Git locks HEAD along with the branch that is checked out.
    head = [repo.git_dir / "HEAD.lock"] if ref.startswith(HEADS) else []
    with may_lock(repo, repo.common_dir / f"{ref}.lock", *head, *repo.tables()):
        repo.git.run("update-ref", "-m", why, ref, new, *([] if old is None else [old]))


def begin_branch(repo: Repository, branch: str, commit: str) -> None:
    """Make a branch for work that is about to start, unless it is there and in use."""
    tip = repo.tip(branch)
    if not tip or (tip != commit and is_only_begun(repo, branch) and not repo.checkout_of(branch)):
        set_ref(repo, HEADS + branch, commit, tip or "", why=_BEGUN)


def is_only_begun(repo: Repository, branch: str) -> bool:
    """Whether a run was cut off between making the branch and its first commit."""
    # Not just the last entry, since git writes the reflog before it moves the ref.
    log = repo.git.ask("reflog", "show", "--no-show-signature", "--format=%H %gs", HEADS + branch, "--").out
    return f"{repo.tip(branch)} {_BEGUN}" in log.split("\n")


def delete_refs(repo: Repository, refs: Collection[str]) -> None:
    if refs:
        with may_lock(repo, *(repo.common_dir / f"{ref}.lock" for ref in refs), *deletion_locks(repo)):
            repo.git.run("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))


def deletion_locks(repo: Repository) -> list[Path]:
    """What git takes to delete any ref at all."""
    return [repo.common_dir / "packed-refs.new", repo.common_dir / "packed-refs.lock", *repo.tables()]


def switch(repo: Repository, branch: str, *, launcher: Launcher | None = None) -> Result:
    """Check out a branch, unless that would harm the user's files. With a `launcher`, their hooks run."""
    head = repo.git_dir / "HEAD.lock"
    if not launcher and repo.tip(branch) == repo.objects.id("HEAD") and not repo.checkout_of(branch):
        # No file changes, so the index is not locked. `git switch -` reads this wording.
        message = f"checkout: moving from {repo.branch()} to {branch}"
        with may_lock(repo, head, *repo.tables()):
            return repo.git.try_run("symbolic-ref", "-m", message, "HEAD", HEADS + branch)
    command = ("switch", "--quiet", "--no-overwrite-ignore", "--no-guess", branch)
    with may_lock(repo, head, repo.git_dir / "index.lock", *deletion_locks(repo)):
        return repo.git.as_user(launcher, *command) if launcher else repo.git.try_run(*command)
