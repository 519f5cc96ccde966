"""A plan's bytes as a flat list of blocks: headings, paragraphs, list items and fenced code.

Quotes, comments and indented code give no block, so nothing in them can be taken for a task.
"""

import re
from codecs import BOM_UTF8
from itertools import accumulate

from msgspec import Struct

from orchestrator.plan.fences import Region, regions
from orchestrator.text import decode, pattern, printable

# The groups: indent, heading marks or a bullet, the mark in a box, then the text with its label and value.
_LINE = pattern(
    r"""(\s*+)
    (?: (?: (\#{1,6}+) | ([-*+•]|\d{1,9}[.)]) ) (?:\s++|$)
        (?: (?:(?<=\#\ )-\ )? \[(?P<mark>[ xX~/>!?-])\] (?![(\[]) \s*+ )? )?
    (
        (?: [*_]{0,3}+ ([^\W\d_][^:：`*_]{0,40}+) [*_]{0,3}+ \s?[:：] (?:[*_]{1,3}+(?!\S)|\*\*)? \s*+ )?
        (.*+)
    )""",
    re.VERBOSE,
)
_RULE = pattern(r"(?:[-*_=] *+){3,}+$")
_YAML_KEY = pattern(r"[\w\"'-]++\s*+:")

_BACKTICKS = pattern(r"(`+)")


class Block(Struct, gc=False):
    line: int
    text: str
    """Without its bullet, box or heading marks. Wrapped lines are joined."""
    label: str = ""
    """In lower case, the `Label` of `**Label:** value`."""
    value: str = ""
    indent: int = 0
    bullet: bool = False
    level: int = 0
    """A heading's level."""
    box: int | None = None
    """The byte offset of the mark in its box."""
    ticked: bool = False
    language: str | None = None
    """Set, though perhaps empty, on fenced code only."""

    def without_label(self) -> "Block":
        return Block(self.line, self.value, "", self.value)


class Document(Struct, frozen=True):
    lines: list[str]
    front: str
    """The front matter, which starts on line 2."""
    blocks: list[Block]


def read_document(data: bytes, name: str) -> Document:
    lines = decode(data, name).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    bom = len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0
    offsets = list(accumulate(map(len, data[bom:].splitlines(keepends=True)), initial=bom))
    front, start = _front_matter(lines)
    body = [""] * start + lines[start:]

    blocks: list[Block] = []
    for region in regions(body):
        blocks += _prose(body, offsets, start, region.start)
        if region.language is not None:
            blocks.append(_code(body, region))
        start = region.end
    blocks += _prose(body, offsets, start, len(body))
    return Document(lines, front, blocks)


def _front_matter(lines: list[str]) -> tuple[str, int]:
    """Its text, and how many lines it takes. Two rules with Markdown between them are not front matter."""
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if lines[start].rstrip() == "---":
        for end in range(start + 1, len(lines)):
            if lines[end].rstrip() in ("---", "..."):
                inside = lines[start + 1 : end]
                if any(map(_YAML_KEY.match, inside)) and not any(line.startswith("##") for line in inside):
                    return "\n".join([""] * start + inside), end + 1
                break
    return "", 0


def _code(lines: list[str], region: Region) -> Block:
    opener = lines[region.start]
    indent = len(opener) - len(opener.lstrip(" \t-*+.)0123456789"))
    inside = lines[region.start + 1 : region.end - region.closed]
    text = "\n".join(line[indent:] if line[:indent].isspace() else line for line in inside)
    return Block(region.start + 1, printable(text), indent=indent, language=region.language)


