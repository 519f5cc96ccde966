"""Moves a branch to a commit that was prepared out of sight. This is the only step that changes what is true.

The checkout follows if it has that branch out. Git's own `index.lock` does not say whose it is, so we make that file
ourselves and let git work on a copy of the index. That is done only under the landing lock, which shows that no live
phasegate has the index.
"""

import shlex
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from orchestrator.errors import Paused
from orchestrator.journal.evidence import Change
from orchestrator.process.launcher import Launcher
from orchestrator.repo import refs
from orchestrator.repo.checkout_files import fingerprint, half_written, in_the_way, update
from orchestrator.repo.folders import LANDING
from orchestrator.repo.git import Git, GitResult
from orchestrator.repo.refs import clear_stale_locks, may_lock
from orchestrator.repo.repository import HEADS, Repository
from orchestrator.text import listing

PUBLISHING = "phasegate.lock"

_OURS = b"phasegate is updating this checkout. If it was killed, run it again.\n"
_COPY = "phasegate-index-"
_PATIENCE_SECONDS = 5


class InTheWay(Paused):
    def __init__(self, paths: list[str], handed: Collection[str]) -> None:
        remedy = "Commit or move it"
        if all(path in handed for path in paths):
            remedy = "The staged version differs from the saved one. Commit it, or replace it with `git add`"
        super().__init__(
            "in-the-way",
            f"landing would overwrite your uncommitted work in {listing(paths)}",
            hint=f"{remedy}, then run the same command again. Finished work is kept.",
        )
        self.paths = paths


class _Landing(msgspec.Struct):
    branch: str
    old: str
    new: str
    handed: dict[str, str]
    """The fingerprints of the uncommitted files that went into the commit."""
    only_if_head: int = 0
    """For taking back a switch: when HEAD was last written. Once that has changed, the switch had got to its end."""


