"""A worktree of ours, where an agent works, checks run and commits are made."""

from collections.abc import Collection, Mapping
from pathlib import Path

from orchestrator.errors import Paused
from orchestrator.journal.evidence import Change
from orchestrator.repo.git import Git, GitError, join, split
from orchestrator.repo.repository import Repository, parse_changes
from orchestrator.text import one_line

_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
_HOOK_ROUNDS = 3
_FATAL = 128


class HookRefused(Exception):
    def __init__(self, output: str) -> None:
        self.output = output


class Worktree:
    def __init__(self, repo: Repository, folder: Path, git_dir: Path) -> None:
        self.folder = folder
        self._repo = repo
        # Named outright: if `.git` went missing here, git would otherwise find the user's checkout above.
        self._git = Git(folder, git_dir=git_dir)
        self._head = f"worktrees/{git_dir.name}/HEAD"

    def reset(self, commit: str) -> None:
        """Make the folder exactly `commit`, with nothing left of what it held, not even ignored files."""
        self._git.run("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit)
        self._git.run("clean", "-ffdxq")

    def apply(self, commit: str) -> list[str]:
        """Stage the change that `commit` made. Returns the paths that conflict, which keep their present content."""
        result = self._git.try_run("cherry-pick", "--no-commit", "--no-rerere-autoupdate", commit)
        if not result.code:
            return []
        conflicts = sorted({entry.partition("\t")[2] for entry in split(self._git.run("ls-files", "-z", "-u"))})
        if not conflicts:
            raise GitError("cherry-pick", result)
        self.unstage("HEAD", conflicts)
        self._git.run("checkout-index", "--all", "--force")
        self._git.run("clean", "-ffdq")
        return conflicts

    def stage_all(self, base: str) -> list[Change]:
        """Stage everything that is not ignored, committed or not, and list how that differs from `base`."""
        # An empty repository nested here cannot be added, and is no reason to lose the rest.
        result = self._git.try_run("add", "--all", "--ignore-errors")
        if result.code == _FATAL:
            raise GitError("add", result)
        return self.staged(base)

    def staged(self, base: str) -> list[Change]:
        return parse_changes(self._git.run("diff-index", "--cached", "-z", "--no-renames", base))

    def unstage(self, source: str, paths: Collection[str]) -> None:
        if paths:
            self._git.run("reset", "--quiet", source, *_FROM_STDIN, stdin=join(paths))

    def tree(self) -> str:
        """The id of what is staged."""
        return self._git.run("write-tree")

    def differs_from(self, tree: str) -> list[str]:
        """The tracked files whose content is no longer that of `tree`."""
        return split(self._git.run("diff", "--name-only", "-z", "--no-ext-diff", "--no-renames", tree, "--"))

    def restore(self, tree: str, parent: str) -> None:
        """Hold `tree` as a change staged on `parent`, whatever has been done to HEAD, the index or the files."""
        if self.head() != parent:
            self._git.run("update-ref", "--no-deref", "HEAD", parent)
        self._git.run("read-tree", "--reset", "-u", tree)
        self._git.run("clean", "-ffdq")

    def head(self) -> str:
        return self._repo.objects.id(self._head) or ""

    def write(self, files: Mapping[str, bytes | None]) -> None:
        """Write and stage files, ignored or not. None removes one."""
        for path, content in files.items():
            file = self.folder / path
            if not file.parent.resolve().is_relative_to(self.folder):
                raise Paused("outside", f"{path} is behind a link that leaves the repository", hint="Remove the link.")
            file.unlink(missing_ok=True)
            if content is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
        self._git.run("update-index", "--add", "--remove", "-z", "--stdin", stdin=join(files))

    def move(self, source: str, target: str) -> None:
        (self.folder / target).parent.mkdir(parents=True, exist_ok=True)
        self._git.run("mv", "--", source, target)

    def commit(self, message: str) -> str:
        """Commit what is staged as the user would, with their hooks and their signature."""
        options = ["-c", "maintenance.auto=false"]
        if self._repo.hooks != self._repo.common_dir / "hooks":
            # A relative core.hooksPath would mean this worktree's copy, which is absent or an agent's to edit.
            options += ["-c", f"core.hooksPath={self._repo.hooks}"]
        for _ in range(_HOOK_ROUNDS):
            if not (output := self._try_commit(message, options)):
                return self.head()
            # A formatter's hook mends the files and fails, expecting to be run again.
            if not self._git.try_run("diff", "--quiet").code:
                break
            self._git.run("add", "--update")
        raise HookRefused(output)

    def amend(self) -> str:
        """Make the last commit hold what is staged now. The hooks have had their say."""
        self._git.run("commit", "--quiet", "--amend", "--no-edit", "--cleanup=whitespace")
        return self.head()

    def _try_commit(self, message: str, options: list[str]) -> str:
        result = self._git.try_run(
            "commit", "--quiet", "--cleanup=whitespace", "--file=-", stdin=message, options=options
        )
        # Git exits 1 for a hook's refusal, and dies for its own troubles, such as a signer that fails.
        if result.code not in (0, 1):
            raise Paused(
                "commit-failed",
                f"git could not make the commit: {one_line(result.err, 400)}",
                hint="See that `git commit` works here, signing included, then run again. Finished work is kept.",
            )
        return (result.out + result.err).strip() or "(the hook printed nothing)" if result.code else ""
