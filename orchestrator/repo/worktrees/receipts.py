"""What an agent call came to, kept so that no kill or fault can make it be paid for twice.

The call is noted beside its worktree before it starts, and the agent's own shell adds the exit code. From those two,
whoever takes the worktree next can write the receipt that a killed run did not.

Work that no commit can take is kept as a copy: a file that git ignores, or one inside a submodule.
"""

import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from posixpath import normpath

import msgspec
from msgspec.structs import replace

from orchestrator.process.launcher import Finished
from orchestrator.repo.disks import disk_fault
from orchestrator.repo.git import Git, GitError, split
from orchestrator.repo.repository import Repository
from orchestrator.repo.worktrees.setup import submodule_paths
from orchestrator.repo.worktrees.sources import FOLDER, Sign, remove, walk
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.text import write_over

_NOTE, _STATUS = ".call", ".exit"
_SIGNALLED = 128
_BLANK = b" " * 8

KEPT = "unlanded"
"""The folder of copies, beside an attempt's transcript."""


class Receipt(msgspec.Struct, frozen=True):
    question: str
    """A digest of who was asked what."""
    id: str
    began: float
    given: str
    """The tree that the agent was given."""
    base: str
    """The commit that its work builds on."""
    tree: str = ""
    """What it left."""
    finished: Finished | None = None


class _Begun(msgspec.Struct):
    file: str
    """Where the receipt belongs."""
    receipt: Receipt
    named: tuple[str, ...] = ()
    outside: dict[str, str] = {}


def read_receipt(file: Path) -> Receipt | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=Receipt)
    return None


def write_receipt(file: Path, receipt: Receipt) -> None:
    # With its folder, the agent's output is gone too.
    with suppress(FileNotFoundError):
        file.write_bytes(msgspec.json.encode(receipt))


class CallUnderWay:
    def __init__(self, slot: Path) -> None:
        self.status = slot.with_suffix(_STATUS)
        self._note = slot.with_suffix(_NOTE)

    def begin(self, worktree: Worktree, file: Path, question: str, named: tuple[str, ...]) -> Receipt:
        """`file` is where the receipt belongs, and `named` are the files that the agent is meant to change."""
        receipt = Receipt(question, os.urandom(5).hex(), round(time.time(), 2), worktree.tree(), worktree.head())
        outside = outside_tree(worktree.repo, worktree.folder, receipt.given, named)
        self._begun = _Begun(str(file), receipt, named, outside)
        file.unlink(missing_ok=True)
        file.with_suffix(_STATUS).unlink(missing_ok=True)
        # The code is written over this, and so finds room even if the agent fills the disk.
        write_over(self.status, _BLANK)
        # Unlike msgspec, json takes a name that is not UTF-8.
        self._note.write_text(json.dumps(msgspec.to_builtins(self._begun)))
        return receipt

    def receipt(self, worktree: Worktree, finished: Finished) -> Receipt:
        """Stages what the agent has left."""
        receipt = self._begun.receipt
        # An agent that went back to an older commit does not mean to undo all that has landed since.
        base = worktree.detach(receipt.base)
        tree = worktree.stage_all(base)
        outside = outside_tree(worktree.repo, worktree.folder, tree, self._begun.named)
        _keep_changed(worktree.folder, self._begun.outside, outside, Path(self._begun.file).with_name(KEPT))
        return replace(receipt, base=base, tree=tree, finished=finished)

    def finish(self, finished: Finished) -> None:
        """For an agent whose end no shell of ours reported. The cache may have turned read-only under it."""
        for file in self._statuses():
            if not self._ended():
                with suppress(OSError), file.open("r+" if file.exists() else "w") as stream:
                    stream.write(f"{finished.exit_code}\n")

    def end(self) -> None:
        self._note.unlink(missing_ok=True)

    def drop_unless_finished(self) -> None:
        """Call it before an orphan is ended, since its shell may report that as an exit."""
        if self._note.exists() and not (self._read_note() and self._ended()):
            self.end()

    def rescue(self, worktree: Worktree | None) -> None:
        if not self._note.exists():
            return
        try:
            if worktree and self._read_note() and (finished := self._ended()):
                write_receipt(Path(self._begun.file), self.receipt(worktree, finished))
        except GitError as error:
            # The work stays where it is until git can store it.
            if disk_fault(str(error)):
                raise
        self.end()

    def _read_note(self) -> bool:
        with suppress(ValueError):
            self._begun = msgspec.convert(json.loads(self._note.read_bytes()), _Begun)
            return True
        return False

    def _statuses(self) -> tuple[Path, Path]:
        return self.status, Path(self._begun.file).with_suffix(_STATUS)

    def _ended(self) -> Finished | None:
        for file in self._statuses():
            with suppress(FileNotFoundError, ValueError):
                if 0 <= (code := int(file.read_bytes())) < _SIGNALLED:
                    return Finished(code, max(round(file.stat().st_mtime - self._begun.receipt.began, 2), 0))
        return None


def outside_tree(repo: Repository, folder: Path, tree: str, named: Iterable[str]) -> dict[str, Sign]:
    """The files in `folder` that `tree` lacks, of those that are `named` or were changed in a submodule.

    Any other file that git ignores is taken for something that a build has left.
    """
    paths = {path for name in named for path in _matches(folder, normpath(name))}
    if (folder / ".gitmodules").is_file():
        paths.update(_in_submodules(folder))
    lacking = (path for path in paths if not repo.objects.id(f"{tree}:{path}"))
    return {path: sign for root in lacking for path, sign in walk(folder, root) if sign != FOLDER}


def kept_in(kept: Path) -> list[str]:
    return sorted(path.partition("/")[2] for path, sign in walk(kept.parent, kept.name) if sign != FOLDER)


def _keep_changed(folder: Path, before: Mapping[str, Sign], after: Mapping[str, Sign], kept: Path) -> None:
    remove(kept)
    for path in (path for path, sign in after.items() if before.get(path) != sign):
        (kept / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / path, kept / path, follow_symlinks=False)


def _matches(folder: Path, name: str) -> Iterator[str]:
    is_pattern = "*" in name and "**" not in name
    for file in folder.glob(name) if is_pattern else [folder / name]:
        path = file.relative_to(folder)
        if path.parts and not {".git", ".."} & set(path.parts) and file.parent.resolve() == file.parent:
            yield str(path)


def _in_submodules(folder: Path) -> Iterator[str]:
    for path in (each for named in submodule_paths(Git(folder)) for each in _matches(folder, named)):
        if (folder / path / ".git").exists():
            changed = Git(folder / path).ask("ls-files", "-z", "--modified", "--others", "--exclude-standard")
            yield from (f"{path}/{name}" for name in [*split(changed.out), *_in_submodules(folder / path)])
