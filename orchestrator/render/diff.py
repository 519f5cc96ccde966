"""A patch, file by file, cut to a size that a page can hold."""

import os
import re
import sys
from collections.abc import Collection

from msgspec import Struct

_LONGEST_LINE = 400
_MOST_FILES = 100
_KINDS = {"+": "added", "-": "removed", "@": "hunk"}


class FileDiff(Struct):
    path: str
    notes: list[str]
    """What git says of the file as a whole, such as that it is new."""
    added: int
    removed: int
    lines: list[tuple[str, str]]
    """The kind and the text of each line that is shown."""
    source: str = ""
    """The path that it was renamed from."""
    is_flagged: bool = False


class Diff(Struct, frozen=True):
    files: list[FileDiff]
    added: int
    removed: int
    is_cut: bool


def read_diff(
    patch: str, most_lines: int | None = None, flagged: Collection[str] = (), most_files: int = _MOST_FILES
) -> Diff:
    """Flagged files come first, and are never cut. With no `most_lines`, nothing is."""
    files = [_file(section, flagged) for section in re.split(r"(?m)^diff --git ", patch)[1:]]
    files.sort(key=lambda file: not file.is_flagged)
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    room, is_cut = most_lines or 0, False
    for file in files:
        if most_lines is not None and not file.is_flagged:
            shown = [(kind, _shortened(line)) for kind, line in file.lines[:room]]
            is_cut |= shown != file.lines
            file.lines, room = shown, room - len(shown)
    most = sys.maxsize if most_lines is None else most_files + sum(file.is_flagged for file in files)
    return Diff(files[:most], added, removed, is_cut or len(files) > most)


def _file(section: str, flagged: Collection[str]) -> FileDiff:
    head, hunk, body = section.rstrip("\n").partition("\n@@")
    lines = (hunk[1:] + body).split("\n") if hunk else []
    names, *facts = head.split("\n")
    # Short of a rename, the line has the same name twice.
    path, source, notes = names[len(names) // 2 + 1 :].replace("b/", "", 1), "", []
    for fact in facts:
        if fact.startswith("rename to "):
            path = fact.removeprefix("rename to ")
        elif fact.startswith("rename from "):
            source = _unquoted(fact.removeprefix("rename from "))
            notes.append(f"renamed from {source}")
        elif found := re.match(r"new file|deleted|Binary|new mode .*", fact):
            notes.append(found[0].lower())
    path, (added, removed) = _unquoted(path), (sum(line.startswith(sign) for line in lines) for sign in "+-")
    kinds = [(_KINDS.get(line[:1], ""), line) for line in lines]
    return FileDiff(path, notes, added, removed, kinds, source, path in flagged or bool(source and source in flagged))


def _unquoted(path: str) -> str:
    """Git writes an unusual name as a C string."""
    if len(path) < 2 or path[0] != '"' or path[-1] != '"':
        return path
    return os.fsdecode(os.fsencode(path[1:-1]).decode("unicode_escape").encode("latin-1"))


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"
