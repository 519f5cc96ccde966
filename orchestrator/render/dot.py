"""A graph in the DOT language of Graphviz."""

from orchestrator.render.graph import COLOURS, INK, Edge, Graph, Node
from orchestrator.text import one_line

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_HEAVY = ", penwidth=2.5"
_LONGEST_LABEL = 60


def digraph(graph: Graph) -> str:
    lines = ["node [shape=box, style=rounded]", *map(_node, graph.nodes), *map(_edge, graph.edges)]
    return "\n".join([f"digraph {_quoted(graph.title)} {{", *(f"  {line};" for line in lines), "}"])


def _node(node: Node) -> str:
    attributes = f"label={_quoted(one_line(node.name, _LONGEST_LABEL), node.detail)}"
    if node.state:
        fill, stroke = COLOURS[node.state]
        attributes += f', style="rounded,filled", fillcolor="{fill}", color="{stroke}", fontcolor="{INK}"'
    return f"{_quoted(node.id)} [{attributes}{_HEAVY * node.critical}]"


def _edge(edge: Edge) -> str:
    style = ", style=dashed" * edge.back + _HEAVY * edge.critical
    return f"{_quoted(edge.source)} -> {_quoted(edge.target)} [label={_quoted(edge.label)}{style}]"


def _quoted(*lines: str) -> str:
    escaped = (one_line(line).translate(_ESCAPES) for line in lines)
    return '"' + "\\n".join(escaped) + '"'
