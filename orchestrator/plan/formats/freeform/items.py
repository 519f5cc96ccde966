"""The list items of a free-form plan that have no box."""

from itertools import pairwise

from orchestrator.plan.formats.freeform.model import Member
from orchestrator.plan.formats.freeform.outline import Chapter
from orchestrator.plan.formats.words import name_of, role_of
from orchestrator.plan.markdown import Block, Document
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
    has_several = any(_is_caption(blocks[each - 1]) for each in starts[1:])
    spans, is_work = [], True
    for start, stop in pairwise([*starts, chapter.own.stop]):
        if has_several and _is_caption(blocks[start - 1]):
            is_work = not _is_aside(blocks[start - 1])
        if is_work:
            spans.append((start, stop - (stop < chapter.own.stop and _is_aside(blocks[stop - 1]))))
    first = _COUNTED.match(document.lines[blocks[spans[0][0]].line - 1]) if spans else None
    counts = enumerate(spans, int(first[1]) if first else 1)
    return [Member(start, stop, blocks[start].line, str(count), blocks[start].text) for count, (start, stop) in counts]


def _is_caption(block: Block) -> bool:
    return not (block.level or block.bullet or block.indent) and block.language is None


def _is_aside(block: Block) -> bool:
    """One section may hold several lists, each under a line such as `Out of scope:`."""
    words = name_of(block).split()
    return _is_caption(block) and (
        words[:1] in (["today"], ["currently"]) or (len(words) < 4 and role_of(name_of(block)) == "aside")
    )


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
