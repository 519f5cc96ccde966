"""Lays a task graph out on a grid of fixed width, from the top down.

Each wave of tasks takes a row, and more rows if it is wide. A chain of single tasks runs sideways and snakes back.
An edge that passes a row goes between two columns, so that no edge is ever hidden by a task.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from statistics import fmean
from textwrap import wrap
from typing import NamedTuple
from unicodedata import east_asian_width

from msgspec import Struct

from orchestrator.plan.graph import Reach, waves
from orchestrator.plan.model import Task
from orchestrator.text import one_line

WIDTH = 1080
_MARGIN = 16
_MOST_CARDS = 40
_LONGEST_ID = 10

_Point = tuple[float, float]


class Size(NamedTuple):
    width: int
    height: int
    across: int
    down: int
    """This and `across` are the gaps between tasks."""


_CARD = Size(184, 66, 28, 34)


class _Cell(NamedTuple):
    row: int
    column: int


class Connector(Struct, frozen=True):
    source: str
    points: list[_Point]

    @property
    def path(self) -> str:
        """SVG path data that leaves and meets each point vertically."""
        (x, y), *rest = self.points
        path = f"M{x:g} {y:g}"
        for to_x, to_y in rest:
            middle = (y + to_y) / 2
            is_straight = x == to_x or y == to_y
            path += f"{'L' if is_straight else f'C{x:g} {middle:g} {to_x:g} {middle:g} '}{to_x:g} {to_y:g}"
            x, y = to_x, to_y
        return path


class Frame(Struct, frozen=True):
    id: str
    x: int
    y: int
    label: str
    title: list[str]
    """Line by line. A large graph has no room for titles."""
    incoming: list[Connector]


class Layout(Struct, frozen=True):
    width: int
    height: int
    size: Size
    boxes: list[Frame]


def _wrapped(title: str) -> list[str]:
    """A wide character takes the room of two, so it is padded while the lines are measured."""
    padded = "".join(f"\0{char}" if east_asian_width(char) in "WF" else char for char in one_line(title, 200))
    if "\0" not in padded:
        return wrap(padded, 25, max_lines=2, placeholder="…")
    lines = [line.replace("\0", "") for line in wrap(padded, 22)]
    return lines if len(lines) <= 2 else [lines[0], f"{lines[1]}…"]


def lay_out(tasks: Sequence[Task]) -> Layout:
    reach, has_titles = Reach(tasks), len(tasks) <= _MOST_CARDS
    parents = {task.id: reach.nearest(task.id) for task in tasks}
    labels = {task.id: one_line(task.id, _LONGEST_ID) for task in tasks}
    size = _CARD if has_titles else Size(24 + 7 * max(map(len, labels.values())), 22, 14, 22)
    columns = (WIDTH - 2 * _MARGIN + size.across) // (size.width + size.across)
    cells = _place([[task.id for task in wave] for wave in waves(tasks)], parents, columns)
    left = min((cell.column for cell in cells.values()), default=0)
    corners = {
        id: (_MARGIN + (column - left) * (size.width + size.across), _MARGIN + row * (size.height + size.down))
        for id, (row, column) in cells.items()
    }
    boxes = [
        Frame(
            task.id,
            *corners[task.id],
            labels[task.id],
            _wrapped(task.title) if has_titles else [],
            [Connector(id, _route(corners[id], corners[task.id], size)) for id in parents[task.id]],
        )
        for task in tasks
    ]
    width = max((box.x for box in boxes), default=0) + size.width + _MARGIN
    return Layout(width, max((box.y for box in boxes), default=0) + size.height + _MARGIN, size, boxes)


def _place(layers: list[list[str]], parents: Mapping[str, Collection[str]], columns: int) -> dict[str, _Cell]:
    cells: dict[str, _Cell] = {}
    top = 0

    def wanted(id: str) -> float:
        return fmean([cells[parent].column for parent in parents[id]] or [(columns - 1) / 2])

    for is_chain, group in groupby(layers, key=lambda layer: len(layer) == 1):
        for ids in [[layer[0] for layer in group]] if is_chain else group:
            if is_chain:
                placed = dict(zip(ids, _snake(len(ids), round(wanted(ids[0])), columns), strict=True))
            else:
                placed = dict(_spread({id: wanted(id) for id in ids}, columns))
            cells |= {id: _Cell(top + row, column) for id, (row, column) in placed.items()}
            top += 1 + max(cell.row for cell in placed.values())
    return cells


def _snake(length: int, wanted: int, columns: int) -> Iterator[_Cell]:
    start = max(min(wanted, columns - length), 0)
    for step in range(start, start + length):
        row, column = divmod(step, columns)
        yield _Cell(row, columns - 1 - column if row % 2 else column)


def _spread(wanted: Mapping[str, float], columns: int) -> Iterator[tuple[str, _Cell]]:
    """A wave's tasks, in as few rows as hold them, each as near as it can be to the column that it wants."""
    rows, dealt = -(-len(wanted) // columns), defaultdict[int, list[str]](list)
    for number, id in enumerate(sorted(wanted, key=wanted.__getitem__)):
        dealt[number % rows].append(id)
    for row, ids in dealt.items():
        yield from zip(ids, (_Cell(row, each) for each in _apart([wanted[id] for id in ids], columns)), strict=True)


def _apart(wanted: Sequence[float], columns: int) -> list[int]:
    """Distinct columns, in order. Neighbours that want the same place are pooled, and centred on it together."""
    pools: list[list[float]] = []
    for number, column in enumerate(wanted):
        pools.append([column - number])
        while len(pools) > 1 and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    shifts = (max(min(round(fmean(pool)), columns - len(wanted)), 0) for pool in pools for _ in pool)
    return [number + shift for number, shift in enumerate(shifts)]


def _route(source: _Point, target: _Point, size: Size) -> list[_Point]:
    (x, y), (to_x, to_y) = source, target
    if y == to_y:
        middle = y + size.height / 2
        return [(x + size.width, middle), (to_x, middle)] if x < to_x else [(x, middle), (to_x + size.width, middle)]
    start, end = (x + size.width / 2, y + size.height), (to_x + size.width / 2, to_y)
    if to_y - start[1] == size.down:
        return [start, end]
    lane = to_x - size.across / 2 if x < to_x else to_x + size.width + size.across / 2
    return [start, (lane, start[1] + size.down), (lane, to_y - size.down), end]
