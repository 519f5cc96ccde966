"""A journal's files. Format 2 has a line for each record, and is what is written. Format 1 has a file for each.

An item that was started in format 1 keeps those files, and has its later records as lines.
"""

import os
import re
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from posixpath import basename, dirname
from typing import NamedTuple

import msgspec

from orchestrator.errors import InputError
from orchestrator.journal.evidence import Box
from orchestrator.journal.packing import Line, pack, unpack
from orchestrator.journal.records import AnyEvent, Opened, Record, Started
from orchestrator.text import require_size, sha256
from orchestrator.workflow.model import OUTCOMES

FORMAT = 2
FOLDER = "journal"

_LINES = ".jsonl"
_SHEETS = ".sheets.jsonl"
_MARKER = b'{ "format": %d }\n' % FORMAT
"""The reader of format 1 opens every `.json` file. This one stops it, where it would otherwise see no record."""

_UNSPELLED = {"//": "cspell:disable"}
"""On the first line of a file, for projects that check the spelling of all that they commit."""
_ABOUT_PLACE = re.compile(rb'"type"\s*:\s*"(?:started|rebased|abandoned|resumed)"')
_RECORD = msgspec.json.Decoder(Record)

ReadBlob = Callable[[str], bytes | None]


class _Header(msgspec.Struct):
    format: int


class _Blank(msgspec.Struct, omit_defaults=True):
    """What is kept of a review file for as long as its item is active."""

    boxes: tuple[Box, ...]
    sheet: str = ""


class Trace(NamedTuple):
    """What shows that a commit has a record, in whichever folder its item then is."""

    file: str
    text: str = ""
    """What the file has in it, if that it exists is not enough."""

    def is_in(self, data: bytes | None) -> bool:
        return data is not None and self.text.encode() in data


class Stored(NamedTuple):
    """A record's bytes, which need not make any sense."""

    line: int
    data: bytes


def new_record(event: AnyEvent, clock: int) -> Record:
    return Record(FORMAT, clock, os.urandom(5).hex(), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), event)


def file_name(uid: str, record: Record) -> str:
    """`uid` is the id of the item's first record."""
    return f"{record.clock:05}-{record.kind}-{record.id}.json" if record.format == 1 else uid + _LINES


def trace_of(uid: str, record: Record) -> Trace:
    if record.format == 1:
        return Trace(file_name(uid, record))
    return Trace(f"{uid}.json") if record.id == uid else Trace(uid + _LINES, f'"{record.id}"')


def holds_records(path: str) -> bool:
    """Whether it is a file of a journal, in which nothing may ever be changed or removed."""
    return basename(dirname(path)) == FOLDER and path.endswith((".json", _LINES)) and not path.endswith(_SHEETS)


def stored_in(name: str, data: bytes, *, without: frozenset[bytes] | set[bytes] = frozenset()) -> dict[str, Stored]:
    """By id, or by name for a file of its own. Lines that have no id are left out, as are those in `without`."""
    if not name.endswith(_LINES):
        return {name: Stored(1, data)}
    found = {}
    for each in (each for each in _lines(data) if each.data not in without):
        if isinstance(value := _value(each.data), dict):
            found[str(value.get("id"))] = each
    return found


def key_of(record: Record) -> str:
    """As `stored_in` gives it."""
    return file_name("", record) if record.format == 1 else record.id


def says_the_same(one: bytes, other: bytes) -> bool:
    """A formatter may lay a record out in any way."""
    return one == other or _value(one) == _value(other) is not None


def additions(
    records: Sequence[Record], new: int, read: Callable[[str], bytes | None], *, is_complete: bool
) -> dict[str, bytes | None]:
    """By name, the files that change when a journal gains the last `new` of `records`."""
    uid, lines, blanks = records[0].id, list[bytes](), []
    for index in range(len(records) - new, len(records)):
        line = pack(record := records[index], records[:index])
        if isinstance(opened := record.event, Opened):
            blank = msgspec.to_builtins(_Blank(opened.boxes, "" if opened.blob else opened.sheet))
            blanks.append(msgspec.json.encode(_UNSPELLED | blank))
            line["event"]["sheet"] = _name_of(blanks[-1])
            del line["event"]["boxes"]
        lines.append(msgspec.json.encode(line if lines or read(uid + _LINES) else _UNSPELLED | line))
    files: dict[str, bytes | None] = {}
    for name, added in ((uid + _LINES, lines), (uid + _SHEETS, blanks)):
        if added:
            files[name] = b"".join(line + b"\n" for line in [*filter(None, [(read(name) or b"").rstrip()]), *added])
    if lines and read(f"{uid}.json") is None:
        files[f"{uid}.json"] = _MARKER
    if is_complete and (blanks or read(uid + _SHEETS) is not None):
        files[uid + _SHEETS] = None
    return files


def is_unaltered(name: str, written: bytes, found: bytes) -> bool:
    if written == found or name.endswith(_SHEETS):
        return written == found or [*_lines(written)] == [*_lines(found)]
    ours, theirs = stored_in(name, written), stored_in(name, found)
    return ours.keys() == theirs.keys() and all(says_the_same(ours[key].data, theirs[key].data) for key in ours)


