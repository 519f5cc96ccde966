"""Records as files: one JSON file each, named so that branches merge without conflict."""

import os
import time
from datetime import datetime
from posixpath import basename, dirname

import msgspec

from orchestrator.errors import InputError
from orchestrator.journal.records import AnyEvent, Opened, Record, Started
from orchestrator.text import require_size
from orchestrator.workflow.model import OUTCOMES

FORMAT = 1
FOLDER = "journal"

_RECORD = msgspec.json.Decoder(Record)


class _Header(msgspec.Struct):
    format: int


def new_record(event: AnyEvent, clock: int) -> Record:
    return Record(FORMAT, clock, os.urandom(5).hex(), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), event)


def file_name(record: Record) -> str:
    return f"{record.clock:05}-{record.kind}-{record.id}.json"


def file_path(folder: str, record: Record) -> str:
    """`folder` is the item's."""
    return f"{folder}/{FOLDER}/{file_name(record)}"


def is_record(path: str) -> bool:
    return path.endswith(".json") and basename(dirname(path)) == FOLDER


def encode(record: Record) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=2) + b"\n"


def decode(data: bytes, path: str) -> Record:
    require_size(len(data), path, "record")
    try:
        version = msgspec.json.decode(data, type=_Header).format
        if version > FORMAT:
            raise InputError(
                "newer-format",
                f"{path}: this record is in format {version}, and this phasegate reads up to {FORMAT}",
                hint="Upgrade phasegate.",
            )
        return _require_sound(_RECORD.decode(data))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise damaged(path, f"this record cannot be read ({error})") from None


def _require_sound(record: Record) -> Record:
    """What its readers rely on, and its types do not say."""
    datetime.fromisoformat(record.at)
    match record.event:
        case Started(workflow=workflow):
            for name, phase in workflow.phases.items():
                if phase.next.keys() != {*OUTCOMES[phase.do]} or not workflow.phases.keys() >= {*phase.next.values()}:
                    raise ValueError(f"its workflow does not say what follows phase {name!r}")
        case Opened(sheet=sheet, boxes=boxes):
            lines = range(1, len(sheet.encode().splitlines()) + 1)
            if not any(box.kind == "verdict" for box in boxes) or any(box.line not in lines for box in boxes):
                raise ValueError("its boxes are not those of its sheet")
    return record


def holds(data: bytes, record: Record) -> bool:
    """Whether a file says what `record` does, however it is laid out."""
    try:
        return _RECORD.decode(data) == _RECORD.decode(encode(record))
    except msgspec.DecodeError:
        return False


def damaged(path: str, problem: str) -> InputError:
    hint = f"Records never change. Find the commit that did it with `git log -- {path}`, and revert it."
    return InputError("bad-record", f"{path}: {problem}", hint=hint)
