"""A graph in the DOT language of Graphviz."""

from orchestrator.render.graph import COLOURS, INK, Edge, Graph, Node
from orchestrator.text import one_line


def digraph(graph: Graph) -> str:
    lines = ["node [shape=box, style=rounded]", *map(_node, graph.nodes), *map(_edge, graph.edges)]
    return "\n".join([f"digraph {_quoted(graph.title)} {{", *(f"  {line};" for line in lines), "}"])


def _node(node: Node) -> str:
    attributes = f"label={_quoted(node.name, node.detail)}"
    if node.state:
        fill, stroke = COLOURS[node.state]
        attributes += f', style="rounded,filled", fillcolor="{fill}", color="{stroke}", fontcolor="{INK}"'
    return f"{_quoted(node.id)} [{attributes}]"


def _edge(edge: Edge) -> str:
    dashes = ", style=dashed" if edge.back else ""
    return f"{_quoted(edge.source)} -> {_quoted(edge.target)} [label={_quoted(edge.label)}{dashes}]"


def _quoted(*lines: str) -> str:
    escaped = (one_line(line).replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(escaped) + '"'
