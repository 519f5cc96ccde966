"""A Markdown document as sections of blocks, parsed as GitHub would and compared by what they say."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from textwrap import dedent
from typing import Any

import pyromark
from msgspec import Struct

from orchestrator.text import printable

_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])[ \t]*(?:\\?\[( ?[xX] ?| ?)\\?\](?!\())?[ \t]*")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_OVERLONG_ENTITY = re.compile(r"&#[0-9]{100,};?")


class Passage(Struct, frozen=True):
    kind: str
    """Item, Paragraph, Table, CodeBlock and so on."""
    line: int
    last_line: int
    source: str
    text: str
    """Without its bullet, its box or any comment."""
    ticked: bool | None = None
    """None if it has no box."""


class Section(Struct):
    title: str
    line: int
    level: int
    blocks: list[Passage]

    @property
    def key(self) -> str:
        return gist(self.title)


def gist(text: str) -> str:
    """The letters and digits alone, which no formatter changes."""
    return "".join(filter(str.isalnum, unescape(text))).casefold()


def unescape(text: str) -> str:
    # Python refuses to read a number of thousands of digits.
    return html.unescape(_OVERLONG_ENTITY.sub("", text))


def lines_of(text: str) -> list[str]:
    return [printable(line).replace("\xa0", " ") for line in re.split(r"\r\n?|\n", text)]


def parse(text: str) -> list[Section]:
    """The first section is what stands above the first heading."""
    lines = lines_of(text)
    starts = list(accumulate((len(line.encode()) + 1 for line in lines), initial=0))
    sections = [Section("", 1, 0, [])]
    for kind, detail, span in _top_level("\n".join(lines)):
        first, last = bisect_right(starts, span["start"]), bisect_right(starts, span["end"] - 1)
        source = dedent("\n".join(lines[first - 1 : last])).strip("\n").rstrip()
        if kind == "Heading":
            sections.append(Section(source.split("\n")[0].strip("# "), first, int(detail["level"][1]), []))
        elif block := _passage(kind, first, source):
            sections[-1].blocks.append(block)
    return sections


def _top_level(text: str) -> Iterator[tuple[str, Any, Any]]:
    """Each outermost block, with a list standing for its items."""
    inside: list[str] = []
    events: Any = pyromark.events_with_range(text, options=pyromark.Options.ENABLE_TABLES)
    for event, span in events:
        if isinstance(event, dict) and "End" in event:
            inside.pop()
        elif isinstance(event, dict) and (tag := event.get("Start")):
            kind, detail = (tag, None) if isinstance(tag, str) else next(iter(tag.items()))
            if inside == ["List"] or (not inside and kind != "List"):
                yield kind, detail, span
            inside.append(kind)


def _passage(kind: str, line: int, source: str) -> Passage | None:
    text, ticked = source if kind == "CodeBlock" else _COMMENT.sub("", source), None
    if kind == "Item" and (item := _ITEM.match(text)):
        text, ticked = text[item.end() :], None if item[1] is None else "x" in item[1].lower()
    return Passage(kind, line, line + source.count("\n"), source, text.strip(), ticked) if text.strip() else None
