"""A DAG as a column of rows with lines beside them, as `git log --graph` draws commits.

A task's line runs down from its mark to the last task that waits for it. Where there is no room for one more line,
those tasks name it.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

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


class Row(NamedTuple):
    id: str
    left: str
    right: str
    """The lines on each side of the task's mark."""
    below: str
    """The lines that go on to the next row."""
    undrawn: list[str]
    """The prerequisites that no line leads from."""


def lanes(after: Mapping[str, Sequence[str]]) -> Iterator[Row]:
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
        yield Row(id, cells[: 2 * own], cells[2 * own + 1 :].rstrip(), below.rstrip(), undrawn)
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
