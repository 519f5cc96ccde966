"""`abandon` ends an item early, and `reopen` brings back one that has ended either way."""

from orchestrator.commands.opening import get_ready, holding
from orchestrator.commands.review import go_on
from orchestrator.commands.steering import required_words
from orchestrator.errors import InputError
from orchestrator.items.change import has_arrived
from orchestrator.items.item import Item
from orchestrator.items.project import Project
from orchestrator.items.start import resume
from orchestrator.items.target import resolve_started
from orchestrator.items.transaction import Transaction
from orchestrator.items.workspace import Workspace
from orchestrator.journal.records import Abandoned, Resumed
from orchestrator.phases.next_step import PhaseOutcome
from orchestrator.phases.reopening import active_folder, brought_back
from orchestrator.progress import Listener
from orchestrator.text import one_line
from orchestrator.workflow.model import STALE


def abandon(project: Project, target: str | None, reason: str) -> Item:
    get_ready(project, "abandon")
    item, by = resolve_started(project, target), project.repo.user()
    reason = required_words(one_line(reason), "reason")
    if item.state.abandoned:
        return item
    if item.state.completed and has_arrived(item):
        message = f"{item.id} is complete and merged, so there is nothing to abandon"
        raise InputError("already-merged", message, hint="To take its change out, use `git revert`.")
    with holding(item):
        item = Transaction.begin(item, space := Workspace(project)).record("abandon", lambda _: Abandoned(by, reason))
    space.pool.clear()
    return item


def reopen(project: Project, target: str | None, say: Listener) -> Item:
    get_ready(project, "reopen")
    item, by = resolve_started(project, target), project.repo.user()
    if item.state.abandoned:
        with holding(item):
            return resume(item, Workspace(project, say)).record("resume", lambda _: Resumed(by))
    if not item.state.completed:
        raise InputError("not-archived", f"{item.id} is still active", hint=f"phasegate status {item.target}")
    if not (reviews := item.workflow.before(item.state.phase, "review")):
        message = f"the {item.workflow.name} workflow has no review to go back to"
        raise InputError("no-review", message, hint="Write a new plan for the further work: phasegate new NAME")
    active_folder(item)
    outcome = PhaseOutcome(STALE, f"reopened by {by}", back_to=reviews[-1])
    with holding(item):
        tx = resume(item, Workspace(project, say))
        tx.retry(lambda: tx.commit("reopen", *brought_back(tx.item, outcome)))
    return go_on(tx.item, say)
