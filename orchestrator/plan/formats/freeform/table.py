"""The tables of a free-form plan. One may be its tasks, and one may say which of its steps are done."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from orchestrator.plan.formats.freeform.model import Member, TaskList
from orchestrator.plan.formats.freeform.outline import Chapter
from orchestrator.plan.formats.words import JOB_WORD, PHASE_WORD, STEP_WORD
from orchestrator.plan.markdown import Block, Document, as_seen
from orchestrator.plan.model import plain_id
from orchestrator.text import pattern

_WORD = rf"(?:{PHASE_WORD}|{STEP_WORD}|{JOB_WORD}|task)"
_TITLE_COLUMN = pattern(
    r"(?:task|tâche|tarea|tarefa|milestone|title|description|step|what|work|action|change|content|deliverable|scope"
    r"|focus|goal|任务|内容|作業|작업)s?(?: .*)?"
)
_ID_COLUMN = pattern(rf"\#|no\.?|id|order|{_WORD}(?:\ (?:\#|id))?", re.VERBOSE)
_NUMBER = pattern(
    rf"(?:{_WORD}[ -]?)?(?-i:([A-Z]{{0,4}}-?\d{{1,3}}[a-z]?(?:\.\d{{1,3}})?|[A-H]))(?![\w/-])[.:]?",
    re.IGNORECASE | re.VERBOSE,
)


class Table(NamedTuple):
    line: int
    header: list[str]
    rows: list[list[str]]

    def column(self, names: Iterable[str]) -> int | None:
        columns = [cell.lower() for cell in self.header]
        return next((columns.index(name) for name in names if name in columns), None)

    @property
    def is_numbered(self) -> bool:
        return sum(bool(_NUMBER.fullmatch(row[0])) for row in self.rows) * 5 >= len(self.rows) * 4

    @property
    def names_work(self) -> bool:
        """Whether a column is called Step, Task or the like."""
        return any(re.fullmatch(rf"{_WORD}s?", cell.lower()) for cell in self.header[:3])

    @property
    def title_column(self) -> int | None:
        """None if its rows are no tasks."""
        if not self.is_numbered:
            return 0 if self.rows and _ID_COLUMN.fullmatch(self.header[0].lower()) else self._named_column(0)
        others = range(1, len(self.header))
        longest = max(others, key=lambda column: sum(len(row[column]) for row in self.rows), default=None)
        return (self._named_column(1) or longest) if self.rows else None

    def _named_column(self, start: int) -> int | None:
        named = (
            index for index in range(start, len(self.header)) if _TITLE_COLUMN.fullmatch(self.header[index].lower())
        )
        return next(named, None)

    def number_of(self, row: list[str]) -> str:
        return match[1] if (match := _NUMBER.match(row[0])) else ""


def table_at(document: Document, block: Block) -> Table | None:
    is_first_row = block.line == 1 or "|" not in document.lines[block.line - 2]
    if not (block.text.startswith("|") and is_first_row) or block.language is not None:
        return None
    lines = (document.lines[index] for index in range(block.line - 1, len(document.lines)))
    header, *rows = map(_cells, takewhile(lambda line: "|" in line, lines))
    return Table(block.line, header, [row + [""] * (len(header) - len(row)) for row in rows[1:]])


def rows_in(document: Document, chapter: Chapter) -> Iterator[TaskList]:
    for position in chapter.own:
        if (table := table_at(document, document.blocks[position])) and (title := table.title_column) is not None:
            ids = [plain_id(row[0]) for row in table.rows] if table.is_numbered else [""] * len(table.rows)
            members = [
                Member(position, position + 1, table.line + 1 + count, id or str(count), row[title])
                for count, (id, row) in enumerate(zip(ids, table.rows, strict=True), 1)
            ]
            yield TaskList("rows", members, chapter, "|".join(table.header))


def _cells(line: str) -> list[str]:
    return [cell.strip(" *") for cell in re.split(r"(?<!\\)\|", as_seen(line).strip().strip("|"))]
