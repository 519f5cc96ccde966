"""What `lint` reports, and every reason why some tasks are not a DAG."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from orchestrator.errors import InputError, suggest
from orchestrator.plan.graph import Edges, components
from orchestrator.plan.model import Task

Severity = Literal["error", "warning"]

SEVERITIES: dict[str, Severity] = {
    "unreadable": "error",
    "no-tasks": "error",
    "duplicate-id": "error",
    "unknown-id": "error",
    "cycle": "error",
    "spec-changed": "error",
    "spec-missing": "error",
    "bad-pin": "error",
    "no-check": "warning",
    "misspelt-field": "warning",
    "placeholder": "warning",
    "shared-file": "warning",
    "command-hangs": "warning",
    "leaves-repository": "warning",
    "missing-file": "warning",
    "uncovered-requirement": "warning",
    "outside-prerequisite": "warning",
}
"""An error is certain. A warning is a judgement, and may be wrong."""


class Problem(Struct, frozen=True):
    code: str
    line: int
    message: str
    hint: str
    task: str | None = None
    file: str = ""
    """Empty for the plan itself."""

    def as_error(self, name: str) -> InputError:
        return InputError("bad-plan", f"{self.file or name}:{self.line}: {self.message}", hint=self.hint)


def duplicate(task: Task, first: str) -> Problem:
    message = f"duplicate task id {task.id!r}, first used {first}"
    return Problem("duplicate-id", task.line, message, "Give each task an id of its own.", task.id)


def unknown(task: Task, name: str, line: int, ids: Iterable[str]) -> Problem:
    message = f"task {task.id!r} needs {name!r}, which is not in the plan"
    return Problem("unknown-id", line, message, suggest(name, (id for id in ids if id != task.id)), task.id)


def cycles(edges: Edges, lines: Mapping[str, int]) -> Iterator[Problem]:
    """One cycle for each knot of tasks that wait for each other."""
    knots, knot_of = defaultdict(list), components(edges)
    for id in edges:
        knots[knot_of[id]].append(id)
    for knot in knots.values():
        if len(knot) > 1 or knot[0] in edges[knot[0]]:
            cycle = _cycle_in(knot, edges)
            message = f"tasks wait for each other in a cycle: {' -> '.join(cycle)}"
            yield Problem("cycle", lines[cycle[0]], message, "Remove one of these prerequisites.", cycle[0])


def _cycle_in(knot: Sequence[str], edges: Edges) -> list[str]:
    members, id = set(knot), knot[0]
    walked: dict[str, int] = {}
    while id not in walked:
        walked[id] = len(walked)
        id = next(other for other in edges[id] if other in members)
    return [*list(walked)[walked[id] :], id]
