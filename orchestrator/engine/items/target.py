"""What a TARGET on the command line means: an item, or a plan that has none yet."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from orchestrator.engine.item import Item
from orchestrator.engine.items.catalog import Catalog, Place
from orchestrator.engine.items.planfile import (
    OWN_NAME,
    PlanFile,
    item_name,
    open_plan,
    plan_in,
    source_of,
    stays_in_place,
)
from orchestrator.engine.project import Project
from orchestrator.errors import InputError, suggest
from orchestrator.journal.records import Planned
from orchestrator.plan.ticks import digest
from orchestrator.text import listing


def resolve(project: Project, target: str | None) -> Item | PlanFile:
    catalog = Catalog(project)
    target = target or (os.environ.get("PHASEGATE_ITEM") if project.from_worktree else None)
    if not target:
        return catalog.load(_only_item(catalog))
    path = plan_in(Path(target))
    if not path.is_file():
        if places := [place for place in catalog.places(namesakes(target)) if place.started.item == target]:
            return catalog.load(min(places, key=_preference))
        path = next((file for file in plans_in_work_folder(project) if file.parent.name == target), path)
    if item := _item_of(catalog, path):
        return item
    if not path.is_file() and not path.suffix:
        known = [place.started.item for place in catalog.places()]
        hint = suggest(target, known) if known else "Give the path of a Markdown plan."
        raise InputError("unknown-item", f"there is no plan or item called {target!r}", hint=hint)
    return open_plan(path)


def resolve_started(project: Project, target: str | None) -> Item:
    found = resolve(project, target)
    if isinstance(found, PlanFile):
        raise InputError("not-started", f"{found.path} has not been started", hint=f"phasegate run {found.path}")
    return found


def plans_in_work_folder(project: Project) -> list[Path]:
    files = []
    for folder, subfolders, names in os.walk(project.root / project.work):
        subfolders[:] = sorted(name for name in subfolders if Path(folder, name) != project.root / project.archive)
        if OWN_NAME in names:
            files.append(Path(folder, OWN_NAME))
    return files


def namesakes(name: str) -> Callable[[str], bool]:
    """Matches the folders that an item of this name can have, given that a clash adds a number to either."""
    pattern = re.compile(rf"{re.escape(name)}(-\d+)*|{re.escape(re.sub(r'-[0-9]+$', '', name))}")
    return lambda folder: bool(pattern.fullmatch(folder))


def _only_item(catalog: Catalog) -> Place:
    """The active item, looking on this branch first. Failing that, the one that was finished here."""
    branch, active = catalog.project.repo.branch(), catalog.active()
    if not (places := [place for place in active if place.branch == branch]):
        finished = [place for place in catalog.places() if place.here and place.started.branch == branch]
        places = active or finished or catalog.places()
    if len(places) == 1:
        return places[0]
    if places:
        names = listing([place.started.item for place in places])
        raise InputError("ambiguous-item", f"there are several items: {names}", hint="Name the one that you mean.")
    raise InputError("no-item", "no item has been started here", hint="Start one: phasegate run PLAN.md")


def _item_of(catalog: Catalog, path: Path) -> Item | None:
    project = catalog.project
    source, folder = source_of(path, project), project.relative(path.parent) or ""
    in_folder = folder.startswith(f"{project.work}/")
    places = catalog.places(namesakes(path.resolve().parent.name if in_folder else item_name(path, project)))
    for place in sorted(places, key=_preference):
        if place.folder == folder:
            return catalog.load(place)
        if source in (place.started.source, place.started.plan):
            item = catalog.load(place)
            if not path.is_file() or _is_same_plan(item, place, path):
                return item
    return None


def _is_same_plan(item: Item, place: Place, path: Path) -> bool:
    """Whether a file at the path of an item's plan is that plan, or a new one that took its name."""
    started = place.started
    moved_away = started.source == started.plan and not stays_in_place(started.plan)
    if place.here and not place.archived:
        return True
    if place.here and moved_away:
        return False
    file = open_plan(path)
    versions = {record.event.digest for record in item.state.records if isinstance(record.event, Planned)}
    return digest(file.data) in versions or (not place.archived and file.plan.title == started.title)


def _preference(place: Place) -> tuple[bool, bool, int]:
    """Active before archived, near before far, and a later namesake before an earlier one."""
    number = re.search(r"-(\d+)$", place.started.item)
    return place.archived, not place.here, -int(number[1]) if number else 0
