"""A worktree of ours, where an agent works, checks run and commits are made."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from orchestrator.errors import Paused
from orchestrator.journal.evidence import Change
from orchestrator.process.launcher import STOPPED, Launcher
from orchestrator.repo.git import Git, GitError, join, split
from orchestrator.repo.merging import NO_FOLDER_MOVES
from orchestrator.repo.repository import SUBMODULE, Repository
from orchestrator.repo.worktrees.builds import Builds
from orchestrator.repo.worktrees.dependencies import Dependencies
from orchestrator.repo.worktrees.git_folder import GitFolder
from orchestrator.repo.worktrees.provided import Provided
from orchestrator.repo.worktrees.setup import Setup, SetupFailed, submodule_paths
from orchestrator.repo.worktrees.sources import Sources
from orchestrator.text import one_line

_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
_FATAL = 128
_INDEX_WITHOUT_FLAGS = b"DIRC\0\0\0\2"
_GLOB = re.compile(r"[][*?\\ ]")
_HOOK_ROUNDS = 3
_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


class _Staged(NamedTuple):
    """While the index has the same bytes, git need not be asked for its tree."""

    index_file: bytes
    tree: str


class HookRefused(Paused):
    def __init__(self, subject: str, output: str, *, is_of_message: bool) -> None:
        where = "Hooks run in a worktree, with a detached HEAD; the branch is in $PHASEGATE_BRANCH."
        if is_of_message:
            remedy = "Set the subjects under `commits:` in phasegate.yaml, or correct the task's `Commit:` line"
        else:
            remedy = "Satisfy the hook"
        message = f"a git hook refused the {'message' if is_of_message else 'commit'} {subject!r}:\n{output}"
        super().__init__("hook-refused", message, hint=f"{remedy}, then run again. Finished work is kept. {where}")
        self.output, self.is_of_message = output, is_of_message


class Worktree:
    def __init__(
        self,
        repo: Repository,
        launcher: Launcher,
        folder: Path,
        sources: Sources,
        provided: Provided,
        setup_for: Callable[[str], Setup | None],
    ) -> None:
        self.folder = folder
        self.repo = repo
        self._launcher = launcher
        self._git_folder = GitFolder(repo, folder)
        # Named outright: if `.git` went missing here, git would otherwise look in the folders above.
        self._git = Git(folder, git_dir=self._git_folder.path, config=repo.git.config)
        self._start = ""
        self._dependencies = Dependencies(self._git, folder, sources, provided, self._take_back)
        self._builds = Builds(self._git, folder)
        self._setup_for = setup_for
        self.setup_fault: SetupFailed | None = None
        """Why an inferred set-up was done without, when the worktree was last provided for."""
        self._known: _Staged | None = None

    def reset(self, commit: str, tree: str = "") -> None:
        """Make the folder `commit`, or `tree` staged on it. Even ignored files go, unless they were provided."""
        self._start = commit
        self._git_folder.renew(self.repo.objects.id(commit) or commit)
        # An agent's file that git takes to match the `tree` may differ in mode, line ends, or what a filter strips.
        for file in (self.folder / change.path for change in (self.repo.changes(commit, tree) if tree else ())):
            if file.parent.resolve() == file.parent and file.is_file():
                file.unlink()
        with self._git_folder.listing_refs():
            self._read_tree(tree or commit)
            self._builds.put_aside(self._dependencies.roots())
            self._clean("-x")
        # What a partial clone or LFS has just fetched need not be fetched again.
        self._git_folder.hand_over()

    def has_cloned_submodules(self) -> bool:
        """Their files name a place in the git folder, which no reset keeps."""
        return (self._git_folder.path / "modules").exists()

    def skips_files(self) -> bool:
        """Whether git has been told to leave some files alone, as by a sparse checkout. No reset undoes that."""
        if self._index().startswith(_INDEX_WITHOUT_FLAGS):
            return False
        return any(entry.startswith("S") for entry in split(self._git.run("ls-files", "-z", "-t")))

    def provide(self, *, afresh: bool = False) -> None:
        """Add what the staged tree needs in order to run, as it was first given. Call it before any command."""
        self._git_folder.add_hooks_and_refs()
        self._builds.put_aside(self._dependencies.roots())
        self._builds.prune()
        if not (setup := self._setup_for(self.tree())) or not setup.known_fault():
            try:
                self._dependencies.provide(setup, afresh=afresh)
            except SetupFailed:
                if not (setup and setup.known_fault()):
                    raise
        self.setup_fault = setup.known_fault() if setup else None
        if self.setup_fault:
            self._dependencies.provide(None, afresh=False)
        self._builds.bring_back()

    def apply(self, commit: str) -> list[str]:
        """Stage the change that `commit` made. Returns the paths that conflict, which keep their present content."""
        result = self._git.try_run("cherry-pick", "--no-commit", "--no-rerere-autoupdate", commit)
        if not result.code:
            return []
        conflicts = self._conflicts()
        if not conflicts:
            raise GitError("cherry-pick", result)
        self.unstage("HEAD", conflicts)
        self._git.run("checkout-index", "--all", "--force")
        self._clean()
        return conflicts

    def merge(self, commit: str) -> list[str]:
        """Stage a merge of `commit`, for `commit()` to conclude. Returns the paths that conflict."""
        merge = ("-c", "merge.conflictStyle=diff3", "merge", "--no-ff", "--no-commit", "--no-rerere-autoupdate")
        result = self._git.try_run(*NO_FOLDER_MOVES, *merge, commit)
        conflicts = self._conflicts()
        if result.code and not conflicts:
            raise GitError("merge", result)
        return conflicts

    def merge_as(self, commit: str, tree: str) -> None:
        """Stage a merge of `commit` whose result is `tree`."""
        self._git.run("merge", "--no-ff", "--no-commit", "--strategy=ours", commit)
        self._git.run("read-tree", "--reset", "-u", tree)

    def stage(self, paths: Collection[str]) -> None:
        """As they are now: changed, gone, or with a conflict's markers."""
        self._git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=join(paths))

    def copy_commit(self, commit: str, final: str, paths: Collection[str]) -> None:
        """Commit its change again, in its author's name, with `paths` as the tree `final` has them.

        Where it conflicts, it has its own way. One that is left with nothing to change is dropped.
        """
        head, pick = self.head(), ("cherry-pick", "--no-commit", "--no-rerere-autoupdate", "--strategy-option=theirs")
        result = self._git.try_run(*NO_FOLDER_MOVES, *pick, commit)
        if result.code and not self._conflicts():
            raise GitError("cherry-pick", result)
        self.unstage(commit, self._conflicts())
        self.unstage(final, paths)
        if self.staged(head):
            self._git.run(
                "commit", "--quiet", "--cleanup=verbatim", "--allow-empty-message", f"--reuse-message={commit}"
            )
            self._git_folder.hand_over()
        self.restore(self.head(), self.head())

    def revert(self, commit: str, paths: Collection[str]) -> list[str]:
        """Stage the reverse of what `commit` did to these paths. Returns those that conflict."""
        head = self.head()
        self._git.run("read-tree", commit)
        self.unstage(f"{commit}^", paths)
        reverse = self.repo.scratch_commit(self.tree(), commit)
        self._read_tree(head)
        return self.apply(reverse)

    def stage_all(self, base: str) -> str:
        """Stage all that is neither ignored nor provided, committed or not. Returns the tree."""
        while True:
            # A nested repository that has no commit cannot be added.
            result = self._git.try_run("add", "--all", "--ignore-errors")
            if result.code == _FATAL or result.code < 0:
                raise GitError("add", result)
            if result.code:
                # It also passes over the files that it cannot store. This fails if that was the reason.
                self._git.run("hash-object", "-w", "--stdin", stdin=os.urandom(8).hex())
            changes = self.staged(base)
            if provided := {c.path for c in changes if not c.old and self._dependencies.has(c.path)}:
                self._git.run("update-index", "--force-remove", "-z", "--stdin", stdin=join(provided))
            links = [c.path for c in changes if c.new_mode == SUBMODULE != c.old_mode and c.path not in provided]
            if not (links or result.code) or not self._unnest(links):
                return self.tree()

    def _unnest(self, links: list[str]) -> bool:
        """Make plain folders of the nested repositories that are not submodules. False if there were none."""
        untracked = split(self._git.run("ls-files", "-z", "--others", "--exclude-standard"))
        nested = {*links, *(path[:-1] for path in untracked if path.endswith("/"))} - {*submodule_paths(self._git)}
        nested = {path for path in nested if not self._dependencies.has(path)}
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
        self._start = start
        self._take_back()
        head = self.head() or start
        self._git_folder.set_head(head)
        self._git_folder.hand_over()
        return start if head == start else self.repo.merge_base(start, head) or start

    def staged(self, base: str) -> list[Change]:
        return self.repo.changes(base, self.tree())

    def unstage(self, source: str, paths: Collection[str]) -> None:
        if paths:
            self._git.run("reset", "--quiet", source, *_FROM_STDIN, stdin=join(paths))

    def tree(self) -> str:
        """The id of what is staged."""
        if not self._known or self._known.index_file != self._index():
            tree = self._git.run("write-tree")
            self._git_folder.hand_over()
            self._known = _Staged(self._index(), tree)
        return self._known.tree

    def differs_from(self, tree: str) -> list[str]:
        """The tracked files whose content is no longer that of `tree`."""
        self._take_back()
        return split(self._git.run("diff", "--name-only", "-z", "--no-ext-diff", "--no-renames", tree, "--"))

    def restore(self, tree: str, parent: str) -> None:
        """Hold `tree` as a change staged on `parent`, whatever has been done to HEAD, the index or the files."""
        self._take_back()
        if self.head() != parent:
            self._git.run("update-ref", "--no-deref", "HEAD", parent)
        self._read_tree(tree)
        self._clean()

    def head(self) -> str:
        with suppress(OSError):
            if not (head := self._git_folder.path.joinpath("HEAD").read_bytes()).startswith(b"ref:"):
                return head.decode().strip()
        return self._git.try_run("rev-parse", "--quiet", "--verify", "HEAD").out.strip()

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

    def ready_to_commit(self, tree: str, parent: str) -> None:
        """As `restore`. But what checks have left lying about can only matter to a hook."""
        if self._has_commit_hooks() or self.head() != parent or self._known != _Staged(self._index(), tree):
            self.restore(tree, parent)

    def commit(self, message: str, branch: str) -> str:
        """HEAD stays detached: on `branch`, the commit would move it before the result had been looked at."""
        self._take_back()
        if self._has_commit_hooks():
            self.provide()
        sandbox = self._launcher.sandbox
        self._git_folder.forward_hooks(
            [*_COMMIT_HOOKS, "post-index-change", "reference-transaction"],
            lambda: sandbox.prefix("hook", self.folder) if sandbox else "",
        )
        try:
            self._commit_as_user(message, branch)
        finally:
            self._take_back()
        self._git_folder.hand_over()
        return self.head()

    def amend(self) -> str:
        """Make the last commit hold what is staged now. The hooks have had their say."""
        self._git.run("commit", "--quiet", "--amend", "--no-edit", "--cleanup=whitespace")
        self._git_folder.hand_over()
        return self.head()

    def _has_commit_hooks(self) -> bool:
        in_files = any(os.access(self.repo.hooks / name, os.X_OK) for name in _COMMIT_HOOKS)
        return in_files or bool(self.repo.git.config.hooks(_COMMIT_HOOKS))

    def _commit_as_user(self, message: str, branch: str) -> None:
        # Told where its folder is, git would pass that on, and a hook's `git init` elsewhere would act on this one.
        by_hand, env = Git(self.folder, config=self._git.config), {"PHASEGATE_BRANCH": branch}
        command = ("commit", "--quiet", "--cleanup=whitespace", "--file=-")
        # Git writes this once the hook that looks at the files has let the commit through.
        draft = self._git_folder.path / "COMMIT_EDITMSG"
        for _ in range(_HOOK_ROUNDS):
            draft.unlink(missing_ok=True)
            if not (result := by_hand.as_user(self._launcher, *command, stdin=message, env=env)).code:
                return
            # Git exits 1 for a hook's refusal, and dies for its own troubles, such as a signer that fails.
            if result.code != 1:
                raise Paused(
                    "commit-failed",
                    f"git could not make the commit: {one_line(result.err, 400)}",
                    hint="See that `git commit` works here, signing included, then run again. Finished work is kept.",
                )
            # A formatter's hook mends the files and fails, expecting to be run again.
            if not self._git.try_run("diff", "--quiet").code:
                break
            self._git.run("add", "--update")
        printed = (result.out + result.err).strip() or "(the hook printed nothing)"
        raise HookRefused(
            message.partition("\n")[0],
            self._launcher.explained("hook", self._launcher.secrets.excerpt(printed, self.folder)),
            is_of_message=draft.exists() and STOPPED not in result.err,
        )

    def _take_back(self) -> None:
        """Call it once another program has run here, before our git does."""
        if self._git_folder.is_there():
            self._git_folder.put_back_settings()
        else:
            self._git_folder.renew(self._start)
            self._git.run("read-tree", self._known.tree if self._known else self._start)

    def _read_tree(self, tree: str) -> None:
        self._git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        self._known = _Staged(self._index(), self.repo.tree_of(tree))

    def _index(self) -> bytes:
        with suppress(FileNotFoundError, NotADirectoryError):
            return self._git_folder.path.joinpath("index").read_bytes()
        return b""

    def _clean(self, *options: str) -> None:
        spared = ("--exclude=/" + _GLOB.sub(r"\\\g<0>", path) for path in self._dependencies.roots())
        self._git.run("clean", "-ffdq", *options, *spared)

    def _conflicts(self) -> list[str]:
        return sorted({entry.partition("\t")[2] for entry in split(self._git.run("ls-files", "-z", "-u"))})
