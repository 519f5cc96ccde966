"""Where a free-form plan says, away from a step's own heading, that the step is done."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from orchestrator.plan.entries import DONE
from orchestrator.plan.formats.freeform.model import Member, as_member
from orchestrator.plan.formats.freeform.outline import number_in
from orchestrator.plan.formats.freeform.table import Table, table_at
from orchestrator.plan.headings import FINISHED, UNFINISHED, is_marked_done
from orchestrator.plan.markdown import Block, Document

_MOST_MARKS = 9
_STATUS_COLUMNS = ("status", "state", "done", "statut", "estado", "статус", "状态", "状態", "상태")


def is_row_done(table: Table, row: list[str]) -> bool:
    """By its status or, where no column is called that, by a short last cell."""
    column = table.column(_STATUS_COLUMNS)
    cell = row[-1] if column is None else row[column]
    is_marked = len(cell) < 16 and DONE.match(cell) if column is None else DONE.match(cell) or re.match(FINISHED, cell)
    return bool(is_marked) and not UNFINISHED.search(cell)


class _Mark(NamedTuple):
    word: str
    title: str
    is_row: bool


def lines_done(document: Document, outside: Sequence[Block], steps: Sequence[Member]) -> set[int]:
    """Those of the steps that another section marks as done, or whose phase is done."""
    marked: dict[str, list[_Mark]] = {}
    for id, mark in (each for block in outside for each in _marks(document, block)):
        marked.setdefault(id, []).append(mark)

    def is_done(step: Member) -> bool:
        return any(_is_for(step, mark) for mark in marked.get(step.id, ())[:_MOST_MARKS])

    def is_phase_done(step: Member) -> bool:
        if not (step.group and step.chapter and (phase := step.chapter.parent) and phase.block):
            return False
        below = takewhile(lambda block: not block.level, document.blocks[phase.position + 1 : phase.position + 4])
        return is_done(as_member(phase)) or is_marked_done(phase.block, list(below))

    return {step.line for step in steps if is_done(step) or is_phase_done(step)}


def _marks(document: Document, block: Block) -> Iterator[tuple[str, _Mark]]:
    """By the id of the step that each marks as done."""
    if table := table_at(document, block):
        for row in (each for each in table.rows if is_row_done(table, each)):
            number = number_in(row[0])
            word, id = (number.word, number.id) if number else ("", table.number_of(row))
            yield id, _Mark(word or table.header[0].lower(), " ".join(row[:3]), is_row=True)
    elif (block.level or block.bullet) and (block.ticked or is_marked_done(block, ())):
        number = number_in(block.text)
        if number and number.is_set_off:
            yield number.id, _Mark(number.word, number.title, is_row=False)


def _is_for(step: Member, mark: _Mark) -> bool:
    """Many lists count from 1, and the "Phase 1" of a sentence may be another plan's. So the number is not enough."""
    own, other = ({*re.findall(r"\w{3,}", each.lower())} for each in (step.title, mark.title))
    if step.word and mark.word in (step.word, step.word[0]):
        return mark.is_row or bool(own & other)
    return bool(step.number and step.number.is_ticket) or len(own & other) * 2 > len(own)


def are_all_parts_done(document: Document, body: Sequence[Block]) -> bool:
    """Its numbered subheadings, or the rows of its table of tasks."""
    parts = [is_marked_done(block, ()) for block in body if block.level and block.text[:1].isdecimal()]
    tables = (table for block in body if (table := table_at(document, block)) and table.names_work)
    parts = parts or [is_row_done(table, row) for table in tables for row in table.rows]
    return bool(parts) and all(parts)
