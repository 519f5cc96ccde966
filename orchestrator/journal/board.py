"""Where each task stands, given the plan and the journal."""

import shlex
from collections.abc import Collection
from typing import Literal

from msgspec.structs import replace

from orchestrator.errors import InputError, suggest
from orchestrator.journal.marks import mark_of, successors
from orchestrator.journal.records import AnyEvent, MarkedEvent
from orchestrator.journal.state import State
from orchestrator.plan.model import Mutant, Plan, Task, ids_in

TaskState = Literal["waiting", "ready", "running", "done", "blocked", "skipped"]


class Board:
    def __init__(self, plan: Plan, state: State) -> None:
        self.plan = plan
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

    def members(self, task: Task) -> list[Task]:
        """The task itself, or those that one agent call does together."""
        return [self.tasks[task_id] for task_id in ids_in(task.id)]

    def checks_for(self, task: Task) -> list[str]:
        return list(dict.fromkeys([*task.checks, *self._state.rules.commands]))

    def final_checks(self) -> list[str]:
        """Every check that the finished work answers to."""
        retired = {flag.check for flag in self._state.cleared if flag.kind == "check-broken"}
        own = (command for task in self.not_skipped() for command in task.checks if command not in retired)
        return list(dict.fromkeys([*self._state.rules.commands, *own]))

    def mutants(self) -> list[tuple[Mutant, Task | None]]:
        """Those that the plan lists, each with its task if it has one."""
        of_tasks = ((mutant, task) for task in self.not_skipped() for mutant in task.mutants)
        return [*((mutant, None) for mutant in self.plan.mutants), *of_tasks]

    def not_skipped(self) -> list[Task]:
        return [task for task in self.plan.tasks if task.id not in self._state.skipped]


def task_command(name: str, task_id: str, target: str) -> str:
    return f"phasegate {name} {shlex.quote(task_id)} --item {target}"
