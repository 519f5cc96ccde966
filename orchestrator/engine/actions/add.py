"""`add`: one more task in a plan. A started item records the change at once."""

from pathlib import Path

from msgspec import Struct

from orchestrator.engine.actions.outline import TaskOutline, find_plan, task_outline
from orchestrator.engine.actions.steering import open_active
from orchestrator.engine.inputs import saved_file
from orchestrator.engine.items.planfile import PlanFile
from orchestrator.engine.ledger import Edits, Ledger
from orchestrator.engine.options import Options
from orchestrator.engine.rules import with_current_rules
from orchestrator.errors import InputError
from orchestrator.plan.append import NewTask, append_task
from orchestrator.plan.model import Task
from orchestrator.repo.checkout.publish import BranchMoved


class Added(Struct):
    plan: str
    task: TaskOutline
    committed: bool
    flags: list[str]
    """Raised by edits that were saved in the plan, and committed along with the task."""


def add(folder: Path, target: str | None, new: NewTask) -> Added:
    found, project = find_plan(folder, target)
    if project:
        project.require_person("add")
    if project is None or isinstance(found, PlanFile):
        assert isinstance(found, PlanFile)
        path = (project and project.relative(found.path)) or str(found.path)
        return Added(path, task_outline(_write(found, path, new), done=False), False, [])
    ledger = open_active(project, target)
    task = _commit(ledger, new)
    flags = [str(flag) for flag in ledger.item.state.flags if flag not in found.state.flags]
    return Added(ledger.item.plan_path, task_outline(task, done=False), True, flags)


def _write(file: PlanFile, name: str, new: NewTask) -> Task:
    data, task = append_task(file.data, name, new)
    try:
        file.path.write_bytes(data)
    except OSError as error:
        raise InputError("cannot-add", f"{name}: {error.strerror}", hint="Make the plan writable.") from None
    return task


def _commit(ledger: Ledger, new: NewTask) -> Task:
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
