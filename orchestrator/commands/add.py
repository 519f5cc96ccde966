"""`add`: one more task in a plan. A started item records the change at once."""

from pathlib import Path

from msgspec import Struct

from orchestrator.commands.show import TaskOutline, task_outline
from orchestrator.commands.steering import open_active
from orchestrator.errors import InputError
from orchestrator.items.item import saved_file
from orchestrator.items.options import Options
from orchestrator.items.rules import with_current_rules
from orchestrator.items.target import PlanFile, find_plan
from orchestrator.items.transaction import Edits, Transaction
from orchestrator.plan.append import NewTask, append_task
from orchestrator.plan.model import Task
from orchestrator.repo.checkout import BranchMoved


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
    if project is None or isinstance(found, PlanFile):
        assert isinstance(found, PlanFile)
        path = (project and project.relative(found.path)) or str(found.path)
        return AddedTask(path, task_outline(_write(found, path, new), done=False), False, [])
    ledger = open_active(project, target)
    task = _commit(ledger, new)
    flags = [str(flag) for flag in ledger.item.state.flags if flag not in found.state.flags]
    return AddedTask(ledger.item.plan_path, task_outline(task, done=False), True, flags)


def _write(file: PlanFile, name: str, new: NewTask) -> Task:
    data, task = append_task(file.data, name, new)
    try:
        file.path.write_bytes(data)
    except OSError as error:
        raise InputError("cannot-add", f"{name}: {error.strerror}", hint="Make the plan writable.") from None
    return task


def _commit(ledger: Transaction, new: NewTask) -> Task:
    """A run may land a task meanwhile. The new one is then added again, to the plan with that tick."""
    while True:
        item = ledger.item
        saved = saved_file(item, item.plan_path)
        data, task = append_task(saved or item.plan_data, item.plan_path, new)
        edits = Edits(handed={item.plan_path: saved} if saved else {})
        try:
            ledger.commit(f"add task {task.id}", with_current_rules(item.with_plan(data), Options()), edits)
            return ledger.item.board.task(task.id)
        except BranchMoved:
            ledger.refresh()
