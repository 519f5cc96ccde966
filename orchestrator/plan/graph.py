"""The shape of a plan's DAG. Nothing here recurses, so a chain of any length is safe."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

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


def _edges(tasks: Sequence[Task]) -> Edges:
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
