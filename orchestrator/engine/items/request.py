"""Turns a request into the item that it means, or refuses it before anything has changed."""

from orchestrator.engine.inputs import with_saved_plan
from orchestrator.engine.item import Item
from orchestrator.engine.items.footing import Footing
from orchestrator.engine.items.ground import require_plain_plan, require_real_folders
from orchestrator.engine.items.newitem import new_item
from orchestrator.engine.items.planfile import PlanFile
from orchestrator.engine.items.target import resolve
from orchestrator.engine.options import Options
from orchestrator.engine.project import Project
from orchestrator.engine.rules import require_allowed_workflow, with_current_rules
from orchestrator.errors import InputError
from orchestrator.text import listing


def item_to_look_at(project: Project, target: str | None) -> Item:
    return as_it_stands(project, resolve(project, target))


def as_it_stands(project: Project, found: Item | PlanFile) -> Item:
    return new_item(project, found, Options()) if isinstance(found, PlanFile) else with_saved_plan(found)


def item_to_run(project: Project, found: Item | PlanFile, options: Options, footing: Footing | None = None) -> Item:
    """The item as the run would find it: with any saved edit to its plan, and with the checks asked for."""
    if isinstance(found, PlanFile):
        item = new_item(project, found, options, footing)
        require_allowed_workflow(item)
        require_plain_plan(item)
    elif found.state.completed:
        return found
    else:
        _require_same_workflow(found, options)
        item = with_current_rules(with_saved_plan(found), options)
    require_real_folders(item)
    if options.task:
        task = item.board.task(options.task)
        if item.board.state(task) == "waiting":
            waits = item.board.waits_for(task)
            hint = f"Run --task {waits[0]} first, or leave --task out."
            raise InputError("task-waits", f"task {task.id} waits for task {listing(waits)}", hint=hint)
    return item


def _require_same_workflow(item: Item, options: Options) -> None:
    if options.workflow and item.project.workflow(options.workflow).name != item.workflow.name:
        message = f"{item.id} started on the {item.workflow.name!r} workflow, and keeps it"
        raise InputError("workflow-pinned", message, hint="Leave --workflow out.")
