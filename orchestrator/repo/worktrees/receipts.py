"""What an agent call came to, kept so that no kill or fault can make it be paid for twice.

The call is noted beside its worktree before it starts, and the agent's own shell adds the exit code. From those two,
whoever takes the worktree next can write the receipt that a killed run did not.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from orchestrator.process.launcher import Finished
from orchestrator.repo.disks import disk_fault
from orchestrator.repo.git import GitError
from orchestrator.repo.repository import Repository
from orchestrator.repo.worktrees.unlanded import KEPT, keep_changed, outside_tree
from orchestrator.repo.worktrees.worktree import Worktree

_NOTE, _STATUS = ".call", ".exit"
_SIGNALLED = 128
_BLANK = b" " * 8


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
    def __init__(self, repo: Repository, slot: Path) -> None:
        self.status = slot.with_suffix(_STATUS)
        self._note = slot.with_suffix(_NOTE)
        self._repo = repo

    def begin(self, worktree: Worktree, file: Path, question: str, named: tuple[str, ...]) -> Receipt:
        """`file` is where the receipt belongs, and `named` are the files that the agent is meant to change."""
        receipt = Receipt(question, os.urandom(5).hex(), round(time.time(), 2), worktree.tree(), worktree.head())
        outside = outside_tree(self._repo, worktree.folder, receipt.given, named)
        self._begun = _Begun(str(file), receipt, named, outside)
        file.unlink(missing_ok=True)
        # The code is written over this, and so finds room even if the agent fills the disk.
        self.status.write_bytes(_BLANK)
        # Unlike msgspec, json takes a name that is not UTF-8.
        self._note.write_text(json.dumps(msgspec.to_builtins(self._begun)))
        return receipt

    def receipt(self, worktree: Worktree, finished: Finished) -> Receipt:
        """Stages what the agent has left."""
        receipt = self._begun.receipt
        # An agent that went back to an older commit does not mean to undo all that has landed since.
        base = worktree.detach(receipt.base)
        tree = worktree.stage_all(base)
        outside = outside_tree(self._repo, worktree.folder, tree, self._begun.named)
        keep_changed(worktree.folder, self._begun.outside, outside, Path(self._begun.file).with_name(KEPT))
        return replace(receipt, base=base, tree=tree, finished=finished)

    def finish(self, finished: Finished) -> None:
        """For an agent whose end no shell of ours reported. If that cannot be written, the receipt still may be."""
        if _exit_code(self.status) is None:
            with suppress(OSError), self.status.open("r+") as file:
                file.write(f"{finished.exit_code}\n")

    def end(self) -> None:
        self._note.unlink(missing_ok=True)

    def rescue(self, worktree: Worktree | None) -> None:
        if not self._note.exists():
            return
        try:
            self._begun = begun = msgspec.convert(json.loads(self._note.read_bytes()), _Begun)
            if worktree and (code := _exit_code(self.status)) is not None:
                seconds = max(round(self.status.stat().st_mtime - begun.receipt.began, 2), 0)
                write_receipt(Path(begun.file), self.receipt(worktree, Finished(code, seconds)))
        except (ValueError, GitError) as error:
            # The work stays where it is until git can store it.
            if disk_fault(str(error)):
                raise
        self.end()


def drop_unless_finished(slot: Path) -> None:
    """Call it before an orphan is ended, since its shell may report that as an exit."""
    if (note := slot.with_suffix(_NOTE)).exists() and _exit_code(slot.with_suffix(_STATUS)) is None:
        note.unlink()


def _exit_code(status: Path) -> int | None:
    with suppress(FileNotFoundError, ValueError):
        code = int(status.read_bytes())
        return code if 0 <= code < _SIGNALLED else None
    return None
