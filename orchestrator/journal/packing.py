"""A record as one line of a journal has it. What is usual, or has been said by an earlier record, is left out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from orchestrator.journal.evidence import Change
from orchestrator.journal.records import Completed, Decided, Landed, Opened, Record

Line = dict[str, Any]

_PLAIN_FILE = "100644"
_USUAL: dict[str, Line] = {
    "result": {"exit_code": 0, "output": ""},
    "cases": {"skipped": 0},
    "attempt": {"exit_code": 0},
    "spend": {"role": "implementer", "usage": {}},
}


def pack(record: Record, earlier: Sequence[Record]) -> Line:
    line: Line = msgspec.json.decode(msgspec.json.encode(record))
    del line["format"]
    event = line["event"]
    code = event.get("code")
    for kind, part in _parts(line):
        for key in [key for key, usual in _USUAL[kind].items() if part[key] == usual]:
            del part[key]
        if kind == "result":
            code = part.pop("code") if part["code"] == code else part["code"]
    if files := _files_of(record):
        same = (other.id for other in earlier if _files_of(other) == files)
        event.get("subject", event)["files"] = next(same, None) or list(map(_row, files))
    for command, diff in _diffs_of_whole(event):
        sources = [other for other in earlier if _added([other], command)]
        if sources and diff.get("added") == _added(sources, command):
            del diff["added"]
            diff["added_in"] = [other.id for other in sources]
    return line


def unpack(line: Line, earlier: Mapping[str, Record], version: int) -> Record:
    """`earlier` is by id. Whatever is wrong with the line is a ValueError."""

    def record(name: str) -> Record:
        if name not in earlier:
            raise ValueError(f"it refers to record {name}, which is missing")
        return earlier[name]

    try:
        event = line["event"]
        code = event.get("code")
        for kind, part in _parts(line):
            part.update(_USUAL[kind] | part)
            if kind == "result":
                code = part.setdefault("code", code)
        if event["type"] in ("opened", "decided", "completed"):
            holder = event.get("subject", event)
            rows = holder.get("files", ())
            files = _files_of(record(rows)) if isinstance(rows, str) else list(map(_change, rows))
            holder["files"] = msgspec.to_builtins(files)
        for command, diff in _diffs_of_whole(event):
            diff.setdefault("added", _added(list(map(record, diff.get("added_in", ()))), command))
        return msgspec.convert({**line, "format": version}, Record)
    except (AttributeError, KeyError, TypeError):
        raise ValueError("it does not have the shape of one") from None


def _parts(line: Line) -> Iterator[tuple[str, Line]]:
    event = line["event"]
    yield from (("spend", spend) for spend in line.get("spent", ()))
    yield from (("attempt", attempt) for attempt in event.get("attempts", ()))
    # A fix task's checks are commands, and no results.
    for result in (*event.get("checks", ()), *event.get("falsified", ())) if event["type"] != "added" else ():
        yield "result", result
        if cases := result.get("cases"):
            yield "cases", cases


def _diffs_of_whole(event: Line) -> Iterator[tuple[str, Line]]:
    for result in event["checks"] if event["type"] == "checked" else ():
        if diff := (result.get("cases") or {}).get("diff"):
            yield result["command"], diff


def _added(records: Sequence[Record], command: str) -> list[str]:
    """The test cases that these records' tasks added to a check."""
    results = (result for each in records if isinstance(each.event, Landed) for result in each.event.checks)
    diffs = (result.cases.diff for result in results if result.command == command and result.cases)
    return sorted({case for diff in diffs if diff for case in diff.added})


def _files_of(record: Record) -> tuple[Change, ...]:
    event = record.event
    if isinstance(event, Opened | Decided):
        return event.subject.files
    return event.files if isinstance(event, Completed) else ()


def _row(change: Change) -> Sequence[str]:
    row = msgspec.structs.astuple(change)
    return row[:3] if change == _change(row[:3]) else row


def _change(row: Sequence[str]) -> Change:
    path, old, new, *modes = row
    return Change(path, old, new, *(modes or (old and _PLAIN_FILE, new and _PLAIN_FILE)))
