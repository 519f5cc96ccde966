"""A graph to draw. Each format is one function from this value to text."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from msgspec import Struct

from orchestrator.plan.model import Task

INK = "#1f2328"
COLOURS = {
    "done": ("#dafbe1", "#1a7f37"),
    "running": ("#fff8c5", "#9a6700"),
    "ready": ("#ddf4ff", "#0969da"),
    "blocked": ("#ffebe9", "#cf222e"),
    "skipped": ("#fbefff", "#8250df"),
    "waiting": ("#f6f8fa", "#8c959f"),
}
"""The fill and the outline of a node in each state."""


class Node(Struct, frozen=True):
    id: str
    name: str
    detail: str
    state: str = ""
    critical: bool = False


class Edge(Struct, frozen=True):
    source: str
    target: str
    label: str = ""
    back: bool = False
    """Whether it runs against the flow, as a rejection does."""
    critical: bool = False


class Graph(Struct, frozen=True):
    nodes: list[Node]
    """In reading order."""
    edges: list[Edge]
    title: str = ""


def of_tasks(tasks: Sequence[Task], states: Mapping[str, str], critical_path: Sequence[str] = ()) -> Graph:
    known, on_path, steps = {task.id for task in tasks}, set(critical_path), set(pairwise(critical_path))
    nodes = [Node(t.id, f"{t.id}: {t.title}", states[t.id], states[t.id], t.id in on_path) for t in tasks]
    pairs = ((other, task.id) for task in tasks for other in task.after if other in known)
    return Graph(nodes, [Edge(*pair, critical=pair in steps) for pair in pairs])
