"""A commit's patch, file by file, cut to a size that a page can hold."""

import re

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


class Diff(Struct, frozen=True):
    files: list[FileDiff]
    added: int
    removed: int
    is_cut: bool


def read_diff(patch: str, most_lines: int) -> Diff:
    files, room, is_cut = [], most_lines, False
    for section in re.split(r"(?m)^diff --git ", patch)[1:]:
        head, hunk, body = section.rstrip("\n").partition("\n@@")
        lines = (hunk[1:] + body).split("\n") if hunk else []
        shown = [(_KINDS.get(line[:1], ""), _shortened(line)) for line in lines[:room]]
        is_cut |= [text for _, text in shown] != lines
        room -= len(shown)
        added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
        files.append(FileDiff(*_heading(head), added, removed, shown))
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return Diff(files[:_MOST_FILES], added, removed, is_cut or len(files) > _MOST_FILES)


def _heading(head: str) -> tuple[str, list[str]]:
    names, *facts = head.split("\n")
    # Short of a rename, the line has the same name twice.
    path, notes = names[len(names) // 2 + 1 :].replace("b/", "", 1), []
    for fact in facts:
        if fact.startswith("rename to "):
            path = fact.removeprefix("rename to ")
        elif found := re.match(r"new file|deleted|Binary|rename from .*|new mode .*", fact):
            notes.append(found[0].replace("Binary", "binary").replace("rename", "renamed", 1))
    return path, notes


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"
