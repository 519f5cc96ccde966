"""A graph to draw. Each format is one function from this value to text: Graphviz, Mermaid and the terminal's."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, zip_longest

from msgspec import Struct

from orchestrator.plan.model import Task
from orchestrator.text import one_line

_INK = "#1f2328"
_COLOURS = {
    "done": ("#dafbe1", "#1a7f37"),
    "running": ("#fff8c5", "#9a6700"),
    "ready": ("#ddf4ff", "#0969da"),
    "blocked": ("#ffebe9", "#cf222e"),
    "skipped": ("#fbefff", "#8250df"),
    "waiting": ("#f6f8fa", "#8c959f"),
}
"""The fill and the outline of a node in each state."""

_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_HEAVY = ", penwidth=2.5"
_LONGEST_LABEL = 60

# Past either of these, Mermaid shows an error in place of the graph.
_MOST_EDGES = 500
_MOST_CHARACTERS = 50_000

_MARKS = {"done": "✓", "running": "●"}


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


def digraph(graph: Graph) -> str:
    lines = ["node [shape=box, style=rounded]", *map(_dot_node, graph.nodes), *map(_dot_edge, graph.edges)]
    return "\n".join([f"digraph {_dot_string(graph.title)} {{", *(f"  {line};" for line in lines), "}"])


def _dot_node(node: Node) -> str:
    attributes = f"label={_dot_string(one_line(node.name, _LONGEST_LABEL), node.detail)}"
    if node.state:
        fill, stroke = _COLOURS[node.state]
        attributes += f', style="rounded,filled", fillcolor="{fill}", color="{stroke}", fontcolor="{_INK}"'
    return f"{_dot_string(node.id)} [{attributes}{_HEAVY * node.critical}]"


def _dot_edge(edge: Edge) -> str:
    style = ", style=dashed" * edge.back + _HEAVY * edge.critical
    return f"{_dot_string(edge.source)} -> {_dot_string(edge.target)} [label={_dot_string(edge.label)}{style}]"


def _dot_string(*lines: str) -> str:
    escaped = (one_line(line).translate(_DOT_ESCAPES) for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def task_graph(tasks: Sequence[Task], states: Mapping[str, str]) -> str:
    return flowchart(of_tasks(tasks, states))


def flowchart(graph: Graph) -> str:
    # Ids of our own, since Mermaid reserves words such as `end`.
    ids = {node.id: f"t{index}" for index, node in enumerate(graph.nodes)}
    lines = [f"{ids[node.id]}{_mermaid_node(node)}" for node in graph.nodes]
    lines += [f"{ids[edge.source]} {_mermaid_arrow(edge)} {ids[edge.target]}" for edge in graph.edges]
    used = {node.state for node in graph.nodes}
    lines += [
        f"classDef {state} fill:{fill},stroke:{stroke},color:{_INK}"
        for state, (fill, stroke) in _COLOURS.items()
        if state in used
    ]
    return "\n  ".join(["flowchart TD", *lines])


def fits(graph: str) -> bool:
    return len(graph) <= _MOST_CHARACTERS and graph.count("-->") + graph.count("==>") <= _MOST_EDGES


def _mermaid_node(node: Node) -> str:
    box = f'["{_mermaid_text(node.name)}<br/>{_mermaid_text(node.detail)}"]'
    return f"{box}:::{node.state}" if node.state else box


def _mermaid_arrow(edge: Edge) -> str:
    arrow = "-.->" if edge.back else "==>" if edge.critical else "-->"
    return f'{arrow}|"{_mermaid_text(edge.label)}"|' if edge.label else arrow


@lru_cache(maxsize=8192)
def _mermaid_text(text: str) -> str:
    text = one_line(text.replace("`", ""), 48)
    return re.sub(r"[^\w .,:/'-]", lambda match: f"#{ord(match[0])};", text)


def sketch(graph: Graph) -> str:
    leaving = defaultdict(list)
    for edge in graph.edges:
        leaving[edge.source].append(edge)
    lines = [one_line(graph.title), ""] if graph.title else []
    for node, below in zip_longest(graph.nodes, graph.nodes[1:]):
        lines.append(f"{_MARKS.get(node.state, '○')} {one_line(node.name)}  ({one_line(node.detail)})")
        lines += _sketched_edges(leaving[node.id], below)
    return "\n".join(line.rstrip() for line in lines).rstrip()


def _sketched_edges(edges: Sequence[Edge], below: Node | None) -> Iterator[str]:
    """An edge to the node below is drawn. Any other names where it leads."""
    down = next((edge for edge in edges if below and edge.target == below.id), None)
    aside = [edge for edge in edges if edge is not down]
    for edge in aside:
        corner = "├" if down or edge is not aside[-1] else "└"
        label = f" {edge.label} " if edge.label else ""
        yield f"{corner}─{label}─▶ {'back to ' if edge.back else ''}{one_line(edge.target)}"
    yield from (f"│ {down.label}", "▼") if down else ("",)
