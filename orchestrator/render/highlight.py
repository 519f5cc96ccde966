"""A file's diff as HTML: numbered, highlighted, and with every character that cannot be seen marked."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from posixpath import basename, splitext
from typing import TYPE_CHECKING

from markupsafe import Markup

from orchestrator.render.diff import FileDiff
from orchestrator.text import pattern

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_UNSEEN = pattern(
    r"[\x00-\x08\x0b-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202f"
    r"\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0d\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]"
)
_COLOURS = {"Keyword": "k", "String": "s", "Number": "n", "Comment": "c", "Heading": "k", "Subheading": "k"}
_COLOURS |= dict.fromkeys(("Function", "Class", "Decorator", "Tag", "Builtin"), "f")

# Past either of these, a lexer takes longer than a reader will wait.
_MOST_LINES = 5000
_LONGEST_LINE = 1000


def revealed(text: str) -> Markup:
    return Markup(_marked(text))


def diff_lines(file: FileDiff) -> Markup:
    """One element for each line. `data-o` and `data-n` are its numbers in the old file and in the new."""
    is_plain = len(file.lines) > _MOST_LINES or any(len(text) > _LONGEST_LINE for _, text in file.lines)
    lexer = None if is_plain else _lexer(f"x{suffix}" if (suffix := splitext(file.path)[1]) else basename(file.path))
    starts = [index for index, (kind, _) in enumerate(file.lines) if kind == "hunk"]
    hunks = (file.lines[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False))
    return Markup("".join(row for hunk in hunks for row in _rows(hunk, lexer)))


def _rows(hunk: Sequence[tuple[str, str]], lexer: "Lexer | None") -> Iterator[str]:
    (_, head), *lines = hunk
    old, new = map(int, re.findall(r"[-+](\d+)", head)[:2])
    before, after = (
        _coloured([text[1:].removesuffix("\r") for _, text in lines if text[:1] in signs], lexer)
        for signs in (("-", " ", ""), ("+", " ", ""))
    )
    yield f'<span class="hunk">{_marked(head)}</span>'
    for kind, text in lines:
        if text.startswith("\\"):
            yield f'<span class="hunk">{_marked(text)}</span>'
            continue
        numbers = code = ""
        if kind != "added":
            numbers, code, old = f' data-o="{old}"', next(before, ""), old + 1
        if kind != "removed":
            numbers, code, new = f'{numbers} data-n="{new}"', next(after, ""), new + 1
        ending = '<i class="c">␍</i>' if text.endswith("\r") else ""
        yield f'<span class="{kind}"{numbers}>{_marked(text[:1])}{code}{ending}</span>'


def _coloured(lines: Sequence[str], lexer: "Lexer | None") -> Iterator[str]:
    text = "".join(f"{line}\n" for line in lines)
    tokens = [(kind, value) for _, kind, value in lexer.get_tokens_unprocessed(text)] if lexer else []
    # What a reviewer reads must be the code, whatever a lexer makes of it.
    if "".join(value for _, value in tokens) != text:
        return map(_marked, lines)
    pieces = []
    for kind, value in tokens:
        if colour := next((_COLOURS[name] for name in kind if name in _COLOURS), ""):
            pieces.append("\n".join(f'<i class="{colour}">{_marked(part)}</i>' for part in value.split("\n")))
        else:
            pieces.append(_marked(value))
    return iter("".join(pieces).split("\n"))


@cache
def _lexer(name: str) -> "Lexer | None":
    from pygments.lexers import find_lexer_class_for_filename

    found = find_lexer_class_for_filename(name)
    return found() if found else None


def _marked(text: str) -> str:
    return _UNSEEN.sub(_mark, escape(text, quote=False))


def _mark(found: re.Match[str]) -> str:
    # Python reads a byte that is not UTF-8 as one of these surrogates.
    if 0xDC80 <= (code := ord(found[0])) <= 0xDCFF:
        return f'<mark title="A byte that is not UTF-8">\\x{code - 0xDC00:02X}</mark>'
    return f'<mark title="A character that cannot be seen">U+{code:04X}</mark>'
