"""`next`: the tasks that can start now, or why none can."""

import os
import shlex
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import astuple

from orchestrator.commands.show import TaskOutline, task_outline
from orchestrator.items.target import OWN_NAME, PlanFile
from orchestrator.plan.graph import remaining_path
from orchestrator.plan.imports.detect import TOOLS
from orchestrator.plan.model import Task
from orchestrator.status.survey import Survey
from orchestrator.text import count, listing

if TYPE_CHECKING:
    from orchestrator.items.item import Item


class ReadyTask(TaskOutline, kw_only=True):
    unblocks: list[str]
    """The open tasks that wait for this one directly."""
    path: int
    """The number of open tasks on the longest chain that starts here."""


class Upcoming(Struct):
    item: str
    ready: list[ReadyTask]
    running: list[str]
    blocked: list[str]
    open: int
    total: int
    reason: str
    next: str


def upcoming(survey: Survey) -> Upcoming:
    """The ready tasks come longest chain first, which is the order that finishes soonest."""
    held, left = _held_back(survey), survey.open()
    ready = [] if held else _ready(survey, left)
    reason, command = held or _what_next(survey, ready)
    running, blocked = survey.ids("running"), survey.ids("blocked")
    return Upcoming(survey.item, ready, running, blocked, len(left), len(survey.tasks), reason, command)


def _ready(survey: Survey, left: list[Task]) -> list[ReadyTask]:
    length = remaining_path(left)
    ready = {
        task.id: ReadyTask(*astuple(task_outline(task, done=False)), unblocks=[], path=length[task.id])
        for task in left
        if survey.states[task.id] == "ready"
    }
    for task in left:
        for other in task.after:
            if other in ready:
                ready[other].unblocks.append(task.id)
    return sorted(ready.values(), key=lambda task: -task.path)


def _held_back(survey: Survey) -> tuple[str, str] | None:
    """Why no task may start, whatever its own prerequisites: an earlier phase, or another item."""
    found = survey.found
    if not isinstance(found, PlanFile) and (found.phase.do == "document" or found.state.abandoned):
        return _standing(found)
    path = found.path.name if isinstance(found, PlanFile) else found.plan_path
    if survey.project and (found.plan.front.after or path.endswith(OWN_NAME)):
        from orchestrator.items.order import ItemOrder
        from orchestrator.status.overview import wait_of

        order = ItemOrder(survey.project)
        if wait := wait_of(order, order.entry(found)):
            return f"{survey.item} {wait.reason}", wait.command
    return None


def _what_next(survey: Survey, ready: list[ReadyTask]) -> tuple[str, str]:
    found = survey.found
    target = shlex.quote(os.path.relpath(found.path)) if isinstance(found, PlanFile) else found.target
    importing = f"phasegate import {target}" if found.plan.dialect in TOOLS else ""
    if ready:
        return f"{count(len(ready), 'task')} can start", importing or f"phasegate next {target} --start"
    if running := survey.ids("running"):
        return f"work is under way on task {listing(running)}", f"phasegate graph {target}"
    if not isinstance(found, PlanFile):
        return _standing(found)
    if blocked := survey.ids("blocked"):
        return f"task {listing(blocked)} is blocked", f"phasegate graph {target}"
    reason = "no task is open" if survey.tasks else "the plan has no tasks yet"
    return reason, importing or f"phasegate run {target}"


def _standing(item: "Item") -> tuple[str, str]:
    from orchestrator.status.status import standing_now

    step = standing_now(item)
    return step.reason, step.command
