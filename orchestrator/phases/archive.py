"""The `archive` phase: `complete.log` and the move, in one commit."""

import re
import time
from dataclasses import replace
from pathlib import PurePosixPath

from msgspec import structs

from orchestrator.checks.runner import checking, excusing
from orchestrator.errors import Failed
from orchestrator.items.change import own_change
from orchestrator.items.item import Item
from orchestrator.items.logs import COMPLETE_LOG, complete_log
from orchestrator.items.target import OWN_NAME, stays_in_place
from orchestrator.items.transaction import Edits, Transaction
from orchestrator.items.workspace import Workspace
from orchestrator.journal.records import Completed
from orchestrator.text import first_free

_RELATIVE_LINK = re.compile(rb"\](?:\(|: )(?!\w+:|[#/])")
_OF_TOOLS = ("cursor", "gsd", "ralph")
_SPECS = ("spec.md", "requirements.md", "prd.md", "PRD.md", "metadata.json")
_WELL_KNOWN = re.compile(
    r"""(?:^|/) (?: (?i:to-?dos?|roadmap|backlog|@?fix_plan|tasks-[^/]*|[^/]*\.story)\.md$ | IMPLEMENTATION_PLAN\.md$
    | \.(?:cursor|planning|ralph|agent-os|agent)/ | conductor/tracks/ | stories/ | _bmad-output/ )""",
    re.VERBOSE,
)


def archive(tx: Transaction) -> None:
    item = _with_confirmed(tx.item)
    inside, name = item.plan_path.startswith(f"{item.folder}/"), item.name_of(item.plan_path)
    done = replace(item.after(Completed(item.code(), name, own_change(item).files)), folder=_free_folder(item))
    files: dict[str, bytes | None] = {f"{done.folder}/{COMPLETE_LOG}": complete_log(done, tx.commits)}
    leaves = not (inside or _is_looked_for(item) or tx.space.options.keep_plan)
    if not inside:
        files[item.plan_path] = None if leaves else item.plan_data
    candidate = tx.prepare_chore("complete and archive", done, Edits(files, moves={item.folder: done.folder}))
    if item.project_checks and (_RELATIVE_LINK.search(item.plan_data) or ((inside or leaves) and _is_named(item))):
        _require_checks_hold(tx.space, item, candidate.item.tip, can_stay=leaves)
    tx.publish(candidate)


def _with_confirmed(item: Item) -> Item:
    """With the marks of the manual steps that a person has confirmed in the review."""
    confirmed = {flag.task for flag in item.state.cleared if flag.kind == "manual"} & item.state.landed.keys()
    for task in item.plan.tasks:
        if task.id in confirmed and (task.by_person or task.manual_boxes):
            item = item.with_ticked(structs.replace(task, boxes=(*task.boxes, *task.manual_boxes)))
    return item


def _is_looked_for(item: Item) -> bool:
    """Whether another tool, or a person, expects the plan where it is."""
    plan, objects = PurePosixPath(item.plan_path), item.project.repo.objects
    if stays_in_place(item.plan_path) or item.plan.dialect in _OF_TOOLS or _WELL_KNOWN.search(item.plan_path):
        return True
    return bool(plan.parent.name) and any(objects.id(f"{item.tip}:{plan.with_name(name)}") for name in _SPECS)


def _require_checks_hold(space: Workspace, item: Item, commit: str, *, can_stay: bool) -> None:
    # Results are kept by the digest of the code alone, which the archive does not change.
    with checking(space, item, commit, aside="once archived", code=item.project.repo.tree_of(commit)) as runner:
        results = [runner.check(command, excusing(item)) for command in item.project_checks]
    if failed := next((result for result in results if not result.holds), None):
        message = f"`{failed.command}` {failed.outcome} once {item.plan_path} is moved to the archive"
        hint = f"To leave the plan where it is: phasegate run {item.target} --keep-plan"
        if not can_stay:
            hint = f"Have the check leave out {item.project.work}/, commit that, then: phasegate run {item.target}"
        raise Failed("archive-breaks-check", f"{message}:\n{failed.output}".rstrip(), hint=hint)


def _is_named(item: Item) -> bool:
    """Whether the code or a check names what moves."""
    plan = PurePosixPath(item.plan_path)
    names = {
        item.id,
        item.id if plan.name == OWN_NAME else plan.stem,
        *([str(plan.parent)] if plan.parent.name else []),
    }
    patterns = [word for name in names for word in ("-e", name)]
    others = (f":(exclude,literal){path}" for path in item.own_paths)
    in_checks = any(name in command for name in names for command in item.project_checks)
    return in_checks or not item.project.repo.git.ask("grep", "-qIFw", *patterns, item.tip, "--", *others).code


def _free_folder(item: Item) -> str:
    folder = f"{item.project.archive}/{time.strftime('%Y/%m', time.gmtime())}/{item.id}"
    return first_free(folder, lambda path: not item.project.repo.objects.id(f"{item.tip}:{path}"))
