"""The user's repository, and the questions that we ask of it."""

from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.journal.evidence import Change
from orchestrator.repo.git import Git, prepare_environment, split
from orchestrator.repo.objects import Objects
from orchestrator.text import one_line

HEADS = "refs/heads/"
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
        self.root, self.git_dir, self.common_dir, self.hooks = map(Path, found.out.splitlines())
        self.git = Git(self.root)
        self.objects = Objects(self.git)

    def branch(self) -> str | None:
        """The checked-out branch; None on a detached HEAD."""
        return self.git.ask("symbolic-ref", "-q", "HEAD").out.strip().removeprefix(HEADS) or None

    def tip(self, branch: str) -> str | None:
        return self.objects.id(HEADS + branch)

    def refs(self, *patterns: str) -> dict[str, str]:
        lines = self.git.ask("for-each-ref", "--format=%(objectname) %(refname)", *patterns).out.splitlines()
        return {ref: commit for commit, ref in (line.split(" ", 1) for line in lines)}

    def remote_head(self) -> str | None:
        found = self.git.ask("symbolic-ref", "-q", "refs/remotes/origin/HEAD").out.strip()
        return found.removeprefix("refs/remotes/origin/") or None

    def checkout_of(self, branch: str) -> Path | None:
        """The worktree that has `branch` checked out."""
        folder = self.git.run("for-each-ref", "--format=%(worktreepath)", HEADS + branch).strip("\n")
        return Path(folder).resolve() if folder else None

    def operation(self) -> str | None:
        """The merge, rebase or the like that the user is in the middle of."""
        return next((name for marker, name in _OPERATIONS.items() if (self.git_dir / marker).exists()), None)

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

    def changes(self, old: str, new: str) -> list[Change]:
        return parse_changes(self.git.run("diff-tree", "-r", "-z", "--no-renames", old, new))

    def merge_base(self, one: str, other: str) -> str:
        """Empty if they share no history."""
        return self.git.ask("merge-base", one, other).out.strip()

    def paths_changed(self, tip: str, base: str, *, without_trailer: str) -> list[str]:
        """What the commits since `base` have changed, leaving out those that have a trailer."""
        others = ("--invert-grep", f"--grep=^{without_trailer}: ", "--ignore-missing")
        commits = self.git.run("rev-list", *others, tip, f"^{base}", "--")
        return split(
            self.git.run("diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-commit-id", stdin=f"{commits}\n")
        )

    def trailers(self, keys: tuple[str, ...], tip: str, base: str) -> list[list[str]]:
        """For each commit since `base`, oldest first: its id, then the value of each trailer."""
        fields = "%x00".join(["%H", *(f"%(trailers:key={key},valueonly,separator=%x2C)" for key in keys)])
        # A rebase can leave `base` out of a clone. The search then just goes further back.
        found = self.git.ask("rev-list", "--reverse", "--ignore-missing", f"--format={fields}", tip, f"^{base}", "--")
        return [line.split("\0") for line in found.out.split("\n") if "\0" in line]


def parse_changes(raw: str) -> list[Change]:
    """Reads the raw `-z` output of git's diff commands."""
    fields = split(raw)
    changes = []
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new = (field if field.strip("0") else "" for field in summary[1:].split()[:4])
        changes.append(Change(path, old, new, old_mode, new_mode))
    return changes
