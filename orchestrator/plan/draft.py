"""What a dialect's reader hands over: tasks that are not yet put in order."""

from msgspec import Struct

from orchestrator.errors import InputError
from orchestrator.plan.model import Task

MAX_TASKS = 20_000
MAX_EDGES = 1_000_000

EVERY_EARLIER_TASK = "*"


class Reference(Struct, frozen=True, gc=False):
    """A prerequisite as the plan spells it: a task, a group, a range, or `EVERY_EARLIER_TASK`."""

    name: str
    line: int
    through: str = ""
    certain: bool = True
    """False for a number in running text, which is a prerequisite only if a task has that id."""
    drawn: bool = False
    """Whether a chart shows it."""


class Draft(Struct, gc=False):
    task: Task
    references: tuple[Reference, ...] | None
    """None if the task says nothing about order; empty if it says that it waits for nothing."""
    keeps_order: bool = False
    """Whether its references add to the order of the document, and do not replace it."""
    beside: int | None = None
    """If it is marked as parallel, the line that starts its list. Neighbours that share it run together."""


def bad_plan(name: str, line: int, problem: str, hint: str) -> InputError:
    return InputError("bad-plan", f"{name}:{line}: {problem}", hint=hint)


def too_large(name: str, line: int, limit: str) -> InputError:
    return bad_plan(name, line, f"the plan has more than {limit}", "Split it into smaller plans.")
