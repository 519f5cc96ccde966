"""The task graph as a Mermaid flowchart."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from orchestrator.plan.model import Task
from orchestrator.text import one_line

# Past either of these, Mermaid shows an error in place of the graph.
_MOST_EDGES = 500
_MOST_CHARACTERS = 50_000

_COLOURS = {
    "done": ("#dafbe1", "#1a7f37"),
    "running": ("#fff8c5", "#9a6700"),
    "ready": ("#ddf4ff", "#0969da"),
    "blocked": ("#ffebe9", "#cf222e"),
    "skipped": ("#fbefff", "#8250df"),
    "waiting": ("#f6f8fa", "#8c959f"),
}


def task_graph(tasks: Sequence[Task], states: Mapping[str, str]) -> str:
    nodes = {task.id: f"t{index}" for index, task in enumerate(tasks)}
    lines = [f'{nodes[task.id]}["{label(_name(task))}<br/>{states[task.id]}"]:::{states[task.id]}' for task in tasks]
    lines += [f"{nodes[other]} --> {nodes[task.id]}" for task in tasks for other in task.after if other in nodes]
    used = set(states.values())
    lines += [
        f"classDef {state} fill:{fill},stroke:{stroke},color:#1f2328"
        for state, (fill, stroke) in _COLOURS.items()
        if state in used
    ]
    return "\n  ".join(["flowchart TD", *lines])


def fits(graph: str) -> bool:
    return len(graph) <= _MOST_CHARACTERS and graph.count("-->") <= _MOST_EDGES


@lru_cache(maxsize=8192)
def label(text: str) -> str:
    text = one_line(text.replace("`", ""), 48)
    return re.sub(r"[^\w .,:/'-]", lambda match: f"#{ord(match[0])};", text)


def _name(task: Task) -> str:
    return f"{task.id}: {task.title}"
