"""A worktree of ours, where an agent works, checks run and commits are made."""

import os
import re
import shutil
import stat
from collections.abc import Collection, Mapping
from pathlib import Path

from orchestrator.errors import Paused
from orchestrator.journal.evidence import Change
from orchestrator.repo.changes import parse_changes
from orchestrator.repo.git import Git, GitError, join, split
from orchestrator.repo.repository import SUBMODULE, Repository
from orchestrator.repo.supply.setup import Setup
from orchestrator.repo.supply.sources import Sources
from orchestrator.repo.supply.stock import Stock
from orchestrator.shell.environment import worktree_variables
from orchestrator.shell.output import excerpt
from orchestrator.text import one_line

_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
_HOOK_ROUNDS = 3
_FATAL = 128
_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_GLOB = re.compile(r"[][*?\\ ]")
_CHECKOUT = re.compile(r"^HEAD@\{(\d+)\} checkout: moving from \S+ to (\S+)$", re.MULTILINE)


class HookRefused(Exception):
    def __init__(self, output: str) -> None:
        self.output = output


class Worktree:
    def __init__(self, repo: Repository, folder: Path, git_dir: Path, sources: Sources, setup: Setup | None) -> None:
        self.folder = folder
        self._repo = repo
        # Named outright: if `.git` went missing here, git would otherwise look in the folders above.
        self._git = Git(folder, git_dir=git_dir)
        self._git_dir = git_dir
        self._head = f"worktrees/{git_dir.name}/HEAD"
        self._stock = Stock(self._git, folder, sources, setup)

    def reset(self, commit: str) -> None:
        """Make the folder `commit`. Nothing is left of what it held, not even ignored files, but what was provided."""
        self._git.run("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit)
        self._clean("-x")

    def provide(self, *, afresh: bool = False) -> None:
        """Add what the staged tree needs in order to run, as it was first given. Call it before any command."""
        self._stock.provide(afresh=afresh)

    def _clean(self, *options: str) -> None:
        spared = ("--exclude=/" + _GLOB.sub(r"\\\g<0>", path) for path in self._stock.roots())
        self._git.run("clean", "-ffdq", *options, *spared)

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
        self._clean()
        return conflicts

    def merge(self, commit: str) -> list[str]:
        """Stage a merge of `commit`, for `commit()` to conclude. Returns the paths that conflict."""
        # Archiving a folder's last plan looks like a move of that folder, which would take new plans with it.
        merge = ("-c", "merge.directoryRenames=false", "merge", "--no-ff", "--no-commit", "--no-rerere-autoupdate")
        result = self._git.try_run(*merge, commit)
        conflicts = sorted({entry.partition("\t")[2] for entry in split(self._git.run("ls-files", "-z", "-u"))})
        if result.code and not conflicts:
            raise GitError("merge", result)
        return conflicts

    def merge_as(self, commit: str, tree: str) -> None:
        """Stage a merge of `commit` whose result is `tree`."""
        self._git.run("merge", "--no-ff", "--no-commit", "--strategy=ours", commit)
        self._git.run("read-tree", "--reset", "-u", tree)

    def revert(self, commit: str, paths: Collection[str]) -> list[str]:
        """Stage the reverse of what `commit` did to these paths. Returns those that conflict."""
        head = self.head()
        self._git.run("read-tree", commit)
        self.unstage(f"{commit}^", paths)
        reverse = self._git.run("commit-tree", "--no-gpg-sign", "-p", commit, "-m", "revert", self.tree())
        self._git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", head)
        return self.apply(reverse)

    def stage_all(self, base: str) -> list[Change]:
        """Stage all that is neither ignored nor provided, committed or not, and list how that differs from `base`."""
        while True:
            # A nested repository that has no commit cannot be added.
            result = self._git.try_run("add", "--all", "--ignore-errors")
            if result.code == _FATAL:
                raise GitError("add", result)
            changes = self.staged(base)
            if provided := {change.path for change in changes if not change.old and self._stock.has(change.path)}:
                self._git.run("update-index", "--force-remove", "-z", "--stdin", stdin=join(provided))
                changes = [change for change in changes if change.path not in provided]
            links = [change.path for change in changes if change.new_mode == SUBMODULE != change.old_mode]
            if not (links or result.code) or not self._unnest(links):
                return changes

    def _unnest(self, links: list[str]) -> bool:
        """Make plain folders of the nested repositories that are not submodules. False if there were none."""
        untracked = split(self._git.run("ls-files", "-z", "--others", "--exclude-standard"))
        listed = self._git.try_run("config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
        submodules = {entry.partition("\n")[2] for entry in split(listed.out)}
        nested = {*links, *(path[:-1] for path in untracked if path.endswith("/"))} - submodules
        nested = {path for path in nested if not self._stock.has(path)}
        for path in nested:
            marker = self.folder / path / ".git"
            if marker.is_dir() and not marker.is_symlink():
                shutil.rmtree(marker)
            else:
                marker.unlink(missing_ok=True)
        self._git.run("update-index", "--force-remove", "-z", "--stdin", stdin=join(nested))
        return bool(nested)

    def detach(self, start: str) -> str:
        """Let go of any branch that was checked out here. Returns the part of `start` that HEAD still builds on."""
        head = self.head() or start
        if self._git_dir.joinpath("HEAD").read_bytes().startswith(b"ref:"):
            self._git.run("update-ref", "--no-deref", "HEAD", head)
        return start if head == start else self._repo.merge_base(start, head) or start

    def checked_out_since(self, seconds: int) -> set[str]:
        """The names that were given to `git checkout` or `git switch` here, since a Unix time."""
        log = self._git.try_run(
            "reflog", "show", "--no-show-signature", "--date=unix", "--format=%gd %gs", "HEAD", "--"
        ).out
        return {name for at, name in _CHECKOUT.findall(log) if int(at) >= seconds}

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
        self._git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        self._clean()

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

    def rewrite(self, path: str, content: bytes | None) -> None:
        """As `write`, for a file that is there and keeps its mode."""
        mode = (self.folder / path).lstat().st_mode
        self.write({path: content})
        if content is not None and stat.S_ISREG(mode) and mode & stat.S_IXUSR:
            (self.folder / path).chmod(mode)
            self._git.run("update-index", "--", path)

    def move(self, source: str, target: str) -> None:
        (self.folder / target).parent.mkdir(parents=True, exist_ok=True)
        self._git.run("mv", "--", source, target)

    def commit(self, message: str, branch: str, timeout: float) -> str:
        """Commit what is staged as the user would, with their hooks and their signature.

        HEAD stays detached: on `branch`, the commit would move it before the result had been looked at.
        """
        if any(os.access(self._repo.hooks / name, os.X_OK) for name in _COMMIT_HOOKS):
            self.provide()
        options = ["-c", "maintenance.auto=false"]
        if self._repo.hooks != self._repo.common_dir / "hooks":
            # A relative core.hooksPath would mean this worktree's copy, which is absent or an agent's to edit.
            options += ["-c", f"core.hooksPath={self._repo.hooks}"]
        for _ in range(_HOOK_ROUNDS):
            if not (output := self._try_commit(message, options, branch, timeout)):
                return self.head()
            # A formatter's hook mends the files and fails, expecting to be run again.
            if not self._git.try_run("diff", "--quiet").code:
                break
            self._git.run("add", "--update")
        raise HookRefused(excerpt(output, self.folder))

    def amend(self) -> str:
        """Make the last commit hold what is staged now. The hooks have had their say."""
        self._git.run("commit", "--quiet", "--amend", "--no-edit", "--cleanup=whitespace")
        return self.head()

    def _try_commit(self, message: str, options: list[str], branch: str, timeout: float) -> str:
        command = ("commit", "--quiet", "--cleanup=whitespace", "--file=-")
        env = {**worktree_variables(self.folder), "PHASEGATE_BRANCH": branch}
        result = self._git.try_run(*command, stdin=message, options=options, env=env, timeout=timeout)
        # Git exits 1 for a hook's refusal, and dies for its own troubles, such as a signer that fails.
        if result.code not in (0, 1):
            raise Paused(
                "commit-failed",
                f"git could not make the commit: {one_line(result.err, 400)}",
                hint="See that `git commit` works here, signing included, then run again. Finished work is kept.",
            )
        return (result.out + result.err).strip() or "(the hook printed nothing)" if result.code else ""
