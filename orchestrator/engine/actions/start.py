"""`start`: a person, or their interactive agent, takes a task."""

import time

from msgspec import Struct

from orchestrator.engine.actions.guards import require_active, require_checked_out
from orchestrator.engine.actions.outline import TaskOutline, task_outline
from orchestrator.engine.claims import Claim, claiming, claims_on, write_claims
from orchestrator.engine.context import Run
from orchestrator.engine.driver import settle
from orchestrator.engine.item import Item
from orchestrator.engine.items.target import resolve_started
from orchestrator.engine.opening import Opening
from orchestrator.engine.options import Options
from orchestrator.engine.outlook.status import status_of
from orchestrator.engine.presence import running_tasks
from orchestrator.engine.progress import Listener
from orchestrator.engine.project import Project
from orchestrator.engine.tasks.brief import task_brief
from orchestrator.errors import InputError, Paused, Waiting
from orchestrator.plan.graph import remaining_path
from orchestrator.plan.model import Task
from orchestrator.repo.checkout.uncommitted import dirty_files
from orchestrator.text import listing, one_line


class Taken(Struct):
    item: str
    task: TaskOutline
    by: str
    brief: str
    next: str


def take(project: Project, target: str | None, task_id: str | None, by: str, options: Options, say: Listener) -> Taken:
    """With no `task_id`, the ready task that has the longest path ahead of it."""
    project.require_person("start")
    project.require_committable()
    with claiming(project):
        opening = Opening(project, target, options)
        task = _free_task(require_active(opening.item), task_id)
        item = open_by_hand(opening, say).item
        claim = Claim(
            task.id, task.title, one_line(by) or project.repo.user(), time.time(), item.tip, dirty_files(project.repo)
        )
        write_claims(item, [*claims_on(item).values(), claim])
    done = item.command("done", task.id)
    return Taken(item.id, task_outline(task, done=False), claim.by, task_brief(item, task, finish_with=done), done)


def release(project: Project, target: str | None, task_id: str) -> Item:
    project.require_person("start")
    item = resolve_started(project, target)
    if item.board.task(task_id).id not in claims_on(item):
        raise InputError("not-claimed", f"nobody has started task {task_id}", hint=f"phasegate status {item.target}")
    drop_claim(item, task_id)
    return item


def drop_claim(item: Item, task_id: str) -> None:
    with claiming(item.project):
        write_claims(item, [claim for claim in claims_on(item).values() if claim.task != task_id])


def open_by_hand(opening: Opening, say: Listener) -> Run:
    """The item on its branch, in this checkout, and in a phase that does tasks."""
    if (item := opening.item).phase.do == "document":
        raise Waiting("documents-first", f"{item.id} is in phase {item.state.phase}", hint=status_of(item).next)
    run = opening.open(say)
    require_checked_out(run.item, f"the work of {item.id}")
    settle(run)
    if run.item.phase.do != "tasks":
        message = f"{item.id} is in phase {run.item.state.phase}, which comes first"
        raise Waiting("documents-first", message, hint=f"phasegate run {run.item.target} --no-agent")
    return run


def require_open(item: Item, task_id: str) -> Task:
    task = item.board.task(task_id)
    if task.id in item.board.settled:
        hint = item.command("undo" if task.id in item.state.landed else "retry", task.id)
        raise InputError(
            "not-open", f"task {task.id} is already {item.board.state(task)}", hint=f"To reopen it: {hint}"
        )
    if waits := item.board.waits_for(task):
        message = f"task {task.id} waits for task {listing(waits)}"
        raise InputError("task-waits", message, hint=f"See what is ready: phasegate next {item.target}")
    if task.id in (running_tasks(item) or ()):
        raise Paused("task-taken", f"a run is working on task {task.id}", hint=f"phasegate next {item.target}")
    return task


def _free_task(item: Item, task_id: str | None) -> Task:
    claims = claims_on(item)
    if task_id is None:
        taken, length = {*claims, *(running_tasks(item) or ())}, remaining_path(item.plan.tasks)
        if not (ready := [task for task in item.board.ready() if task.id not in taken]):
            status = status_of(item)
            raise Waiting("nothing-ready", f"no task is free to start: {status.reason}", hint=status.next)
        return max(ready, key=lambda task: length.get(task.id, 1))
    task = require_open(item, task_id)
    if claim := claims.get(task.id):
        hint = f"Take another, or free it: {item.command('start', task.id)} --release"
        raise Paused("task-taken", f"{claim.by} has already started task {task.id}", hint=hint)
    return task
