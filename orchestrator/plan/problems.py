"""What can be wrong with a plan, as a value: `lint` reports them all, and other commands refuse the first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from orchestrator.errors import InputError, suggest
from orchestrator.plan.graph import Edges, components
from orchestrator.plan.model import Task, bad_plan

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
        return bad_plan(self.file or name, self.line, self.message, self.hint)


def duplicate(task: Task, first: str) -> Problem:
    message = f"duplicate task id {task.id!r}, first used {first}"
    return Problem("duplicate-id", task.line, message, "Give each task an id of its own.", task.id)


def unknown(task: str, name: str, line: int, ids: Iterable[str]) -> Problem:
    message = f"task {task!r} needs {name!r}, which is not in the plan"
    return Problem("unknown-id", line, message, suggest(name, (id for id in ids if id != task)), task)


def cycle(ids: Sequence[str], lines: Mapping[str, int]) -> Problem:
    message = f"tasks wait for each other in a cycle: {' -> '.join(ids)}"
    return Problem("cycle", lines[ids[0]], message, "Remove one of these prerequisites.", ids[0])


def cycles(edges: Edges, lines: Mapping[str, int]) -> Iterator[Problem]:
    """One cycle for each knot of tasks that wait for each other."""
    knots, knot_of = defaultdict(list), components(edges)
    for id in edges:
        knots[knot_of[id]].append(id)
    for knot in knots.values():
        if len(knot) > 1 or knot[0] in edges[knot[0]]:
            yield cycle(_cycle_in(knot, edges), lines)


def _cycle_in(knot: Sequence[str], edges: Edges) -> list[str]:
    members, id = set(knot), knot[0]
    walked: dict[str, int] = {}
    while id not in walked:
        walked[id] = len(walked)
        id = next(other for other in edges[id] if other in members)
    return [*list(walked)[walked[id] :], id]
