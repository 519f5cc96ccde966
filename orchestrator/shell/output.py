"""Turns what a command printed into text that is fit to commit."""

import json
import os
import re
import tempfile
from functools import cache
from pathlib import Path
from urllib.parse import quote

from orchestrator.shell.private import SHORTEST, private
from orchestrator.text import printable

TAIL = 4000
_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)(?![\[$<{*\\])[^\s/\"'`]+@")
_CUT = re.compile(r"\.\.\.|…|\Z")


def read_end(path: Path, size: int) -> str:
    try:
        with path.open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            text = file.read(size).decode(errors="replace")
    except FileNotFoundError:
        return "(the file that held this output was deleted)"
    return _without_first_piece(text) if start else text


def tail(path: Path, folder: Path, size: int = TAIL) -> str:
    # Terminal codes can make up most of the bytes.
    return excerpt(read_end(path, size * 4 + 65536), folder, size)


def scrub(text: str, folder: Path) -> str:
    """Without secrets, local paths or terminal codes."""
    text = conceal(printable(re.sub(r"\r+\n?", "\n", text)), folder)
    return _without_folder(text, Path(tempfile.gettempdir()), "$TMPDIR")


def conceal(text: str, folder: Path) -> str:
    """Without secrets, or the paths of `folder`, the checkout, the cache and home."""
    for value, name in private().secrets().items():
        for form in {value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace")}:
            text = _without_secret(text, form, f"[{name}]")
    text = _URL_PASSWORD.sub(r"\1[password]@", text)
    names = {Path.home(): "~", Path(os.environ.get("XDG_CACHE_HOME", "")): "$XDG_CACHE_HOME"}
    names |= {private().checkout or folder: "$PHASEGATE_CHECKOUT", folder: "."}
    for path in sorted(names, key=lambda path: -len(path.parts)):
        text = _without_folder(text, path, names[path])
    return text


def excerpt(text: str, folder: Path, size: int = TAIL) -> str:
    """The last whole lines of `text`, scrubbed."""
    text = scrub(text, folder).rstrip().lstrip("\n")
    if len(text) <= size:
        return text
    cut = text[-size:]
    return "[...]\n" + (cut.partition("\n")[2] or cut)


def _without_first_piece(text: str) -> str:
    """A cut can fall inside a secret or a path, and what is left of one would not be recognised."""
    rests = (value[start:] for value in private().secrets() for start in range(1, len(value)))
    text = text.removeprefix(max(filter(text.startswith, rests), key=len, default=""))
    return re.sub(r"\A[\w.-]*/[\w./-]{0,200}(?=\s)", "", text)


def _without_secret(text: str, value: str, label: str) -> str:
    """Tools shorten long values, so a start of one that ends in dots goes too."""
    head, *pieces = text.replace(value, label).split(value[:SHORTEST])
    for piece in pieces:
        same = len(os.path.commonprefix([piece, value[SHORTEST:]]))  # noqa: RUF071
        head += label + piece[same:] if same and _CUT.match(piece, same) else value[:SHORTEST] + piece
    return head


def _without_folder(text: str, folder: Path, name: str) -> str:
    def named(found: re.Match[str]) -> str:
        return "" if name == "." and found[1] else name + found[1]

    for path in _spellings(folder):
        if path in text:
            text = re.sub(rf"(?<![\w.~}}-]){re.escape(path)}(?![\w-]|\.\w)(/?)", named, text)
    return text


@cache
def _spellings(folder: Path) -> set[str]:
    """Each line of a client's output is scrubbed, so the links are followed only once."""
    return {str(folder), str(folder.resolve())} if folder.is_absolute() and folder.name else set()
