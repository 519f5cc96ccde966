"""`reopen`: an archived item comes back for another round."""

from dataclasses import replace
from pathlib import PurePosixPath

from orchestrator.engine.actions.guards import get_ready, holding
from orchestrator.engine.actions.reviewing import go_on
from orchestrator.engine.item import Item
from orchestrator.engine.items.target import resolve_started
from orchestrator.engine.ledger import Edits
from orchestrator.engine.logs import COMPLETE_LOG
from orchestrator.engine.progress import Listener
from orchestrator.engine.project import Project
from orchestrator.engine.start import resume
from orchestrator.errors import InputError
from orchestrator.journal.records import Moved, Reopened
from orchestrator.workflow.machine import PhaseMachine


def reopen(project: Project, target: str | None, say: Listener) -> Item:
    get_ready(project, "reopen")
    item = resolve_started(project, target)
    if not item.state.completed:
        raise InputError("not-archived", f"{item.id} is still active", hint=f"phasegate status {item.target}")
    if not (reviews := item.workflow.before(item.state.phase, "review")):
        message = f"the {item.workflow.name} workflow has no review to go back to"
        raise InputError("no-review", message, hint="Write a new plan for the further work: phasegate new NAME")
    folder = _old_folder(item)
    with holding(item):
        ledger = resume(item, say)
        ledger.commit("reopen", *_brought_back(ledger.item, folder, reviews[-1]))
    return go_on(ledger.item, say)


def _old_folder(item: Item) -> str:
    plan, work = PurePosixPath(item.state.started.plan), item.project.work
    folder = str(plan.parent) if plan.parent.is_relative_to(work) and str(plan.parent) != work else f"{work}/{item.id}"
    if item.project.repo.objects.id(f"{item.tip}:{folder}"):
        message = f"{item.id} cannot go back to {folder}, which is in use"
        raise InputError("folder-taken", message, hint="Finish or move what is there first.")
    return folder


def _brought_back(item: Item, folder: str, review: str) -> tuple[Item, Edits]:
    """The plan goes back where it was, unless another file has taken its place."""
    assert item.state.completed
    archived, home, by = f"{folder}/{item.state.completed.plan}", item.state.started.plan, item.project.repo.user()
    is_free = item.read(home) is None and not (item.project.root / home).exists()
    plan = home if is_free or item.read(home) == item.plan_data else archived
    target = PhaseMachine(item.workflow, item.state.phase).go_back(review)
    reopened = item.after(Reopened(by, plan), Moved(item.state.phase, target, "stale", f"reopened by {by}"))
    files = {f"{folder}/{COMPLETE_LOG}": None, archived: None, plan: item.plan_data}
    return replace(reopened, folder=folder), Edits(files, moves={item.folder: folder})
