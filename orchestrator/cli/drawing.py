"""A plan's DAG in the terminal."""

import shutil
from collections import Counter

from rich.cells import cell_len, set_cell_size

from orchestrator.cli.terminal import STYLES, Piece, Terminal
from orchestrator.engine.actions.graph import TaskGraph, outline_of
from orchestrator.engine.actions.survey import Survey
from orchestrator.journal.board import TaskState
from orchestrator.render.lanes import lanes
from orchestrator.text import count, one_line

_MARKS: dict[TaskState, str] = {
    "done": "✓",
    "skipped": "-",
    "running": "◐",
    "ready": "●",
    "blocked": "✗",
    "waiting": "○",
}
_ROOMY = 16
"""Up to this many tasks get a row of lines between them."""
_SHORTEST_TITLE = 16
_PATH_ENDS = 3


def draw(survey: Survey, graph: TaskGraph) -> None:
    line, columns = Terminal().line, shutil.get_terminal_size().columns
    rows, critical = list(lanes(outline_of(survey))), set(graph.critical_path)
    titles = {task.id: task.title for task in survey.tasks}
    gutter, ids = max((len(row.left + row.right) for row in rows), default=0), max(map(cell_len, titles), default=0)
    room = columns - gutter - ids - len("○  * ") - len("  waiting  ")

    line((_fitted(graph.title, columns), "bold"), "\n")
    for row in rows:
        state, is_critical = survey.states[row.id], row.id in critical
        style = STYLES.get(state, "")
        aside = f"  (after {_few(row.undrawn)})" if row.undrawn else ""
        drawn: list[Piece] = [
            (row.left, "dim"),
            (_MARKS[state], style),
            (row.right.ljust(gutter - len(row.left)), "dim"),
        ]
        name = (f"  {'*' if is_critical else ' '} {set_cell_size(row.id, ids)}  ", "bold" if is_critical else "")
        title = _fitted(titles[row.id], max(room - len(aside), _SHORTEST_TITLE))
        line(*drawn, name, (f"{state:9}", style or "dim"), title, (aside, "dim"))
        if len(rows) <= _ROOMY and row.below:
            line((row.below, "dim"))
    line()
    for text in _summary(survey, graph):
        line(text)


def _summary(survey: Survey, graph: TaskGraph) -> list[str]:
    states, path = Counter(survey.states.values()), graph.critical_path
    tally = ", ".join(f"{states[state]} {state}" for state in _MARKS if states[state])
    lines = [f"{count(len(survey.tasks), 'task')}: {tally}" if tally else "The plan has no tasks yet."]
    if path:
        shown = path if len(path) <= 2 * _PATH_ENDS + 1 else [*path[:_PATH_ENDS], "…", *path[-_PATH_ENDS:]]
        lines.append(f"Critical path (*), {count(len(path), 'task')}: {' → '.join(shown)}")
        lines.append(f"Up to {graph.width} can run at once." if graph.width > 1 else "They run one at a time.")
    return lines


def _few(ids: list[str]) -> str:
    return ", ".join(ids) if len(ids) < 3 else f"{ids[0]} +{len(ids) - 1}"


def _fitted(text: str, cells: int) -> str:
    text = one_line(text)
    return text if cell_len(text) <= cells else f"{set_cell_size(text, cells - 1).rstrip()}…"
