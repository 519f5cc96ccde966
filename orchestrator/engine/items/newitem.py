"""Makes an item out of a plan, in memory. Nothing is written until its first commit."""

import os
from itertools import chain, count
from pathlib import Path, PurePosixPath

from orchestrator.engine.item import Item
from orchestrator.engine.items.catalog import Catalog
from orchestrator.engine.items.footing import Footing
from orchestrator.engine.items.planfile import OWN_NAME, PlanFile, item_name, source_of
from orchestrator.engine.options import Options
from orchestrator.engine.project import BRANCH_PREFIX, Project
from orchestrator.engine.rules import with_current_rules
from orchestrator.errors import InputError
from orchestrator.journal.codec import new_record
from orchestrator.journal.marks import mark_of
from orchestrator.journal.records import Started
from orchestrator.journal.state import fold
from orchestrator.repo.refs import is_only_begun
from orchestrator.workflow.model import Workflow


def new_item(project: Project, file: PlanFile, options: Options, footing: Footing | None = None) -> Item:
    """Without a `footing`, it starts from the checked-out commit."""
    tip, current, default = project.head(), project.repo.branch() or "", project.default_branch()
    others = [place.started for place in Catalog(project).places()]
    path = project.relative(file.path)
    own_folder = _own_folder(project, path)
    item_id = _free_id(project, item_name(file.path, project), {other.item for other in others}, current, own_folder)
    folder = own_folder or f"{project.work}/{item_id}"
    own_branch = BRANCH_PREFIX + item_id
    stacked = current not in (default, own_branch) and any(other.branch == current for other in others)
    branch = own_branch if (stacked or current in (default, "")) and not options.here else current
    base_branch = current if stacked else default or current
    if footing:
        tip, branch, base_branch, stacked = footing.tip, own_branch, footing.base_branch, footing.stacked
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

    return next(filter(is_free, chain([name], (f"{name}-{number}" for number in count(2)))))
