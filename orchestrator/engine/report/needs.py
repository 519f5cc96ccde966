"""What only a person can do for an item, the most pressing first."""

from collections.abc import Iterator

from msgspec import Struct

from orchestrator.engine.item import Item
from orchestrator.engine.outlook.status import Status
from orchestrator.journal.records import Blocked
from orchestrator.plan.graph import dependents
from orchestrator.text import count


class Need(Struct, frozen=True):
    title: str
    text: str = ""
    command: str = ""
    task: str = ""
    holds_up: int = 0
    """How many other tasks wait for it."""
    points: list[str] = []


def needs_of(item: Item, status: Status) -> list[Need]:
    if item.state.completed:
        return []
    stuck = (_unblock(item, row.id, item.state.blocked[row.id]) for row in status.tasks if row.state == "blocked")
    return [*sorted(stuck, key=lambda need: (need.command != status.next, -need.holds_up)), *_reviews(item, status)]


def _unblock(item: Item, task: str, blocked: Blocked) -> Need:
    title, command = f"Unblock task {task}", item.command("retry", task)
    if blocked.cause == "question":
        title, command = f"Answer task {task}", f"{command} -m ANSWER"
    elif blocked.cause == "baseline":
        command = f"phasegate run {item.target} --accept-baseline"
    return Need(title, blocked.reason, command, task, len(dependents(item.board.open(), [task])))


def _reviews(item: Item, status: Status) -> Iterator[Need]:
    for opened in item.state.opened.values():
        if status.standing == "waiting" and opened.phase == item.state.phase:
            points = [box.label for box in opened.boxes if box.required]
            size = f"It covers {count(len(opened.subject.files), 'changed file')}. " if opened.subject.files else ""
            text = size + ("A PASS confirms each of these:" if points else "It waits for your verdict.")
            yield Need(f"Review the {opened.topic}, round {opened.round}", text, points=points)
