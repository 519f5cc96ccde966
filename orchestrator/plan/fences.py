"""Which lines are code or comment, as their author meant it.

Plans quote whole Markdown files inside fences of the same length, and sometimes leave a fence open.
CommonMark then hides real tasks and shows quoted ones. Here fences nest; where they do not balance,
the run of task numbers says where the plan resumes.
"""

from collections.abc import Container, Iterator, Sequence

from msgspec import Struct

from orchestrator.plan.ids import follows, task_title
from orchestrator.text import pattern

_MARKER = pattern(r"(\s*+(?:[-*+] ++|\d{1,9}[.)] ++)?)(`{3,}+(?!.*`)|~{3,}+)\s*+(\S*)")
_HEADING = pattern(r" {0,3}(#{1,6})\s++(.*)")
_BOX = pattern(r"()[-*+] \[.\]\*? \**(T?-?\d{1,9}(?:\.\d{1,9}){0,5}[a-z]?)\b")
_RESUMES = pattern(r"\s*+(?:$|[-*+] \[.\]|\**(?:Step|Run|Expected)\b)")


class Region(Struct, frozen=True):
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


def regions(lines: Sequence[str]) -> list[Region]:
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
    ) -> Iterator[Region]:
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

    def _fence(self, start: int, end: int, stops: Container[int], nest: bool) -> Region:
        opener = self._markers[start]
        depth, nested = 1, False
        for index in range(start + 1, end):
            if index in stops:
                return Region(start, index, opener.language, closed=False, nested=nested)
            marker = self._markers.get(index)
            if marker is None or not marker.reaches(opener):
                continue
            if nest and (marker.language or (depth == 1 and self._opens_example(index, opener))):
                depth, nested = depth + 1, True
            elif not marker.language and (depth := depth - 1) == 0:
                return Region(start, index + 1, opener.language, nested=nested)
        return Region(start, end, opener.language, closed=False, nested=nested)

    def _opens_example(self, index: int, outer: _Marker) -> bool:
        """A bare marker in quoted Markdown opens a fence if it clings to the text below, not above."""
        if outer.language not in ("markdown", "md", "mdx") or index + 1 == len(self._lines):
            return False
        above = self._lines[index - 1].rstrip("* \t")
        return (not above or above.endswith((":", "："))) and not _RESUMES.match(self._lines[index + 1])

    def _comment(self, start: int, end: int) -> Region:
        last = next((i for i in range(start + 1, end) if "-->" in self._lines[i]), end - 1)
        # The opening line may hold text before the comment, so it stays outside.
        return Region(start + 1, last + 1, None)


def _opens_comment(line: str) -> bool:
    start = line.rfind("<!--")
    return start >= 0 and "-->" not in line[start:] and line.count("`", 0, start) % 2 == 0


def _hidden_tasks(lines: Sequence[str], found: Sequence[Region]) -> set[int]:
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