def _prose(lines: list[str], offsets: list[int], start: int, end: int) -> list[Block]:
    blocks: list[Block] = []
    wrapped: dict[int, list[str]] = {}
    above: Block | None = None
    # What follows a fence may still be inside the list item that holds the fence.
    in_list = start > 0 and lines[start - 1][:1].isspace()
    for number, line in enumerate(lines[start:end], start + 1):
        block = _block(line, number, offsets) if line else None
        if block is None or (block.indent >= 4 and not in_list and above is None):
            above = None
        elif not (block.label or block.box) and block.text[:1] in "-*_=" and _RULE.match(line.lstrip()):
            if above and _is_underlined(above, line.strip(), number):
                above.level = 1 if block.text[:1] == "=" else 2
            above = None
        elif above and not (block.bullet or block.label or block.level) and _wraps(above, block):
            wrapped.setdefault(len(blocks) - 1, []).append(block.text)
        else:
            blocks.append(block)
            above = None if block.level else block
            in_list = block.bullet or (in_list and block.indent > 0)
    for position, rest in wrapped.items():
        block = blocks[position]
        block.text = " ".join([block.text, *rest])
        block.value = " ".join([block.value, *rest]).lstrip()
    return blocks


def _block(line: str, number: int, offsets: list[int]) -> Block | None:
    seen = line if line.isprintable() else _as_seen(line)
    match = _LINE.match(without_comments(seen) if "<!--" in seen else seen.rstrip())
    assert match
    space, marks, bullet, mark, text, label, value = match.groups("")
    if not (bullet or marks) and text[:1] in ">":
        return None
    indent = len(space.expandtabs(4)) if space else 0
    block = Block(number, text, label and label.rstrip().lower(), value, indent, bullet != "")
    if marks:
        block.level = len(marks)
        if text and text[-1] == "#" and text.rstrip("#").endswith(" "):
            block.text = text.rstrip("#").rstrip()
    if mark and match.string is line:
        block.box, block.ticked = offsets[number - 1] + line.encode().index(b"[") + 1, mark in "xX"
    elif mark:
        before = line[: line.find(f"[{mark}]") + 1]
        # These differ after a comment, where Markdown draws no box either.
        if match.string[: match.start("mark")] == _as_seen(before):
            block.box, block.ticked = offsets[number - 1] + len(before.encode()), mark in "xX"
    return block


def _as_seen(line: str) -> str:
    """Text pasted from a terminal or a web page holds characters that its author cannot see."""
    return printable(line).replace("\xa0", " ")


def _is_underlined(above: Block, rule: str, number: int) -> bool:
    is_title = not (above.bullet or above.indent or above.text.endswith((".", "`")))
    is_field = bool(above.label) and not above.label[-1].isdigit()
    return above.line == number - 1 and is_title and (not rule.strip("=") or not (rule.strip("-") or is_field))


def _wraps(above: Block, block: Block) -> bool:
    """A field ends with its line unless it is visibly unfinished, so that prose never joins a command."""
    if above.label in ("", "goal") or block.line > above.line + 1:
        return True
    return block.indent > above.indent or above.text.endswith(",") or above.text.count("`") % 2 == 1


def split_spans(text: str) -> list[str]:
    """Prose and code spans by turns. The even items are prose, and the first and last are even."""
    if "`" not in text:
        return [text]
    if "``" not in text and len(parts := text.split("`")) == 3:
        return [parts[0], parts[1].strip(), parts[2]]
    pieces = _BACKTICKS.split(text)
    last = {pieces[index]: index for index in range(1, len(pieces), 2)}
    parts = []
    start, index = 0, 1
    while index < len(pieces):
        if last[pieces[index]] > index:
            close = pieces.index(pieces[index], index + 1)
            parts += "".join(pieces[start:index]), "".join(pieces[index + 1 : close]).strip()
            start, index = close + 1, close
        index += 2
    parts.append("".join(pieces[start:]))
    return parts


def without_comments(text: str) -> str:
    kept, position, backticks = [], 0, 0
    while (start := text.find("<!--", position)) >= 0:
        backticks += text.count("`", position, start)
        if backticks % 2:
            kept.append(text[position : start + 4])
            position = start + 4
        else:
            kept.append(text[position:start])
            end = text.find("-->", start)
            position = end + 3 if end >= 0 else len(text)
    return "".join([*kept, text[position:]]).rstrip()
