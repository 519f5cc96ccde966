"""The list items of a free-form plan that have no box."""

from itertools import pairwise

from orchestrator.plan.formats.freeform.model import Member
from orchestrator.plan.formats.freeform.outline import Chapter
from orchestrator.plan.formats.words import name_of, role_of
from orchestrator.plan.markdown import Block, Document
from orchestrator.text import pattern

_COUNTED = pattern(r"\s*+(\d{1,3})[.)]\s")


def items_in(document: Document, chapter: Chapter, *, counted: bool) -> tuple[list[Member], list[Member]]:
    """The outermost items of the list right under a heading, and the labels of those that are set aside."""
    blocks = document.blocks
    starts = [
        position
        for position in chapter.own
        if (block := blocks[position]).bullet and block.box is None and block.indent < 2
        if bool(_count_of(document, position)) == counted
    ]
    starts = _without_sublists(document, starts) if counted else starts
    has_several = any(_is_caption(blocks[each - 1]) for each in starts[1:])
    spans, asides, is_work = [], [], True
    for start, stop in pairwise([*starts, _end_of_list(document, chapter, starts)]):
        if has_several and _is_caption(caption := blocks[start - 1]):
            # Under `Tests:`, items 3 and 4 go on with the work of items 1 and 2.
            is_work = not _is_aside(caption) or (is_work and _count_of(document, start) not in ("", "0", "1"))
            asides += [] if is_work else [Member(start - 1, start, caption.line, "", caption.text.strip("*: "))]
        if is_work:
            spans.append((start, stop - (stop < chapter.own.stop and _is_aside(blocks[stop - 1]))))
    counts = enumerate(spans, int(_count_of(document, spans[0][0]) or 1) if spans else 1)
    return [Member(start, stop, blocks[start].line, str(n), blocks[start].text) for n, (start, stop) in counts], asides


def _count_of(document: Document, position: int) -> str:
    match = _COUNTED.match(document.lines[document.blocks[position].line - 1])
    return match[1] if match else ""


def _end_of_list(document: Document, chapter: Chapter, starts: list[int]) -> int:
    """A label such as `Status:` below the last item is about the whole list, unless the other items have one too."""
    labels = [each for each in chapter.own if starts and each > starts[0] and _is_aside(document.blocks[each])]
    return labels[0] if labels and labels[0] > starts[-1] else chapter.own.stop


def _is_caption(block: Block) -> bool:
    return not (block.level or block.bullet or block.indent) and block.language is None


def _is_aside(block: Block) -> bool:
    """One section may hold several lists, each under a line such as `Out of scope:`."""
    if not _is_caption(block):
        return False
    name = block.label or name_of(block)
    return name.startswith(("today", "currently")) or (len(name.split()) < 4 and role_of(name) == "aside")


def _without_sublists(document: Document, starts: list[int]) -> list[int]:
    """A sub-list may lack its indent. It then follows a colon, and counts from 1 until the outer count goes on."""
    blocks = [document.blocks[start] for start in starts]
    numbers = [int(_count_of(document, start)) for start in starts]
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