class Checkout:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        # Neither is in `.phasegate/`. Its deletion would leave the checkout behind its branch for good, and let a
        # second process take a live index lock for a stale one.
        self._note = repo.git_dir / LANDING
        self._lock = FileLock(repo.git_dir / PUBLISHING)

    def publish(self, branch: str, old: str, new: str, handed: Mapping[str, bytes] = {}) -> bool:
        """False if someone else has moved the branch from `old`."""
        landing = _Landing(branch, old, new, {path: fingerprint(data) for path, data in handed.items()})
        with self._lock:
            self._finish()
            if self._repo.tip(branch) != old:
                return False
            if not self.is_checked_out(branch):
                return self._move(landing)
            with held_index(self._repo) as git:
                changes = self._safe_changes(landing)
                self._write_note(landing)
                if has_moved := self._move(landing):
                    update(self._repo, git, changes)
            self._note.unlink(missing_ok=True)
            return has_moved

    def switch(self, branch: str, *, launcher: Launcher | None = None) -> GitResult:
        """As `refs.switch`. Git changes the files first and HEAD last, so one that is cut off is taken back."""
        with self._lock:
            self._finish()
            if way_back := self._way_back_from(branch):
                self._write_note(way_back)
            result = refs.switch(self._repo, branch, launcher=launcher)
            was_killed = result.code < 0
            if not was_killed:
                self._note.unlink(missing_ok=True)
            self._finish()
            return result

    def _way_back_from(self, branch: str) -> _Landing | None:
        """None if no file would change, or if git is going to refuse."""
        repo = self._repo
        left, here, there = repo.branch(), repo.objects.id("HEAD"), repo.tip(branch)
        if not (left and here and there) or here == there or in_the_way(repo, here, repo.changes(here, there), {}):
            return None
        return _Landing(left, old=there, new=here, handed={}, only_if_head=self._head_written())

    def _head_written(self) -> int:
        tables = self._repo.tables()
        return (tables[0] / "tables.list" if tables else self._repo.git_dir / "HEAD").stat().st_ctime_ns

    def finish(self) -> None:
        """Clear the locks of a killed run, and complete a landing that it left between the branch and the files."""
        with self._lock:
            self._finish()

    def _finish(self) -> None:
        _release_index(self._repo)
        clear_stale_locks(self._repo)
        if not self._note.exists():
            return
        landing = self._noted()
        is_there = self._repo.branch() == landing.branch and landing.only_if_head in (0, self._head_written())
        if is_there and self._repo.is_ancestor(landing.new, self._tip(landing)):
            with held_index(self._repo) as git:
                update(self._repo, git, self._safe_changes(landing, was_cut_off=True))
        self._note.unlink()

    def _write_note(self, landing: _Landing) -> None:
        draft = self._note.with_suffix(".tmp")
        draft.write_bytes(msgspec.json.encode(landing))
        draft.replace(self._note)

    def _noted(self) -> _Landing:
        try:
            return msgspec.json.decode(self._note.read_bytes(), type=_Landing)
        except ValueError:
            message = "a landing was cut off, and its note is damaged, so your files may be behind the last commit"
            hint = f"Restore any that `git status` lists and you did not edit, then: rm {shlex.quote(str(self._note))}"
            raise Paused("bad-note", message, hint=hint) from None

    def _tip(self, landing: _Landing) -> str:
        return self._repo.tip(landing.branch) or landing.old

    def is_checked_out(self, branch: str) -> bool:
        """Whether this checkout must follow the branch. Pauses where moving it would harm the user's work."""
        folder = self._repo.checkout_of(branch)
        if folder not in (None, self._repo.root):
            raise Paused(
                "checked-out-elsewhere",
                f"branch {branch} is checked out in your worktree {folder}",
                hint="Run the same command there, or switch that worktree to another branch.",
            )
        operation = self._repo.operation()
        if operation and (folder or not self._repo.branch()):
            message = f"a {operation} is in progress in your checkout"
            raise Paused("operation-in-progress", message, hint="Finish or abort it, then run the same command again.")
        return folder is not None

    def _safe_changes(self, landing: _Landing, *, was_cut_off: bool = False) -> list[Change]:
        changes = self._repo.changes(landing.old, landing.new)
        if was_cut_off:
            # The user may have committed since. Those files are as they want them.
            since = {change.path for change in self._repo.changes(landing.new, self._tip(landing))}
            changes = [change for change in changes if change.path not in since]
        handed = landing.handed | (half_written(self._repo, changes) if was_cut_off else {})
        if paths := in_the_way(self._repo, landing.old, changes, handed):
            raise InTheWay(paths, landing.handed)
        return changes

    def _move(self, landing: _Landing) -> bool:
        try:
            refs.set_ref(self._repo, HEADS + landing.branch, landing.new, landing.old)
        except Paused:
            if self._repo.tip(landing.branch) == landing.old:
                raise
            return False
        return True


@contextmanager
def held_index(repo: Repository) -> Iterator[Git]:
    """A git whose changes to the index take effect together, if the block ends well."""
    index = repo.git_dir / "index"
    _lock(repo)
    try:
        # A new folder each time, since the git of a killed run may still be writing to the last one.
        copy = Path(tempfile.mkdtemp(prefix=_COPY, dir=repo.git_dir), "index")
        if index.exists():
            # Git compares the index's time with the files', to find those that changed in the same instant.
            shutil.copy2(index, copy)
        yield Git(repo.root, index=copy, config=repo.git.config)
        copy.replace(index)
    finally:
        _release_index(repo)


def _release_index(repo: Repository) -> None:
    """Another program's lock stays."""
    lock = repo.git_dir / "index.lock"
    with suppress(FileNotFoundError):
        if lock.read_bytes() == _OURS:
            for folder in repo.git_dir.glob(f"{_COPY}*"):
                shutil.rmtree(folder, ignore_errors=True)
            lock.unlink()


def _lock(repo: Repository) -> None:
    lock = repo.git_dir / "index.lock"
    # An editor's background `git status` holds the index for a moment.
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if not lock.exists():
            # Until our words are in it, only the note shows whose it is.
            with may_lock(repo, lock) as note, suppress(FileExistsError), lock.open("xb", buffering=0) as file:
                file.write(_OURS)
                note.unlink()
                return
        time.sleep(0.05)
    hint = "If no git command is running, delete that file. Then run the same command again."
    raise Paused("index-locked", f"another git command holds {lock}", hint=hint)
