"""Makes an item out of a plan, in memory. Nothing is written until its first commit."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from orchestrator.errors import InputError, Waiting
from orchestrator.items.base import base_named
from orchestrator.items.change import destination, owner
from orchestrator.items.item import Item, with_saved_plan
from orchestrator.items.options import Options
from orchestrator.items.project import BRANCH_PREFIX, Project
from orchestrator.items.remembered import switches
from orchestrator.items.rules import with_current_rules
from orchestrator.items.store import ItemRef, Store
from orchestrator.items.target import OWN_NAME, PlanFile, item_name, resolve, source_of
from orchestrator.journal.codec import new_record
from orchestrator.journal.marks import mark_of
from orchestrator.journal.records import Started
from orchestrator.journal.state import fold
from orchestrator.repo.refs import is_only_begun
from orchestrator.text import first_free, listing
from orchestrator.workflow.model import Workflow


class StartPoint(NamedTuple):
    tip: str
    to_merge: dict[str, str]
    """By branch, the commits that `tip` has yet to take in."""
    branches: list[str]
    """Where all of that comes from."""
    base_branch: str
    stacked: bool


def new_item(project: Project, file: PlanFile, options: Options, start_point: StartPoint | None = None) -> Item:
    """Without a `start_point`, it starts from the checked-out commit."""
    tip, current, default = project.head(), project.repo.branch() or "", project.default_branch()
    others = [place.started for place in Store(project).places()]
    path = project.relative(file.path)
    own_folder = _own_folder(project, path)
    item_id = _free_id(project, item_name(file.path, project), {other.item for other in others}, current, own_folder)
    folder = own_folder or f"{project.work}/{item_id}"
    own_branch = BRANCH_PREFIX + item_id
    stacked = current not in (default, own_branch) and any(other.branch == current for other in others)
    is_apart = stacked or current in (default, "") or not switches(project, options)
    branch = own_branch if is_apart and not options.here else current
    base_branch = current if stacked or branch != current != "" else default or current
    if start_point:
        tip, branch, base_branch, stacked = start_point.tip, own_branch, start_point.base_branch, start_point.stacked
    in_place = path and (own_folder or not project.repo.is_ignored(path))
    started = Started(
        item=item_id,
        workflow=_workflow(project, file, options),
        plan=path if path and in_place else f"{folder}/{OWN_NAME}",
        source=source_of(file.path, project),
        title=file.plan.title,
        branch=branch,
        base_branch=base_branch,
        base=tip,
        ticked=tuple(task.id for task in file.plan.tasks if task.done),
        ticked_titles=tuple(task.title for task in file.plan.tasks if task.done),
        ticked_words=tuple(mark_of(task).words for task in file.plan.tasks if task.done),
        stacked=stacked,
        lane=file.plan.front.lane,
        grade=file.plan.front.grade,
        reading=project.how_to_read.version,
        tasks_under=project.how_to_read.heading,
    )
    if not file.plan.tasks and not started.workflow.writes_plan:
        raise InputError("bad-plan", f"{file.path}:1: the plan has no tasks", hint="Add one: phasegate add TITLE")
    record = new_record(started, clock=0)
    state = fold([record], folder).numbered_by(file.plan)
    item = Item(project, started.branch, tip, folder, state, file.plan, file.data, (record,))
    return with_current_rules(item, options)


def _workflow(project: Project, file: PlanFile, options: Options) -> Workflow:
    """The user may name any file. A plan may not, since the file would be read and then committed in a record."""
    named = "" if options.workflow else file.plan.front.workflow
    if named and any(
        os.path.lexists(path) and not project.relative(path) for path in (Path(named), project.root / named)
    ):
        message = f"{file.path} names the workflow {named!r}, which is outside the repository"
        raise InputError("unknown-workflow", message, hint="If you mean that file, give it with --workflow.")
    return project.workflow(options.workflow or named or project.settings.workflow)


def _own_folder(project: Project, path: str | None) -> str | None:
    """A plan that is already in a folder of its own, under the work folder, keeps it."""
    plan = PurePosixPath(path or "")
    return str(plan.parent) if plan.name == OWN_NAME and str(plan.parent).startswith(f"{project.work}/") else None


def _free_id(project: Project, name: str, taken: set[str], current: str, own_folder: str | None) -> str:
    repo = project.repo

    def is_free(candidate: str) -> bool:
        branch, folder = BRANCH_PREFIX + candidate, f"{project.work}/{candidate}"
        in_use = folder == project.archive or (not own_folder and os.path.lexists(project.root / folder))
        is_ours = branch == current or repo.tip(branch) in (None, project.head()) or is_only_begun(repo, branch)
        return candidate not in taken and not in_use and is_ours

    return first_free(name, is_free)


def start_point_for(
    store: Store, earlier: Sequence[ItemRef], options: Options, *, apart: bool = False
) -> StartPoint | None:
    """The base branch as it is now, with those of the `earlier` items that it lacks."""
    current = store.project.repo.branch() or ""
    if options.base:
        return _chosen(store, earlier, options)
    if options.here:
        _require_here(store, earlier)
    if options.here or not (earlier or apart):
        return None
    home = _home(store, current)
    lower = [store.at_home(place) for place in earlier if not store.holds(store.tips[home], place)]
    if home == current and not (lower or apart):
        return None
    heads = {place.branch: place.tip for place in lower} | {home: store.tips[home]}
    if not owner(store, current):
        # This may be the new item's own branch, from a run that was cut off before its first commit.
        heads[current] = store.tips[current]
    needed = store.project.repo.independent(*heads.values())
    branches = list({commit: branch for branch, commit in reversed(heads.items()) if commit in needed}.values())[::-1]
    to_merge = {branch: heads[branch] for branch in branches[1:]}
    return StartPoint(heads[branches[0]], to_merge, branches, lower[0].started.branch if lower else home, bool(lower))


def _chosen(store: Store, earlier: Sequence[ItemRef], options: Options) -> StartPoint:
    assert options.base
    if options.here:
        raise InputError("usage", "--base and --here contradict each other", hint="Leave one out.")
    base = base_named(store, options.base)
    if missing := [place.started.item for place in earlier if not store.holds(base.base, place)]:
        message = f"{options.base} lacks the code of {listing(missing)}, which the plan waits for"
        raise Waiting("prerequisite-unmerged", message, hint="Leave --base out, to start on top of that code.")
    return StartPoint(base.base, {}, [options.base], base.base_branch, base.stacked)


def _home(store: Store, current: str) -> str:
    """A run leaves its item's branch checked out, which is no sign that the next item should build on it."""
    if not current.startswith(BRANCH_PREFIX):
        return current
    started = owner(store, current)
    home = destination(store, started) if started else store.project.default_branch()
    return home if home and home in store.tips else current


def _require_here(store: Store, earlier: Sequence[ItemRef]) -> None:
    head = store.project.head()
    if missing := [place.started.item for place in earlier if not store.holds(head, place)]:
        message = f"this branch lacks the code of {listing(missing)}, which the plan waits for"
        raise Waiting("prerequisite-unmerged", message, hint="Leave --here out, to start on top of that code.")


def item_to_look_at(project: Project, target: str | None) -> Item:
    return as_it_stands(project, resolve(project, target))


def as_it_stands(project: Project, found: Item | PlanFile) -> Item:
    return new_item(project, found, Options()) if isinstance(found, PlanFile) else with_saved_plan(found)
