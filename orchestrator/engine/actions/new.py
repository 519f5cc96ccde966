"""`new`: a plan from the template. Where the workflow begins with documents, the item starts at once."""

from pathlib import Path

from orchestrator.engine.actions.run import run_item
from orchestrator.engine.item import Item
from orchestrator.engine.items.catalog import Catalog
from orchestrator.engine.items.newitem import new_item
from orchestrator.engine.items.planfile import OWN_NAME, PlanFile, item_name
from orchestrator.engine.items.target import resolve_started
from orchestrator.engine.options import Options
from orchestrator.engine.progress import Listener
from orchestrator.engine.project import Project
from orchestrator.errors import InputError
from orchestrator.plan.reader import read_plan
from orchestrator.text import one_line


def new(project: Project, name: str, workflow_name: str | None, goal: str, say: Listener) -> Item:
    project.require_person("new")
    workflow = project.workflow(workflow_name or project.settings.workflow)
    project.require_committable() if workflow.writes_plan else project.head()
    path = _free_path(project, name)
    title = one_line(name.rpartition("/")[2])
    pinned = workflow_name or (project.settings.workflow if workflow.writes_plan else None)
    values = {"title": title, "goal": goal, "workflow": pinned, "example": not workflow.writes_plan}
    data = project.templates.document(OWN_NAME, **values)
    file = PlanFile(path, data, read_plan(data, str(path), may_be_empty=workflow.writes_plan))
    item = new_item(project, file, Options(workflow=workflow_name))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    if not workflow.writes_plan:
        return item
    run_item(project, str(path), Options(no_agent=True), say)
    return resolve_started(project, item.id)


def _free_path(project: Project, name: str) -> Path:
    """A slash in the name puts the item under a parent folder."""
    parts = [item_name(Path(f"{part}.md"), None) for part in name.split("/") if any(map(str.isalnum, part))]
    if not parts or f"{project.work}/{parts[0]}" == project.archive:
        raise InputError("usage", f"{name!r} cannot name an item", hint="Use a few words, as in rate-limit.")
    folder = project.root.joinpath(project.work, *parts)
    if folder.exists() or any(place.started.item == parts[-1] for place in Catalog(project).active()):
        hint = f"Choose another name, or see that one: phasegate status {parts[-1]}"
        raise InputError("item-exists", f"there is already an item called {parts[-1]}", hint=hint)
    return folder / OWN_NAME
