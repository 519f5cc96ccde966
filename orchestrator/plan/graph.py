"""The shape of a plan's DAG. Nothing here recurses, so a chain of any length is safe."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import or_

from orchestrator.plan.model import Task

Edges = Mapping[str, Sequence[str]]
"""From each task to those that it waits for."""


def remaining_path(tasks: Sequence[Task]) -> dict[str, int]:
    """The number of tasks on the longest chain that starts at each task, itself included."""
    return _heights(tasks) or _depths(_reverse(_edges(tasks)))


def _heights(tasks: Sequence[Task]) -> dict[str, int] | None:
    """In one pass from the end, for the usual plan, in which no task waits for a later one. Otherwise None."""
    heights: dict[str, int] = {}
    below: dict[str, int] = {}
    last: tuple[str, ...] = ()
    last_height = 0
    for task in reversed(tasks):
        height = heights[task.id] = below.get(task.id, 0) + 1
        # Tasks that run together share their prerequisites, which need to hear only of the highest.
        if task.after and (height > last_height or task.after != last):
            for id in task.after:
                if id in heights:
                    return None
                if below.get(id, 0) < height:
                    below[id] = height
            last, last_height = task.after, height
    return heights


def waves(tasks: Sequence[Task]) -> list[list[Task]]:
    """The tasks that could run together, wave after wave, each wave in the plan's order."""
    depths = _depths(_edges(tasks))
    grouped: list[list[Task]] = [[] for _ in range(max(depths.values(), default=0))]
    for task in tasks:
        grouped[depths[task.id] - 1].append(task)
    return grouped


def dependents(tasks: Sequence[Task], ids: Sequence[str]) -> list[str]:
    """Every task that waits for one of `ids`, directly or not, with each after those that it waits for."""
    backward = _reverse(_edges(tasks))
    return [id for id in reversed(list(_walk(backward, [id for id in ids if id in backward], set()))) if id not in ids]


def prerequisites_first(edges: Edges) -> list[str]:
    """The plan's order, with each prerequisite pulled ahead of the first task that needs it."""
    return list(_walk(edges, edges, set()))


def components(edges: Edges) -> dict[str, str]:
    """A name for each task that it shares with exactly those on a cycle with it (Kosaraju's method)."""
    backward = _reverse(edges)
    seen: set[str] = set()
    return {id: root for root in reversed(prerequisites_first(edges)) for id in _walk(backward, [root], seen)}


def _edges(tasks: Sequence[Task]) -> dict[str, list[str]]:
    known = {task.id for task in tasks}
    return {task.id: [id for id in task.after if id in known] for task in tasks}


def _reverse(edges: Edges) -> Edges:
    backward: dict[str, list[str]] = {id: [] for id in edges}
    for id, targets in edges.items():
        for target in targets:
            backward[target].append(id)
    return backward


def _depths(edges: Edges) -> dict[str, int]:
    depths = dict.fromkeys(edges, 0)
    for id in prerequisites_first(edges):
        depths[id] = 1 + max((depths[target] for target in edges[id]), default=0)
    return depths


def _walk(edges: Edges, roots: Iterable[str], seen: set[str]) -> Iterator[str]:
    """Depth first, giving each task after those that it leads to."""
    stack = [("", iter(roots))]
    while stack:
        for target in stack[-1][1]:
            if target not in seen:
                seen.add(target)
                stack.append((target, iter(edges[target])))
                break
        else:
            id, _ = stack.pop()
            if stack:
                yield id


class Reach:
    """Which tasks wait for which, at any remove.

    Sets of tasks are the bits of an int, one for each task in `order`, so large plans stay quick.
    """

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._edges = _edges(tasks)
        self.order = prerequisites_first(self._edges)
        self._position = {id: position for position, id in enumerate(self.order)}
        self.before: dict[str, int] = {}
        for id in self.order:
            self.before[id] = union(self.before[other] | 1 << self._position[other] for other in self._edges[id])

    def waits(self, id: str, other: str) -> bool:
        return bool(self.before[id] >> self._position[other] & 1)

    def nearest(self, id: str) -> list[str]:
        """A task's prerequisites, without those that another of them waits for anyway."""
        implied = union(self.before[other] for other in self._edges[id])
        return [other for other in self._edges[id] if not implied >> self._position[other] & 1]

    def longest_chain(self) -> list[str]:
        length = _depths(self._edges)
        chain, choices = [], self.order
        while choices:
            chain.append(max(choices, key=length.__getitem__))
            choices = self._edges[chain[-1]]
        return chain[::-1]

    def width(self) -> int:
        """The most tasks of which none waits for another.

        By Dilworth's theorem that is the fewest chains that cover the tasks, which a largest matching gives.
        """
        chains = _Chains(list(self.before.values()))
        while chains.join():
            pass
        return len(chains.starts)


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


class _Chains:
    """Starts with each task as a chain of its own, and joins chains along augmenting paths."""

    def __init__(self, before: Sequence[int]) -> None:
        self._before = before
        self._follower: dict[int, int] = {}
        self._ends = self._unseen = (1 << len(before)) - 1
        self.starts = list(range(len(before)))

    def join(self) -> bool:
        count, self._unseen = len(self.starts), (1 << len(self._before)) - 1
        self.starts = [start for start in self.starts if not self._attach(start)]
        return len(self.starts) < count

    def _attach(self, start: int) -> bool:
        moving, taken = [start], list[int]()
        while moving:
            before = self._before[moving[-1]]
            if choices := before & self._ends or before & self._unseen:
                taken.append(choices.bit_length() - 1)
                self._unseen &= ~(1 << taken[-1])
                if taken[-1] not in self._follower:
                    self._ends &= ~(1 << taken[-1])
                    self._follower.update(zip(taken, moving, strict=True))
                    return True
                moving.append(self._follower[taken[-1]])
            else:
                del moving[-1], taken[-1:]
        return False
