"""The job summary, within what GitHub will show."""

from typing import NamedTuple

from orchestrator.engine.item import Item
from orchestrator.engine.outlook.rows import TaskRow, task_rows
from orchestrator.engine.outlook.standing import standing_of
from orchestrator.github.step import HEADLINES, Step
from orchestrator.render import mermaid
from orchestrator.render.templates import Templates
from orchestrator.resources import shipped

MOST_BYTES = 2**20
"""GitHub shows nothing at all of a larger one."""

_MOST_ROWS = 4096


class _Section(NamedTuple):
    item: Item
    reason: str
    command: str
    rows: list[TaskRow]
    graph: str
    undrawn: int


def summary_of(step: Step, room: int = MOST_BYTES) -> bytes:
    """Every list is halved until the page fits, so that no cut falls inside a fence or a table."""
    # Never the project's own templates: under `verify`, those are the pull request's.
    templates, sections = Templates(shipped("templates")), [_section(item) for item in step.items]
    most, headline = _MOST_ROWS, HEADLINES[step.result or "passed"]
    while True:
        page = templates.document("job_summary.md", step=step, headline=headline, sections=sections, most=most)
        if len(page) <= room or not most:
            return page if len(page) <= room else b""
        most //= 2


def _section(item: Item) -> _Section:
    rows = task_rows(item, item.commits())
    reason, command = (f"archived in {item.folder}", "") if item.state.completed else standing_of(item, None)[1:]
    states, tasks = {row.id: row.state for row in rows}, list(item.board.tasks.values())
    while not mermaid.fits(graph := mermaid.task_graph(tasks, states)):
        # What is still to do is the part worth drawing.
        tasks = ([task for task in tasks if task.id not in item.board.settled] or tasks)[: len(tasks) * 3 // 4]
    return _Section(item, reason, command, rows, graph if tasks else "", len(rows) - len(tasks))
