"""Copilot's implementation plans: tables of `TASK-001` rows. The Completed column is the mark."""

import re
from itertools import accumulate

from orchestrator.plan.entries import DONE
from orchestrator.plan.files import mentioned
from orchestrator.plan.headings import task_headings
from orchestrator.plan.ids import UsedIds, short_title, task_title
from orchestrator.plan.markdown import Document, line_offsets
from orchestrator.plan.model import Draft, FoundTasks, StatusField, Task
from orchestrator.plan.prerequisites import in_prose
from orchestrator.text import decode

_ROW = re.compile(r"\s*+\|[^\w|]*+(TASK-[A-Za-z\d][\w.-]*+)[\s*`~]*+\|")
_CELL = re.compile(r"\|\| *+(TASK-\d++) *+\|")
"""What is left of a row that lost the line break before it."""
_GOAL = re.compile(r"[\s*-]*+(GOAL-.*)")
_BAR = re.compile(rb"(?<!\\)\|")
_MARK_COLUMNS = ("completed", "complete", "done", "status")


def read(data: bytes, document: Document, name: str) -> FoundTasks | None:
    blocks, offsets = document.blocks, line_offsets(data)
    is_boxed = any(block.box is not None and short_title(block.text) for block in blocks)
    if is_boxed or task_headings(blocks, lambda text: task_title(text) or short_title(text)):
        return None
    fenced, headings = document.fenced_lines(), {block.line: block.text for block in blocks if block.level > 1}
    drafts: dict[str, Draft] = {}
    columns: list[str] = []
    ids = UsedIds()
    group, goal, context = "", "", []
    for number, line in enumerate(document.lines, 1):
        row = number not in fenced and _ROW.match(line)
        if number in headings:
            group, goal = headings[number], ""
        elif stated := _GOAL.match(line):
            goal = stated[1]
        if "|" not in line:
            columns = []
        elif not (columns or row):
            columns = [cell.strip(" *").lower() for cell in line.strip().strip("|").split("|")]
        # A later table that names a task again is about that task.
        if row and not (row[1] in drafts and not set(columns) & set(_MARK_COLUMNS)):
            start = offsets[number - 1]
            id = ids.unique(row[1])
            task = _task(id, data[start : offsets[number]].rstrip(b"\r\n"), start, columns, number, group, goal)
            references = in_prose(task.title, number)
            drafts[id] = Draft(task, tuple(references) if references else None, keeps_order=True)
        elif not row and blocks and number >= blocks[0].line:
            context.append(line)
    if not drafts:
        return None
    text = "\n".join(context).strip()
    broken = tuple(f"{id}, which starts no row" for id in dict.fromkeys(_CELL.findall(text)) if id not in drafts)
    return FoundTasks("copilot", list(drafts.values()), blocks, "its TASK rows", broken, text)


def _task(id: str, row: bytes, start: int, columns: list[str], line: int, group: str, goal: str) -> Task:
    cells = _BAR.split(row)
    starts = list(accumulate((len(cell) + 1 for cell in cells), initial=start))[1:]
    cells = cells[1:-1] if not cells[-1].strip() else cells[1:]
    # Code in the description may hold a bar of its own.
    extra = max(len(cells) - max(len(columns), 2), 0)
    title = decode(b"|".join(cells[1 : 2 + extra]), id).strip()
    status, done, facts = None, False, [goal] if goal else []
    for index, column in enumerate(columns[2 : len(cells) - extra], 2 + extra):
        cell = cells[index]
        if column in _MARK_COLUMNS and not status:
            done = bool(DONE.match(decode(cell, id))) or cell.strip().lower() == b"yes"
            marks = (b" [x] ", b" [ ] ") if b"[" in cell else (" ✅ ".encode(), b" ")
            width = len(decode(cell, id)) + cell.count("✅".encode())
            ticked, blank = marks[0] + b" " * (width - 4 - (b"[" in cell)), marks[1].ljust(width)
            status = StatusField(starts[index], starts[index] + len(cell), ticked, blank)
        elif column != "date" and cell.strip():
            facts.append(f"{column.capitalize()}: {decode(cell, id).strip()}")
    text = "\n\n".join([title, *facts]) if facts else ""
    if "✅".encode() in cells[0]:
        status, done = None, True
    return Task(id, title or id, line, text, done, files=mentioned(title), group=group, status_field=status)
