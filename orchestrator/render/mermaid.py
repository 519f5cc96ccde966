"""A graph as a Mermaid flowchart."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from orchestrator.plan.model import Task
from orchestrator.render.graph import COLOURS, INK, Edge, Graph, Node, of_tasks
from orchestrator.text import one_line

# Past either of these, Mermaid shows an error in place of the graph.
_MOST_EDGES = 500
_MOST_CHARACTERS = 50_000


def task_graph(tasks: Sequence[Task], states: Mapping[str, str]) -> str:
    return flowchart(of_tasks(tasks, states))


def flowchart(graph: Graph) -> str:
    # Ids of our own, since Mermaid reserves words such as `end`.
    ids = {node.id: f"t{index}" for index, node in enumerate(graph.nodes)}
    lines = [f"{ids[node.id]}{_box(node)}" for node in graph.nodes]
    lines += [f"{ids[edge.source]} {_arrow(edge)} {ids[edge.target]}" for edge in graph.edges]
    used = {node.state for node in graph.nodes}
    lines += [
        f"classDef {state} fill:{fill},stroke:{stroke},color:{INK}"
        for state, (fill, stroke) in COLOURS.items()
        if state in used
    ]
    return "\n  ".join(["flowchart TD", *lines])


def fits(graph: str) -> bool:
    return len(graph) <= _MOST_CHARACTERS and graph.count("-->") + graph.count("==>") <= _MOST_EDGES


@lru_cache(maxsize=8192)
def label(text: str) -> str:
    text = one_line(text.replace("`", ""), 48)
    return re.sub(r"[^\w .,:/'-]", lambda match: f"#{ord(match[0])};", text)


def _box(node: Node) -> str:
    return f'["{label(node.name)}<br/>{label(node.detail)}"]' + (f":::{node.state}" if node.state else "")


def _arrow(edge: Edge) -> str:
    return ("-.->" if edge.back else "==>" if edge.critical else "-->") + (
        f'|"{label(edge.label)}"|' if edge.label else ""
    )
