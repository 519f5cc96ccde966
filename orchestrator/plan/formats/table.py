"""A free-form plan whose tasks are the rows of a table, under a heading such as Tasks or Milestones."""

import re
from collections.abc import Sequence
from itertools import takewhile

from orchestrator.plan.entries import DONE
from orchestrator.plan.files import mentioned
from orchestrator.plan.formats.lists import Chapter
from orchestrator.plan.ids import UsedIds
from orchestrator.plan.markdown import Document
from orchestrator.plan.model import ORDER_LABELS, Draft, Task, plain_id
from orchestrator.plan.prerequisites import read_references

_TITLES = ("task", "milestone", "step", "title", "description")
_IDS = ("#", "id", "step", "phase")


def rows_as_tasks(document: Document, sections: Sequence[Chapter]) -> list[Draft]:
    """Nothing, unless just one table could be the tasks."""
    tables = [
        block.line
        for section in sections
        if section.role == "steps"
        for block in document.blocks[
            section.position : section.children[0].position if section.children else section.end
        ]
        if block.text.startswith("|") and block.language is None
    ]
    if len(tables) != 1:
        return []
    header, *rows = map(_cells, takewhile(lambda line: "|" in line, document.lines[tables[0] - 1 :]))
    columns, ids = [cell.lower() for cell in header], UsedIds()
    if not (title := next((name for name in _TITLES if name in columns), "")):
        return []
    drafts = []
    for number, cells in enumerate(rows[1:], 1):
        row, line = dict(zip(columns, cells, strict=False)), tables[0] + 1 + number
        id = ids.unique(
            next((plain_id(row.get(name, "")) for name in _IDS if name in row and name != title), "") or str(number)
        )
        text = "\n\n".join(f"{name}: {cell}" for name, cell in zip(header, cells, strict=False) if cell)
        task = Task(
            id,
            row.get(title) or f"Task {id}",
            line,
            text,
            bool(DONE.match(row.get("status", ""))),
            files=mentioned(text),
        )
        after = next((read_references(row[name], line, only_tasks=False) for name in ORDER_LABELS if name in row), None)
        drafts.append(Draft(task, None if after is None else tuple(after)))
    return drafts


def _cells(line: str) -> list[str]:
    return [cell.strip(" *") for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]
