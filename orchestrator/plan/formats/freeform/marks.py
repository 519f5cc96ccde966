"""Where a free-form plan says, away from a step's own heading, that the step is done."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orchestrator.plan.formats.freeform.model import Member, as_member
from orchestrator.plan.formats.freeform.outline import number_in
from orchestrator.plan.formats.freeform.table import Table, table_at
from orchestrator.plan.formats.words import ACTION, bare, role_of
from orchestrator.plan.headings import is_heading_done, is_marked_done, says_done
from orchestrator.plan.markdown import Block, Document
from orchestrator.text import pattern

_MOST_MARKS = 9
_STATUS_COLUMN = pattern(
    r"(?i)(?:\w++ )?(?:status|state|done|completed?|progress|statut|estado|статус|状[态態]|상태)\W*+|✅|"
)
_WORD = pattern(r"\w{3,}")


def is_row_done(table: Table, row: list[str]) -> bool:
    cells = (cell for name, cell in zip(table.header[1:], row[1:], strict=False) if _STATUS_COLUMN.fullmatch(name))
    return says_done(next(cells, ""))


class _Mention(NamedTuple):
    word: str
    title: str
    is_row: bool


def lines_done(document: Document, outside: Sequence[Block], steps: Sequence[Member]) -> set[int]:
    """Those of the steps that another section marks as done, or whose phase is done."""
    marked: dict[str, list[_Mention]] = {}
    for id, mark in (each for block in outside for each in _marks(document, block)):
        marked.setdefault(id, []).append(mark)

    uses = Counter(each.number.id for each in steps if each.number)

    def is_done(step: Member) -> bool:
        # Where each area counts from 1, the plan's own number is not that of the task, and several tasks share it.
        own = step.number.id if step.number and not step.id.endswith(f".{step.number.id}") else step.id
        return any(_is_for(step, mark, is_shared=uses[own] > 1) for mark in marked.get(own, ())[:_MOST_MARKS])

    def is_phase_done(step: Member) -> bool:
        if not (step.group and step.chapter and (phase := step.chapter.parent) and phase.block):
            return False
        return is_done(as_member(phase)) or is_heading_done(document, phase.position)

    return {step.line for step in steps if is_done(step) or is_phase_done(step)}


def _marks(document: Document, block: Block) -> Iterator[tuple[str, _Mention]]:
    """By the id of the step that each marks as done."""
    if table := table_at(document, block):
        for row in (each for each in table.rows if is_row_done(table, each)):
            number = number_in(row[0])
            word, id = (number.word, number.id) if number else ("", table.number_of(row))
            yield id, _Mention(word or table.header[0].lower(), " ".join(row[:3]), is_row=True)
    elif (block.level or block.bullet) and (block.ticked or is_marked_done(block, ())):
        number = number_in(block.text)
        if number and number.is_set_off:
            yield number.id, _Mention(number.word, number.title, is_row=False)


def _is_for(step: Member, mark: _Mention, *, is_shared: bool) -> bool:
    """Many lists count from 1, and the "Phase 1" of a sentence may be another plan's. So the number is not enough."""
    own, other = _subject(step.title), _subject(mark.title)
    if step.word and mark.word in (step.word, step.word[0]) and not is_shared:
        return mark.is_row or bool(own & other)
    if step.word and not (mark.word or mark.is_row):
        return False
    return bool(step.number and step.number.is_ticket and mark.is_row) or len(own & other) * 2 > len(own)


def _subject(title: str) -> set[str]:
    return {word for word in _WORD.findall(title.lower()) if not ACTION.fullmatch(word)} - {"the", "and", "for", "with"}


def are_all_parts_done(document: Document, body: Sequence[Block]) -> bool:
    """Its subheadings, if some have numbers, or else the rows of its table of tasks."""
    headings = [block for block in body if block.level]
    if numbered := [each for each in headings if each.text[:1].isdecimal()]:
        beside = (each for each in headings if each.level == numbered[0].level and role_of(bare(each.text)) != "aside")
        return all(is_marked_done(each, ()) for each in (*numbered, *beside))
    tables = (table for block in body if (table := table_at(document, block)) and table.names_work)
    rows = [is_row_done(table, row) for table in tables for row in table.rows]
    return bool(rows) and all(rows)
