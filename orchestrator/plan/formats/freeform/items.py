"""The list items of a free-form plan that have no box."""

from orchestrator.plan.formats.freeform.outline import Chapter, Member
from orchestrator.plan.markdown import Document
from orchestrator.text import pattern

_COUNTED = pattern(r"\s*+(\d{1,3})[.)]\s")


def items_in(document: Document, chapter: Chapter, *, counted: bool) -> list[Member]:
    """The outermost items of the list right under a heading."""
    blocks = document.blocks
    starts = [
        position
        for position in chapter.own
        if (block := blocks[position]).bullet and block.box is None and block.indent < 2
        if bool(_COUNTED.match(document.lines[block.line - 1])) == counted
    ]
    starts = _without_sublists(document, starts) if counted else starts
    ends = [*starts[1:], chapter.own.stop]
    return [
        Member(start, stop, str(number), blocks[start].text)
        for number, (start, stop) in enumerate(zip(starts, ends, strict=False), 1)
    ]


def _without_sublists(document: Document, starts: list[int]) -> list[int]:
    """A sub-list may lack its indent. It then follows a colon, and counts from 1 until the outer count goes on."""
    blocks = [document.blocks[start] for start in starts]
    numbers = [int(match[1]) for block in blocks if (match := _COUNTED.match(document.lines[block.line - 1]))]
    if len(set(numbers)) < 2:
        return starts
    kept, index, numbers = [], 0, [*numbers, 0]
    while index < len(starts):
        kept.append(starts[index])
        outer, inner = numbers[index], 0
        while blocks[index].text.rstrip("*").endswith(":") and numbers[index + 1 + inner] == inner + 1:
            inner += 1
        # In 2: 1 2 3 4, the 3 is the outer list's, unless another 3 follows.
        index += 1 + (inner if numbers[index + 1 + inner] == outer + 1 else min(inner, outer))
    return kept
