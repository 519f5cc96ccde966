"""What an agent call came to, kept so that no kill or fault can make it be paid for twice.

The call is noted beside its worktree before it starts, and the agent's own shell adds the exit code. From those two,
whoever takes the worktree next can write the receipt that a killed run did not.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from orchestrator.repo.disks import disk_fault
from orchestrator.repo.git import GitError
from orchestrator.repo.worktree import Worktree
from orchestrator.shell.process import Finished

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


def read_receipt(file: Path) -> Receipt | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=Receipt)
    return None


def write_receipt(file: Path, receipt: Receipt) -> None:
    # With its folder, the agent's output is gone too.
    with suppress(FileNotFoundError):
        file.write_bytes(msgspec.json.encode(receipt))


def completed(receipt: Receipt, worktree: Worktree, finished: Finished) -> Receipt:
    # An agent that went back to an older commit does not mean to undo all that has landed since.
    base = worktree.detach(receipt.base)
    return replace(receipt, base=base, tree=worktree.stage_all(base), finished=finished)


class CallUnderWay:
    def __init__(self, slot: Path) -> None:
        self.status = slot.with_suffix(".exit")
        self._note = slot.with_suffix(".call")

    def begin(self, file: Path, question: str, given: str, base: str) -> Receipt:
        """`file` is where the receipt belongs."""
        receipt = Receipt(question, os.urandom(5).hex(), round(time.time(), 2), given, base)
        file.unlink(missing_ok=True)
        # The code is written over this, and so finds room even if the agent fills the disk.
        self.status.write_bytes(_BLANK)
        self._note.write_bytes(msgspec.msgpack.encode((os.fsencode(file), receipt)))
        return receipt

    def finish(self, finished: Finished) -> None:
        """For an agent that had no shell of ours to report its end."""
        if self._exit_code() is None:
            with self.status.open("r+") as file:
                file.write(f"{finished.exit_code}\n")

    def end(self) -> None:
        self._note.unlink(missing_ok=True)

    def drop_unless_finished(self) -> None:
        """Call it before an orphan is ended, since its shell may report that as an exit."""
        if self._note.exists() and self._exit_code() is None:
            self.end()

    def rescue(self, worktree: Worktree | None) -> None:
        if not self._note.exists():
            return
        try:
            file, receipt = msgspec.msgpack.decode(self._note.read_bytes(), type=tuple[bytes, Receipt])
            if worktree and (code := self._exit_code()) is not None:
                seconds = max(round(self.status.stat().st_mtime - receipt.began, 2), 0)
                write_receipt(Path(os.fsdecode(file)), completed(receipt, worktree, Finished(code, seconds)))
        except (msgspec.DecodeError, GitError) as error:
            # The work stays where it is until git can store it.
            if disk_fault(str(error)):
                raise
        self.end()

    def _exit_code(self) -> int | None:
        with suppress(FileNotFoundError, ValueError):
            code = int(self.status.read_bytes())
            return code if 0 <= code < _SIGNALLED else None
        return None