def read_journal(folder: str, files: Mapping[str, bytes], read_blob: ReadBlob = lambda blob: None) -> list[Record]:
    """Every record, given the files in a journal's folder by name."""
    own = (_read_file(folder, name, files) for name in files if name.endswith(".json"))
    records = {record.id: record for record in own if record}
    sheets = (each.data for name in files if name.endswith(_SHEETS) for each in _lines(files[name]))
    blanks = {_name_of(line): line for line in sheets}
    for place, line in _in_order(folder, files):
        with _reading(place):
            record = _require_sound(unpack(_with_sheet(line, blanks, read_blob), records, FORMAT))
            # A merge can leave a line twice.
            if records.setdefault(record.id, record) != record:
                raise ValueError("another record has its id, and says something else")
    return list(records.values())


def files_of_outline(names: Sequence[str]) -> list[str]:
    """Of those in a journal's folder, in order, the files that `read_outline` has to be given."""
    own = [name for name in names if name.endswith(".json")]
    markers = [name for name in own if "-" not in name]
    return list(dict.fromkeys([*own[:1], *markers, *(name for name in names if _has_lines(name))]))


def read_outline(folder: str, names: Sequence[str], files: Mapping[str, bytes]) -> tuple[list[Record], int]:
    """The records that say which item this is and where it belongs, in order, and how many the journal has in all."""
    lines = {each.data for name in filter(_has_lines, files) for each in _lines(files[name])}
    # Blank lines keep the others at their numbers.
    few = {
        name: b"\n".join(line if _ABOUT_PLACE.search(line) else b"" for line in data.split(b"\n"))
        for name, data in files.items()
        if _has_lines(name)
    }
    records = sorted(read_journal(folder, {**files, **few}), key=lambda record: (record.clock, record.id))
    if not records or not isinstance(records[0].event, Started):
        read_journal(folder, files)
        raise damaged(folder, "the record that started this item is missing")
    return records, len(lines) + sum("-" in name for name in names)


def damaged(place: str, problem: str) -> InputError:
    path = re.sub(r":\d+$", "", place)
    hint = f"Records never change. Find the commit that did it with `git log -- {path}`, and revert it."
    return InputError("bad-record", f"{place}: {problem}", hint=hint)


def _read_file(folder: str, name: str, files: Mapping[str, bytes]) -> Record | None:
    """None for the marker."""
    path, data = f"{folder}/{name}", files[name].removeprefix(BOM_UTF8)
    require_size(len(data), path, "record")
    with _reading(path):
        version = msgspec.json.decode(data, type=_Header).format
        if version > FORMAT:
            message = f"{path}: this record is in format {version}, and this phasegate reads up to {FORMAT}"
            raise InputError("newer-format", message, hint="Upgrade phasegate.")
        if version < FORMAT:
            return _require_sound(msgspec.structs.replace(_RECORD.decode(data), format=1))
    if (lines := name.removesuffix(".json") + _LINES) not in files:
        raise damaged(f"{folder}/{lines}", "this file of records is missing")
    return None


def _in_order(folder: str, files: Mapping[str, bytes]) -> list[tuple[str, Line]]:
    """Each line with its place. A merge leaves them in any order, and one can refer only to an earlier one."""
    found = []
    for name in filter(_has_lines, files):
        require_size(len(files[name]), f"{folder}/{name}", "record")
        for number, data in _lines(files[name]):
            with _reading(place := f"{folder}/{name}:{number}"):
                line = msgspec.json.decode(data, type=Line)
                found.append((msgspec.convert(line.get("clock"), int), place, line))
    return [(place, line) for _, place, line in sorted(found, key=lambda each: each[0])]


def _with_sheet(line: Line, blanks: Mapping[str, bytes], read_blob: ReadBlob) -> Line:
    if isinstance(event := line.get("event"), dict) and event.get("type") == "opened":
        blank = msgspec.json.decode(blanks.get(str(event.get("sheet")), b'{"boxes": []}'), type=_Blank)
        sheet = blank.sheet or (blank.boxes and (read_blob(str(event.get("blob"))) or b"").decode()) or ""
        event.update(sheet=sheet, boxes=msgspec.to_builtins(blank.boxes if sheet else ()))
    return line


@contextmanager
def _reading(place: str) -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise damaged(place, f"this record cannot be read ({error})") from None


def _require_sound(record: Record) -> Record:
    """What its readers rely on, and its types do not say."""
    datetime.fromisoformat(record.at)
    match record.event:
        case Started(workflow=workflow):
            for name, phase in workflow.phases.items():
                if phase.next.keys() != {*OUTCOMES[phase.do]} or not workflow.phases.keys() >= {*phase.next.values()}:
                    raise ValueError(f"its workflow does not say what follows phase {name!r}")
        case Opened(sheet=sheet, boxes=boxes) if sheet or boxes:
            lines = range(1, len(sheet.encode().splitlines()) + 1)
            if not any(box.kind == "verdict" for box in boxes) or any(box.line not in lines for box in boxes):
                raise ValueError("its boxes are not those of its sheet")
    return record


def _has_lines(name: str) -> bool:
    return name.endswith(_LINES) and not name.endswith(_SHEETS)


def _lines(data: bytes) -> Iterator[Stored]:
    numbered = enumerate(data.removeprefix(BOM_UTF8).split(b"\n"), 1)
    return (Stored(number, text) for number, line in numbered if (text := line.strip()))


def _name_of(blank: bytes) -> str:
    return sha256(blank)[:16]


def _value(data: bytes) -> object:
    try:
        return msgspec.json.decode(data.removeprefix(BOM_UTF8))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
