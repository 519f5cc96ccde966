"""The tables of a free-form plan. One may be its tasks, and one may say which of its steps are done."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from orchestrator.plan.entries import DONE
from orchestrator.plan.files import mentioned
from orchestrator.plan.formats.words import PHASE_WORD, STEP_WORDS
from orchestrator.plan.ids import UsedIds
from orchestrator.plan.markdown import Block, Document
from orchestrator.plan.model import ORDER_LABELS, Draft, Task, plain_id
from orchestrator.plan.prerequisites import read_references
from orchestrator.text import pattern

_TITLES = (
    *("task", "milestone", "title", "description", "step", "what", "work", "action", "content", "contents"),
    *("任务", "内容", "作業", "작업"),
)
_WORD = rf"(?:{PHASE_WORD}|{'|'.join(STEP_WORDS)}|task|pr)"
_ID_COLUMN = pattern(rf"#|id|order|{_WORD}")
_NUMBER = pattern(rf"(?i)(?:(?:{_WORD}|p)[ -]?)?(\d{{1,3}}[a-z]?(?:\.\d{{1,3}})?|(?<= )[A-H])\b")


class Table(NamedTuple):
    line: int
    header: list[str]
    rows: list[list[str]]

    def column(self, names: Iterable[str]) -> int | None:
        columns = [cell.lower() for cell in self.header]
        return next((columns.index(name) for name in names if name in columns), None)

    @property
    def title_column(self) -> int | None:
        """None if its rows are no tasks."""
        return self.column(_TITLES) if self.rows else None

    @property
    def is_numbered(self) -> bool:
        return all(_NUMBER.fullmatch(row[0]) for row in self.rows)


def table_at(document: Document, block: Block) -> Table | None:
    is_first_row = block.line == 1 or "|" not in document.lines[block.line - 2]
    if not (block.text.startswith("|") and is_first_row) or block.language is not None:
        return None
    lines = (document.lines[index] for index in range(block.line - 1, len(document.lines)))
    header, *rows = map(_cells, takewhile(lambda line: "|" in line, lines))
    return Table(block.line, header, [row + [""] * (len(header) - len(row)) for row in rows[1:]])


def rows_as_tasks(table: Table) -> list[Draft]:
    title, status, after = table.title_column or 0, table.column(["status"]), table.column(ORDER_LABELS)
    has_ids = title and (table.is_numbered or _ID_COLUMN.fullmatch(table.header[0].lower()))
    drafts, ids = [], UsedIds()
    for number, row in enumerate(table.rows, 1):
        id, line = ids.unique((has_ids and plain_id(row[0])) or str(number)), table.line + 1 + number
        text = "\n\n".join(f"{name}: {cell}" for name, cell in zip(table.header, row, strict=False) if cell)
        is_done = status is not None and bool(DONE.match(row[status]))
        task = Task(id, row[title] or f"Task {id}", line, text, is_done, files=mentioned(text))
        references = None if after is None else read_references(row[after], line, only_tasks=False)
        drafts.append(Draft(task, None if references is None else tuple(references)))
    return drafts


def steps_done(table: Table) -> Iterator[str]:
    """Their numbers, where its first column names steps and another gives their status."""
    if (status := table.column(["status", "state", "done"])) and re.fullmatch(_WORD, table.header[0].lower()):
        yield from (step[1] for row in table.rows if (step := _NUMBER.match(row[0])) and DONE.match(row[status]))


def _cells(line: str) -> list[str]:
    return [cell.strip(" *") for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]
