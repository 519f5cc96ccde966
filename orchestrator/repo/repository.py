"""The user's repository, and the questions that we ask of it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.errors import InputError
from orchestrator.repo.git import Config, Git, GitError, GitResult, prepare_environment, split
from orchestrator.repo.objects import Objects
from orchestrator.text import one_line

if TYPE_CHECKING:
    from orchestrator.journal.evidence import Change

HEADS = "refs/heads/"
REMOTES = "refs/remotes/"
SUBMODULE = "160000"

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Repository:
    def __init__(self, folder: Path) -> None:
        prepare_environment()
        paths = ("--show-toplevel", "--git-dir", "--git-common-dir", "--git-path", "hooks")
        found = Git(folder).ask("rev-parse", "--path-format=absolute", *paths)
        if found.code:
            raise InputError(
                "no-repository",
                f"this is not a git repository that phasegate can work in (git says: {one_line(found.err, 200)})",
                hint="Change to your project's folder, or make one with `git init` and a first commit.",
            )
        if len(lines := found.out.split("\n")[:-1]) > 4:
            raise InputError("no-repository", "this repository's path has a line break", hint="Rename its folder.")
        self.root, self.git_dir, self.common_dir, self.hooks = map(Path, lines)
        # Settings can depend on the branch that is checked out.
        watched = self.common_dir / "config", self.git_dir / "HEAD", self.git_dir / "reftable/tables.list"
        self.git = Git(self.root, config=Config(self.root, *watched))
        self.objects = Objects(self.git)

    def branch(self) -> str | None:
        """The checked-out branch; None on a detached HEAD."""
        head = os.fsdecode((self.git_dir / "HEAD").read_bytes())
        # A repository that keeps its refs in a table has a name here that no branch can have.
        if head.startswith(f"ref: {HEADS}") and head != f"ref: {HEADS}.invalid\n":
            return head.removeprefix(f"ref: {HEADS}").rstrip("\n")
        return self.git.ask("symbolic-ref", "-q", "HEAD").out.strip().removeprefix(HEADS) or None

    def tip(self, branch: str) -> str | None:
        return self.objects.id(HEADS + branch)

    def refs(self, *patterns: str) -> dict[str, str]:
        lines = self.git.ask("for-each-ref", "--format=%(objectname) %(refname)", *patterns).out.splitlines()
        return {ref: commit for commit, ref in (line.split(" ", 1) for line in lines)}

    def remote_head(self) -> str | None:
        # Git never packs a symbolic ref.
        if not (self.tables() or os.path.lexists(self.common_dir / "refs/remotes/origin/HEAD")):
            return None
        found = self.git.ask("symbolic-ref", "-q", "refs/remotes/origin/HEAD").out.strip()
        return found.removeprefix("refs/remotes/origin/") or None

    def upstream(self, branch: str) -> str:
        """The remote's branch that it follows, as in `origin/main`. There need not be one of that name."""
        settings = dict(setting for _, setting in self.git.config.entries())
        remote, theirs = (settings.get(f"branch.{branch}.{key}") for key in ("remote", "merge"))
        return f"{remote}/{theirs.removeprefix(HEADS)}" if theirs and remote not in (None, ".") else f"origin/{branch}"

    def checkout_of(self, branch: str) -> Path | None:
        """The worktree that has `branch` checked out."""
        if self.branch() == branch:
            return self.root
        folder = self.git.run("for-each-ref", "--format=%(worktreepath)", HEADS + branch).strip("\n")
        return Path(folder).resolve() if folder else None

    def worktree_folders(self) -> list[Path]:
        listed = split(self.git.ask("worktree", "list", "--porcelain", "-z").out)
        return [Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree ")]

    def operation(self) -> str | None:
        """The merge, rebase or the like that the user is in the middle of."""
        # In a reftable, some of these are refs and no files.
        is_tabled = bool(self.tables())
        for marker, name in _OPERATIONS.items():
            if (self.git_dir / marker).exists() or (is_tabled and marker.isupper() and self.objects.id(marker)):
                return name
        return None

    def tables(self) -> list[Path]:
        """The folders that hold the refs, this checkout's own first, if git keeps them in a reftable."""
        return [folder for folder in (self.git_dir / "reftable", self.common_dir / "reftable") if folder.is_dir()]

    def user(self) -> str:
        identities = [self.git.ask("var", name) for name in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT")]
        if any(identity.code for identity in identities):
            raise InputError(
                "no-identity",
                "git has no identity to commit with",
                hint='Set one: git config user.name "Your Name" && git config user.email you@example.com',
            )
        return one_line(identities[0].out.partition(" <")[0])

    def is_ignored(self, path: str) -> bool:
        return self.git.try_run("check-ignore", "-z", "--stdin", stdin=f"./{path}\0", options=()).code != 1

    def paths(self, revision: str) -> list[str]:
        return split(self.git.ask("ls-tree", "-r", "-z", "--name-only", revision).out)

    def changes(self, old: str, new: str) -> "list[Change]":
        """Between two commits or trees."""
        return self.objects.changes(self.tree_of(old), self.tree_of(new))

    def tree_of(self, revision: str) -> str:
        if tree := self.objects.id(f"{revision}^{{tree}}"):
            return tree
        raise GitError("cat-file", GitResult(1, "", f"this clone does not have {revision}"))

    def scratch_commit(self, tree: str, *parents: str) -> str:
        """One to work with, which no branch will have."""
        above = (word for parent in parents for word in ("-p", parent))
        return self.git.run("commit-tree", "--no-gpg-sign", *above, "-m", "scratch", self.tree_of(tree))

    def merge_base(self, commit: str, *others: str) -> str:
        """The latest commit that it shares with any of the others; empty if there is none."""
        return self.git.ask("merge-base", commit, *others).out.strip() if others else ""

    def independent(self, *commits: str) -> list[str]:
        """Those that none of the others builds on."""
        return self.git.ask("merge-base", "--independent", *commits).out.split() if commits else []

    def is_ancestor(self, commit: str, of: str) -> bool:
        return commit == of or not self.git.ask("merge-base", "--is-ancestor", commit, of).code

    def paths_changed(self, tip: str, *bases: str, without_trailer: str) -> list[str]:
        """What has changed since `bases`, leaving out the commits that have a trailer."""
        others = ("--invert-grep", f"--grep=^{without_trailer}: ", "--ignore-missing")
        commits = self.git.run("rev-list", *others, tip, "--not", *bases, "--")
        return split(
            self.git.run("diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-commit-id", stdin=f"{commits}\n")
        )

    def trailers(self, keys: tuple[str, ...], tip: str, base: str) -> list[list[str]]:
        """For each commit since `base`, oldest first: its id, then the value of each trailer."""
        fields = "%x00".join(["%H", *(f"%(trailers:key={key},valueonly,separator=%x2C)" for key in keys)])
        # A rebase can leave `base` out of a clone. The search then just goes further back.
        listed = ("rev-list", "--reverse", "--ignore-missing", f"--format={fields}")
        found = self.git.ask(*listed, tip, f"^{base}", "--")
        return [line.split("\0") for line in found.out.split("\n") if "\0" in line]
