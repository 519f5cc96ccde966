"""A plan's tasks and where each stands, whether or not the plan has an item."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from orchestrator.items.cache import Cache
from orchestrator.items.project import Project
from orchestrator.items.target import PlanFile, find_any, item_name
from orchestrator.plan.model import Task

if TYPE_CHECKING:
    from orchestrator.items.item import Item
    from orchestrator.journal.board import TaskState


SETTLED = ("done", "skipped")


class Survey(Struct, frozen=True):
    item: str
    found: "Item | PlanFile"
    project: Project | None
    tasks: list[Task]
    states: "dict[str, TaskState]"

    def open(self) -> list[Task]:
        return [task for task in self.tasks if self.states[task.id] not in SETTLED]

    def ids(self, state: "TaskState") -> list[str]:
        return [id for id, each in self.states.items() if each == state]


def survey(folder: Path, target: str | None) -> Survey:
    found, project = find_any(folder, target, Cache(is_on=True))
    if isinstance(found, PlanFile):
        return Survey(item_name(found.path, project), found, project, list(found.plan.tasks), _as_written(found))
    from orchestrator.items.claims import claims_on, running_tasks

    running, tasks = {*(running_tasks(found) or ()), *claims_on(found)}, list(found.board.tasks.values())
    return Survey(found.id, found, project, tasks, {task.id: found.board.state(task, running) for task in tasks})


def _as_written(file: PlanFile) -> "dict[str, TaskState]":
    """With no journal, the plan's own word is all that there is."""
    settled = {task.id for task in file.plan.tasks if task.done or task.held == "skipped"}
    return {
        task.id: "done" if task.done else task.held or ("ready" if settled.issuperset(task.after) else "waiting")
        for task in file.plan.tasks
    }
