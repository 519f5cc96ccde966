"""The way back out of the archive."""

from dataclasses import replace
from pathlib import PurePosixPath

from orchestrator.errors import InputError
from orchestrator.items.item import Item
from orchestrator.items.logs import COMPLETE_LOG
from orchestrator.items.transaction import Edits
from orchestrator.journal.records import Reopened
from orchestrator.phases.facts import facts_of
from orchestrator.phases.loop import move
from orchestrator.phases.next_step import PhaseOutcome


def brought_back(item: Item, outcome: PhaseOutcome | None, *, synced: bool = False) -> tuple[Item, Edits]:
    """What to commit. The plan goes back where it was, unless another file has taken its place."""
    assert item.state.completed
    folder, home = active_folder(item), item.state.started.plan
    archived, is_here = f"{folder}/{item.state.completed.plan}", item.project.repo.branch() == item.branch
    is_free = item.read(home) is None and not (is_here and (item.project.root / home).exists())
    plan = home if is_free or item.read(home) == item.plan_data else archived
    reopened = item.after(Reopened(item.project.repo.user(), plan, synced))
    if outcome:
        reopened = reopened.after(move(facts_of(reopened), outcome))
    files = {f"{folder}/{COMPLETE_LOG}": None, archived: None, plan: item.plan_data}
    return replace(reopened, folder=folder), Edits(files, moves={item.folder: folder})


def active_folder(item: Item) -> str:
    plan, work = PurePosixPath(item.state.started.plan), item.project.work
    folder = str(plan.parent) if plan.parent.is_relative_to(work) and str(plan.parent) != work else f"{work}/{item.id}"
    if item.project.repo.objects.id(f"{item.tip}:{folder}"):
        message = f"{item.id} cannot go back to {folder}, which is in use"
        raise InputError("folder-taken", message, hint="Finish or move what is there first.")
    return folder
