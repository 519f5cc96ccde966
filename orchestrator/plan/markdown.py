"""A plan's bytes as a flat list of blocks: headings, paragraphs, list items and fenced code.

Quotes, comments and indented code give no block, so nothing in them can be taken for a task.

Plans quote whole Markdown files inside fences of the same length, and sometimes leave a fence open.
CommonMark then hides real tasks and shows quoted ones. Here fences nest; where they do not balance,
the run of task numbers says where the plan resumes.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from msgspec import Struct

from orchestrator.plan.ids import follows, task_title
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

_MARKER = pattern(r"(\s*+(?:[-*+] ++|\d{1,9}[.)] ++)?)(`{3,}+(?!.*`)|~{3,}+)\s*+(\S*)")
_HEADING = pattern(r" {0,3}(#{1,6})\s++(.*)")
_BOX = pattern(r"()[-*+] \[.\]\*? \**(T?-?\d{1,9}(?:\.\d{1,9}){0,5}[a-z]?)\b")
_RESUMES = pattern(r"\s*+(?:$|[-*+] \[.\]|\**(?:Step|Run|Expected)\b)")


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

    def lines_from(self, line: int, end: int) -> list[str]:
        """From that line up to the block at position `end`, which may be one past the last."""
        return self.lines[line - 1 : self.blocks[end].line - 1 if end < len(self.blocks) else None]

    def text_of(self, some: Sequence[Block]) -> str:
        """The lines of these blocks, with the quotes and blank lines that follow each."""
        wanted = {block.line for block in some}
        parts = (self.lines_from(each.line, end) for end, each in enumerate(self.blocks, 1) if each.line in wanted)
        return "\n".join(line for part in parts for line in part).strip()

    def fenced_lines(self) -> set[int]:
        fences = (block for block in self.blocks if block.language is not None)
        return {line for block in fences for line in range(block.line, block.line + block.text.count("\n") + 2)}


class _Region(Struct, frozen=True):
    """Lines `start` to `end`, end excluded, with their markers. A comment has no language."""

    start: int
    end: int
    language: str | None
    closed: bool = True
    nested: bool = False


class _Marker(Struct, frozen=True):
    indent: int
    fence: str
    language: str

    def reaches(self, opener: "_Marker") -> bool:
        return self.fence.startswith(opener.fence) and self.indent < opener.indent + 4


def read_document(data: bytes, name: str) -> Document:
    lines = decode(data, name).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    offsets = line_offsets(data)
    front, start = _front_matter(lines)
    body = [""] * start + lines[start:]

    if _is_all_one_fence(body, regions := _regions(body)):
        for index in (regions[0].start, regions[0].end - 1):
            lines[index] = body[index] = ""
        regions = _regions(body)

    blocks: list[Block] = []
    for region in regions:
        blocks += _prose(body, offsets, start, region.start)
        if region.language is not None:
            blocks.append(_code(body, region))
        start = region.end
    blocks += _prose(body, offsets, start, len(body))
    return Document(lines, front, blocks)


def _is_all_one_fence(lines: Sequence[str], regions: Sequence[_Region]) -> bool:
    """An answer that was saved from a chat may still be inside the fence that it came in."""
    if len(regions) != 1 or regions[0].language not in ("markdown", "md") or not regions[0].closed:
        return False
    return not any(map(str.strip, [*lines[: regions[0].start], *lines[regions[0].end :]]))


def line_offsets(data: bytes) -> list[int]:
    """The byte at which each line starts, and lastly the length."""
    bom = len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0
    return list(accumulate(map(len, data[bom:].splitlines(keepends=True)), initial=bom))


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


def _code(lines: list[str], region: _Region) -> Block:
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
    seen = line if line.isprintable() else as_seen(line)
    match = _LINE.match(_without_comments(seen) if "<!--" in seen else seen.rstrip())
    assert match
    space, marks, bullet, mark, text, label, value = match.groups("")
    if not (bullet or marks) and text[:1] in ">":
        return None
    indent = len(space.expandtabs(4)) if space else 0
    block = Block(number, text, label and _lowered(label), value, indent, bullet != "")
    if marks:
        block.level = len(marks)
        if text and text[-1] == "#" and text.rstrip("#").endswith(" "):
            block.text = text.rstrip("#").rstrip()
    if mark and match.string is line:
        block.box, block.ticked = offsets[number - 1] + line.encode().index(b"[") + 1, mark in "xX"
    elif mark:
        before = line[: line.find(f"[{mark}]") + 1]
        # These differ after a comment, where Markdown draws no box either.
        if match.string[: match.start("mark")] == as_seen(before):
            block.box, block.ticked = offsets[number - 1] + len(before.encode()), mark in "xX"
    return block


@lru_cache(maxsize=256)
def _lowered(label: str) -> str:
    """A plan has few labels, and each many times."""
    return label.rstrip().lower()


def as_seen(line: str) -> str:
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


def _without_comments(text: str) -> str:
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


def _regions(lines: Sequence[str]) -> list[_Region]:
    """Which lines are code or comment, as their author meant it."""
    text = "\n".join(lines)
    if not ("```" in text or "~~~" in text or "-->" in text):
        return []
    scanner = _Scanner(lines)
    found = list(scanner.scan(0, len(lines)))
    if all(region.closed and not region.nested for region in found):
        return found
    return list(scanner.scan(0, len(lines), stops=_hidden_tasks(lines, found), repair=True))


class _Scanner:
    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._markers = {
            index: _Marker(len(match[1].expandtabs(4)), match[2], match[3].lower())
            for index, line in enumerate(lines)
            if ("```" in line or "~~~" in line) and (match := _MARKER.match(line))
        }
        self._last_comment_end = max((i for i, line in enumerate(lines) if "-->" in line), default=-1)

    def scan(
        self, index: int, end: int, *, stops: Container[int] = (), nest: bool = True, repair: bool = False
    ) -> Iterator[_Region]:
        while index < end:
            if index in self._markers:
                region = self._fence(index, end, stops, nest)
            elif index < self._last_comment_end and _opens_comment(self._lines[index]):
                region = self._comment(index, end)
            else:
                index += 1
                continue
            if repair and region.nested and not region.closed:
                yield from self.scan(region.start, region.end, nest=False)
            else:
                yield region
            index = region.end

    def _fence(self, start: int, end: int, stops: Container[int], nest: bool) -> _Region:
        opener = self._markers[start]
        depth, nested = 1, False
        for index in range(start + 1, end):
            if index in stops:
                return _Region(start, index, opener.language, closed=False, nested=nested)
            marker = self._markers.get(index)
            if marker is None or not marker.reaches(opener):
                continue
            if nest and (marker.language or (depth == 1 and self._opens_example(index, opener))):
                depth, nested = depth + 1, True
            elif not marker.language and (depth := depth - 1) == 0:
                return _Region(start, index + 1, opener.language, nested=nested)
        return _Region(start, end, opener.language, closed=False, nested=nested)

    def _opens_example(self, index: int, outer: _Marker) -> bool:
        """A bare marker in quoted Markdown opens a fence if it clings to the text below, not above."""
        if outer.language not in ("markdown", "md", "mdx") or index + 1 == len(self._lines):
            return False
        above = self._lines[index - 1].rstrip("* \t")
        return (not above or above.endswith((":", "："))) and not _RESUMES.match(self._lines[index + 1])

    def _comment(self, start: int, end: int) -> _Region:
        last = next((i for i in range(start + 1, end) if "-->" in self._lines[i]), end - 1)
        # The opening line may hold text before the comment, so it stays outside.
        return _Region(start + 1, last + 1, None)


def _opens_comment(line: str) -> bool:
    start = line.rfind("<!--")
    return start >= 0 and "-->" not in line[start:] and line.count("`", 0, start) % 2 == 0


def _hidden_tasks(lines: Sequence[str], found: Sequence[_Region]) -> set[int]:
    """The lines of tasks that a broken fence swallowed: those that carry on the numbering."""
    inside = {index: region for region in found for index in range(region.start, region.end)}
    headings = [
        (index, match[1], title[0])
        for index, line in enumerate(lines)
        if (match := _HEADING.match(line)) and (title := task_title(match[2]))
    ] or [(index, match[1], match[2]) for index, line in enumerate(lines) if (match := _BOX.match(line))]
    visible = [heading for heading in headings if heading[0] not in inside]
    level = visible[0][1] if visible else next((marks for _, marks, _ in headings), "")
    headings = [heading for heading in headings if heading[1] == level]
    taken = {id for _, _, id in visible}
    last_use = {id: index for index, _, id in headings}
    last_visible = visible[-1][0] if visible else -1
    balanced = found[-1].closed

    hidden, previous, after_example = set(), "0", False
    for index, _, id in headings:
        if region := inside.get(index):
            suspect = region.language is not None and (not balanced or (region.nested and index < last_visible))
            fits = follows(id, previous) and id not in taken and (not after_example or last_use[id] == index)
            if not (suspect and fits):
                after_example = True
                continue
            hidden.add(index)
            taken.add(id)
        previous, after_example = id, False
    return hidden
