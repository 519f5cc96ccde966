"""A worktree's own `.git`. It borrows the user's objects, and has copies of their settings, hooks and refs.

A linked worktree would share all of those, and whatever runs in it could change them. From here, only objects go back.
"""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.repo.git import Setting
from orchestrator.repo.repository import Repository
from orchestrator.repo.worktrees.sources import litter_patterns, remove

# The last two hold what the filters of git-crypt and transcrypt need.
_COPIED = ("info/attributes", "info/grafts", "shallow", "git-crypt", "crypt")
_KEPT = {
    ".": ("index", "HEAD", "config", "refs", "info", "objects"),
    "refs": (),
    "info": ("exclude",),
    "objects": ("info",),
    "objects/info": ("alternates",),
}
"""What each folder keeps from one lease to the next. Making these afresh would take a twentieth of a task's time."""

_REFS = ("refs/heads", "refs/tags", "refs/remotes", "refs/notes", "refs/replace")
_NOT_COPIED = re.compile(r"include(if)?\..*|core\.(worktree|hookspath)|extensions\.(?!objectformat|partialclone).*")
_FIXED = {
    "core.repositoryformatversion": "1",
    "core.bare": "false",
    # Checks have to see the whole tree.
    "core.sparsecheckout": "false",
    # These keep files or processes in the folder, which is emptied for each lease.
    "core.splitindex": "false",
    "core.fsmonitor": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_OBJECT = re.compile(r"[0-9a-f]{38,}|pack-[0-9a-f]+\.(pack|promisor|idx)")


class GitFolder:
    def __init__(self, repo: Repository, worktree: Path) -> None:
        self.path = worktree / ".git"
        self._repo = repo
        self._alternates = self.path / "objects/info/alternates"
        self._start = "HEAD"
        self._has_refs = False
        self._listed = ""

    def is_there(self) -> bool:
        """False if it was deleted, or if another repository has taken its place."""
        return not self.path.is_symlink() and self._alternates.is_file() and (self.path / "HEAD").is_file()

    def renew(self, head: str) -> None:
        """Forget all that was done here. The index stays, since it spares git from reading every file."""
        if not self.is_there():
            remove(self.path)
            # The user's settings may hold a password.
            self.path.mkdir(mode=0o700)
        for folder, kept in _KEPT.items():
            if (path := self.path / folder).is_symlink() or not path.is_dir():
                remove(path)
                path.mkdir()
            for each in path.iterdir():
                if each.name not in kept:
                    remove(each)
        self._start = head
        self.set_head(head)
        _put(self._alternates, os.fsencode(self._repo.common_dir / "objects") + b"\n")
        self._has_refs = False
        self.put_back_settings()

    def set_head(self, commit: str) -> None:
        _put(self.path / "HEAD", f"{commit}\n".encode())

    def put_back_settings(self) -> None:
        """Our own git has to act as the user's would, whatever a command has told it since."""
        # No command is running, so a lock is that of a git that was ended.
        for path in self.path.glob("*.lock"):
            remove(path)
        _put(self.path / "config", os.fsencode("".join(_spelled(key, value) for key, value in self._settings())))
        for name in _COPIED:
            _copy(self._repo.common_dir / name, self.path / name)
        own = self._repo.common_dir / "info/exclude"
        litter = "".join(f"{pattern}\n" for pattern in litter_patterns(self._repo, self._start))
        (self.path / "info").mkdir(exist_ok=True)
        _put(self.path / "info/exclude", litter.encode() + (own.read_bytes() if own.is_file() else b""))

    def _settings(self) -> Iterator[Setting]:
        """As the checkout has them. An `include` would not do: `includeIf` asks where the git folder is."""
        config, is_conditional = self._repo.git.config.entries(), False
        for scope, (key, value) in config:
            # Up to their first condition, git reads the same from the machine's and the user's own files.
            is_conditional |= key.startswith("includeif.")
            if key == "core.hookspath":
                yield key, str(self.path / "hooks")
            elif key == "lfs.storage" and value:
                yield key, str(self._repo.common_dir / value)
            elif _NOT_COPIED.fullmatch(key) or key in _FIXED or scope == "command":
                continue
            elif is_conditional or scope in ("local", "worktree"):
                yield key, value
        yield from _FIXED.items()

    @contextmanager
    def listing_refs(self) -> Iterator[None]:
        """Git lists them for `add_hooks_and_refs` while the block runs."""
        with self._repo.git.open("for-each-ref", "--format=%(objectname) %(refname) %(symref)", *_REFS) as git:
            yield
            self._listed = os.fsdecode(git.communicate()[0])

    def add_hooks_and_refs(self) -> None:
        """The user's hooks, branches and tags, which only other programs look for."""
        self._copy_hooks()
        if self._has_refs:
            return
        refs = [line.split(" ") for line in self._listed.split("\n")[:-1]]
        packed = "".join(f"{commit} {name}\n" for commit, name, target in refs if not target)
        (self.path / "packed-refs").write_bytes(os.fsencode(packed))
        for _, name, target in refs:
            if target:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (self.path / name).write_bytes(os.fsencode(f"ref: {target}\n"))
        self._has_refs = True

    def forward_hooks(self, names: Iterable[str], prefix: Callable[[], str]) -> None:
        """Have these run where the user keeps them, since a hook may look for files beside itself.

        A sandbox's `prefix` goes before each hook, and not before git, which may need the user's key to sign.
        `-c core.hooksPath` would be inherited by every git that a hook starts, in any repository.
        """
        self._copy_hooks()
        for name in names:
            if os.access(theirs := self._repo.hooks / name, os.X_OK):
                remove(own := self.path / "hooks" / name)
                own.write_bytes(os.fsencode(f'#!/bin/sh\nexec {prefix()} {shlex.quote(str(theirs))} "$@"\n'))
                own.chmod(0o755)

    def _copy_hooks(self) -> None:
        _copy(self._repo.hooks, self.path / "hooks")
        (self.path / "hooks").mkdir(exist_ok=True)

    def hand_over(self) -> None:
        """Move the objects that were made here to the user's store, where a commit or a ref can name them."""
        for store in ("lfs/objects", "objects"):
            folders = [folder for folder in (self.path / store).glob("*") if folder.name != "info"]
            files = [file for folder in folders for file in folder.rglob("*") if _OBJECT.fullmatch(file.name)]
            # Git takes a pack to be whole once its index is there.
            for file in sorted(files, key=lambda file: file.suffix == ".idx"):
                _store(file, self._repo.common_dir / file.relative_to(self.path))
            for folder in folders:
                remove(folder)


def _spelled(key: str, value: str | None) -> str:
    section, _, rest = key.partition(".")
    subsection, dot, name = rest.rpartition(".")
    header = f"{section} {_quoted(subsection)}" if dot else section
    return f"[{header}]\n\t{name}\n" if value is None else f"[{header}]\n\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _copy(source: Path, target: Path) -> None:
    """Links are followed, so that no write to the copy reaches the original."""
    if not (source.exists() or os.path.lexists(target)):
        return
    if source.is_file():
        target.parent.mkdir(exist_ok=True)
        _put(target, source.read_bytes())
    elif os.path.lexists(target):
        remove(target)
    if source.is_dir():
        # A link that leads nowhere is nothing to git either.
        with suppress(shutil.Error):
            shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.sample"))
        target.chmod(0o700)


def _put(file: Path, content: bytes) -> None:
    if file.is_symlink() or not file.is_file() or file.read_bytes() != content:
        remove(file)
        file.write_bytes(content)


def _store(file: Path, target: Path) -> None:
    """An object is named by its content, so one that is there already is the same."""
    if target.exists():
        return
    for folder in reversed([folder for folder in target.parents[:4] if not folder.exists()]):
        folder.mkdir(exist_ok=True)
        # A repository may be shared by a group.
        with suppress(OSError):
            shutil.copymode(folder.parent, folder)
    try:
        target.hardlink_to(file)
    except OSError:
        # Another file system. `git gc` clears a file of this name, if a kill leaves one.
        handle, name = tempfile.mkstemp(prefix="tmp_obj_", dir=target.parent)
        os.close(handle)
        try:
            shutil.copy(file, name)
            Path(name).replace(target)
        finally:
            Path(name).unlink(missing_ok=True)
