"""A workflow's graph for the terminal: one column of nodes, so that it fits at any size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from orchestrator.render.graph import Edge, Graph, Node
from orchestrator.text import one_line

_MARKS = {"done": "✓", "running": "●"}


def sketch(graph: Graph) -> str:
    leaving = defaultdict(list)
    for edge in graph.edges:
        leaving[edge.source].append(edge)
    lines = [one_line(graph.title), ""] if graph.title else []
    for node, below in zip_longest(graph.nodes, graph.nodes[1:]):
        lines.append(f"{_MARKS.get(node.state, '○')} {one_line(node.name)}  ({one_line(node.detail)})")
        lines += _arrows(leaving[node.id], below)
    return "\n".join(line.rstrip() for line in lines).rstrip()


def _arrows(edges: Sequence[Edge], below: Node | None) -> Iterator[str]:
    """An edge to the node below is drawn. Any other names where it leads."""
    down = next((edge for edge in edges if below and edge.target == below.id), None)
    aside = [edge for edge in edges if edge is not down]
    for edge in aside:
        corner = "├" if down or edge is not aside[-1] else "└"
        label = f" {edge.label} " if edge.label else ""
        yield f"{corner}─{label}─▶ {'back to ' if edge.back else ''}{one_line(edge.target)}"
    yield from (f"│ {down.label}", "▼") if down else ("",)
