"""A plan's DAG in the terminal: a column of rows with lines beside them, as `git log --graph` draws commits.

A task's line runs down from its mark to the last task that waits for it. Where there is no room for one more line,
those tasks name it.
"""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from orchestrator.cli.output import STYLES, Output, Piece
from orchestrator.commands.graph import TaskGraph, outline_of, task_graph
from orchestrator.journal.board import TaskState
from orchestrator.status.survey import Survey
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

_MOST_LANES = 10
# By whether the line goes on down, and whether the branch off it leads left and right.
_JOINTS = {
    (True, False, True): "├",
    (True, True, False): "┤",
    (True, True, True): "┼",
    (False, False, True): "╰",
    (False, True, False): "╯",
    (False, True, True): "┴",
}


class _DrawnRow(NamedTuple):
    id: str
    left: str
    right: str
    """The lines on each side of the task's mark."""
    below: str
    """The lines that go on to the next row."""
    undrawn: list[str]
    """The prerequisites that no line leads from."""


def draw(out: Output, survey: Survey) -> None:
    line, graph, columns = out.line, task_graph(survey), shutil.get_terminal_size().columns
    rows, critical = list(_drawn_rows(outline_of(survey))), set(graph.critical_path)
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


def _drawn_rows(after: Mapping[str, Sequence[str]]) -> Iterator[_DrawnRow]:
    """`after` lists each task below its prerequisites."""
    waiting = Counter(other for others in after.values() for other in others)
    lane_of: dict[str, int] = {}
    above = -1
    for id, others in after.items():
        waiting.subtract(others)
        joined = {lane_of[other] for other in others if other in lane_of}
        undrawn = [other for other in others if other not in lane_of]
        lane_of = {other: lane for other, lane in lane_of.items() if waiting[other]}
        passing = set(lane_of.values())
        # Straight below an unrelated task, it would seem to wait for that one.
        free = (lane for lane in range(_MOST_LANES) if lane not in passing and (lane != above or joined - {lane}))
        own = min(joined - passing, default=next(free, _MOST_LANES))
        cells = _cells(own, joined, passing)
        if waiting[id] and own < _MOST_LANES:
            lane_of[id] = own
        below = "".join("│ " if lane in lane_of.values() else "  " for lane in range(_MOST_LANES))
        yield _DrawnRow(id, cells[: 2 * own], cells[2 * own + 1 :].rstrip(), below.rstrip(), undrawn)
        above = own


def _cells(own: int, joined: set[int], passing: set[int]) -> str:
    first, last = min({own, *joined}), max({own, *joined})
    cells = []
    for lane in range(max({last, *passing}) + 1):
        if lane in joined and lane != own:
            cells.append(_JOINTS[lane in passing, lane > first, lane < last])
        else:
            cells.append("│" if lane in passing else "─" if first < lane < last else " ")
        cells.append("─" if first <= lane < last else " ")
    return "".join(cells)
