"""A graph to draw. Each format is one function from this value to text."""

from msgspec import Struct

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
