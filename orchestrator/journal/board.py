"""Where each task stands, given the plan and the journal."""

from collections.abc import Collection
from typing import Literal

from msgspec.structs import replace

from orchestrator.errors import InputError, suggest
from orchestrator.journal.marks import mark_of, successors
from orchestrator.journal.records import AnyEvent, MarkedEvent
from orchestrator.journal.state import State
from orchestrator.plan.model import Plan, Task

TaskState = Literal["waiting", "ready", "running", "done", "blocked", "skipped"]


class Board:
    def __init__(self, plan: Plan, state: State) -> None:
        self._state = state
        self.tasks = {task.id: task for task in plan.tasks}
        started = state.started
        ticked = sorted((task for task in plan.tasks if task.done), key=lambda task: task.id in state.landed)
        self.unproved = successors(ticked, started.ticked, started.ticked_titles, started.ticked_words)
        self.unproved -= state.landed.keys()
        """Ticked before the item started, so that phasegate never saw them land."""
        self.settled = self.unproved | state.landed.keys() | state.skipped.keys()
        for fix in state.fixes.values():
            self.tasks[fix.task] = Task(fix.task, fix.title, text=fix.text, checks=fix.checks)

    def task(self, task_id: str) -> Task:
        if task_id not in self.tasks:
            message = f"{self._state.started.item} has no task {task_id!r}"
            raise InputError("unknown-task", message, hint=suggest(task_id, self.tasks))
        return self.tasks[task_id]

    def marked(self, event: AnyEvent) -> AnyEvent:
        """The event, bound to the task that has its id now."""
        if isinstance(event, MarkedEvent) and event.task in self.tasks and event.task not in self._state.fixes:
            return replace(event, mark=mark_of(self.tasks[event.task]))
        return event

    def state(self, task: Task, running: Collection[str] = ()) -> TaskState:
        if task.id in self.settled:
            return "skipped" if task.id in self._state.skipped else "done"
        if task.id in self._state.blocked:
            return "blocked"
        if task.id in running:
            return "running"
        return "waiting" if self.waits_for(task) else "ready"

    def waits_for(self, task: Task) -> list[str]:
        return [other for other in task.after if other not in self.settled]

    def proved(self, task: Task) -> bool:
        landed = self._state.landed.get(task.id)
        return bool(landed and not landed.unlanded and any(result.proves for result in landed.checks))

    def open(self) -> list[Task]:
        return [task for task in self.tasks.values() if task.id not in self.settled]

    def unhindered(self) -> list[Task]:
        """The open tasks that wait for no other, blocked or not."""
        return [task for task in self.open() if self.settled.issuperset(task.after)]

    def ready(self) -> list[Task]:
        return [task for task in self.unhindered() if task.id not in self._state.blocked]
