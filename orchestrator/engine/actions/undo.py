"""`undo`: a landed task is reverted in a new commit, and is open again."""

from contextlib import suppress
from typing import NamedTuple

from orchestrator.engine.actions.guards import holding, require_active
from orchestrator.engine.context import Run
from orchestrator.engine.driver import settle
from orchestrator.engine.item import Item
from orchestrator.engine.items.target import resolve_started
from orchestrator.engine.messages import chore_message
from orchestrator.engine.opening import Opening
from orchestrator.engine.options import Options
from orchestrator.engine.progress import Listener
from orchestrator.engine.project import Project
from orchestrator.errors import Failed, InputError
from orchestrator.journal.records import Undone
from orchestrator.plan.graph import dependents
from orchestrator.plan.ticks import untick
from orchestrator.repo.checkout.publish import BranchMoved
from orchestrator.repo.worktrees.hooks import HookRefused
from orchestrator.text import listing, printable


class Undoing(NamedTuple):
    item: Item
    tasks: list[str]
    """The task, and any that landed in the same commit."""
    reverted: list[str]
    dependents: list[str]


def undo(project: Project, target: str | None, task_id: str, say: Listener) -> Undoing:
    project.require_person("undo")
    opening = Opening(project, require_active(resolve_started(project, target)).id, Options(no_agent=True))
    item = opening.item
    if (task := item.board.task(task_id)).id not in item.state.landed:
        hint = "Untick its boxes in the plan." if task.id in item.board.unproved else f"phasegate status {item.target}"
        raise InputError("not-landed", f"task {task.id} has not landed, so there is nothing to undo", hint=hint)
    with holding(item):
        run = opening.open(say)
        while True:
            with suppress(BranchMoved):
                run.catch_up()
                undoing = _revert(run, task.id)
                settle(run)
                return undoing._replace(item=run.item)


def _revert(run: Run, task_id: str) -> Undoing:
    item, repo, commit = run.item, run.item.project.repo, run.ledger.commits.get(task_id)
    if not commit:
        hint = "It may have been squashed. Revert its change yourself, and add a task for the rest: phasegate add"
        raise InputError("no-commit", f"no commit on {item.branch} has the trailer of task {task_id}", hint=hint)
    ids = [other for other in item.board.tasks if run.ledger.commits.get(other) == commit]
    later = dependents(item.plan.tasks, ids)
    with run.ledger.pool.lease(item.tip, bare=True) as worktree:
        paths = [change.path for change in repo.changes(f"{commit}^", commit) if not item.owns(change.path)]
        if conflicts := worktree.revert(commit, paths):
            message = f"task {task_id} cannot be undone: later work changed the same lines of {listing(conflicts)}"
            landed = [other for other in later if other in item.state.landed]
            hint = f"Undo that first: {item.command('undo', landed[-1])}" if landed else "Revert that work first."
            raise Failed("conflict", message, hint=hint)
        undone = item.after(*(Undone(each, repo.user(), tuple(map(printable, paths))) for each in ids))
        for each in ids:
            undone = undone.with_plan(untick(undone.plan_data, item.board.tasks[each]))
        try:
            made = run.ledger.prepare(worktree, undone, chore_message(item, f"undo task {listing(ids)}"))
        except HookRefused as refusal:
            message = f"a git hook refused to undo task {task_id}:\n{refusal.output}"
            raise Failed("hook-refused", message, hint="Satisfy the hook, then run the same command again.") from None
    run.ledger.publish(undone, made)
    return Undoing(run.item, ids, paths, later)
