"""In a sandbox an agent cannot commit, so `phasegate note` leaves its note in a folder for the run to commit."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

MAILBOX = "PHASEGATE_MAILBOX"
_LARGEST = 1 << 16


class Letter(msgspec.Struct):
    kind: Literal["note", "decision", "question"]
    text: str
    role: Literal["implementer", "reviewer", "planner"]
    task: str


def mailbox_of(local: Path, item: str) -> Path:
    return local / f"{item}.mailbox"


def post(mailbox: Path, letter: dict[str, str]) -> None:
    (draft := mailbox / f"{time.time_ns()}.tmp").write_bytes(msgspec.json.encode(letter))
    draft.replace(draft.with_suffix(".json"))


def letters_in(mailbox: Path) -> Iterator[Letter]:
    """Each is removed once the next is asked for. An agent may have left anything here."""
    for file in sorted(mailbox.glob("*.json")):
        letter = None
        with suppress(OSError, ValueError):
            if file.is_file() and not file.is_symlink() and file.stat().st_size < _LARGEST:
                letter = msgspec.json.decode(file.read_bytes(), type=Letter)
        yield from filter(None, [letter])
        with suppress(OSError):
            file.unlink()
