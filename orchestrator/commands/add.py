"""`add`: one more task in a plan. A started item records the change at once."""

from pathlib import Path

from msgspec import Struct

from orchestrator.commands.opening import open_active
from orchestrator.commands.show import TaskOutline, task_outline
from orchestrator.errors import InputError
from orchestrator.items.item import saved_file
from orchestrator.items.options import NO_OPTIONS
from orchestrator.items.rules import with_current_rules
from orchestrator.items.target import PlanFile, find_plan
from orchestrator.items.transaction import Edits, Transaction
from orchestrator.plan.append import NewTask, append_task
from orchestrator.plan.model import Task


class AddedTask(Struct):
    plan: str
    task: TaskOutline
    committed: bool
    flags: list[str]
    """Raised by edits that were saved in the plan, and committed along with the task."""


def add(folder: Path, target: str | None, new: NewTask) -> AddedTask:
    found, project = find_plan(folder, target)
    if project:
        project.require_person("add")
    if isinstance(found, PlanFile):
        path = (project and project.relative(found.path)) or str(found.path)
        return AddedTask(path, task_outline(_write(found, path, new), done=False), False, [])
    tx = open_active(found.project, target)
    # A run may land a task meanwhile. The new one is then added again, to the plan with that tick.
    task = tx.retry(lambda: _commit(tx, new))
    flags = [str(flag) for flag in tx.item.state.flags if flag not in found.state.flags]
    return AddedTask(tx.item.plan_path, task_outline(task, done=False), True, flags)


def _write(file: PlanFile, name: str, new: NewTask) -> Task:
    data, task = append_task(file.data, name, new)
    try:
        file.path.write_bytes(data)
    except OSError as error:
        raise InputError("cannot-add", f"{name}: {error.strerror}", hint="Make the plan writable.") from None
    return task


def _commit(tx: Transaction, new: NewTask) -> Task:
    item = tx.item
    saved = saved_file(item, item.plan_path)
    data, task = append_task(saved or item.plan_data, item.plan_path, new, item.how_to_read)
    edits = Edits(handed={item.plan_path: saved} if saved else {})
    tx.commit(f"add task {task.id}", with_current_rules(item.with_plan(data), NO_OPTIONS), edits)
    return tx.item.board.task(task.id)
