"""What a person can tell an item: retry, skip, note and undo."""

import os
from pathlib import Path
from typing import NamedTuple

from orchestrator.commands.opening import Opening, holding, open_active, require_active
from orchestrator.errors import Failed, InputError
from orchestrator.items.item import Item
from orchestrator.items.mailbox import MAILBOX, post
from orchestrator.items.messages import chore_message
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_started
from orchestrator.items.transaction import Transaction
from orchestrator.journal.records import Noted, Retried, Skipped, Undone
from orchestrator.phases.loop import go_back
from orchestrator.plan.graph import dependents
from orchestrator.plan.ticks import untick
from orchestrator.progress import Listener
from orchestrator.repo.attempts import label_of
from orchestrator.repo.history import History
from orchestrator.repo.merging import merge_file
from orchestrator.repo.worktrees.worktree import HookRefused
from orchestrator.text import listing, one_line, printable


class Undoing(NamedTuple):
    item: Item
    tasks: list[str]
    """The task, and any that landed in the same commit."""
    reverted: list[str]
    dependents: list[str]


def retry_task(project: Project, target: str | None, task_id: str, message: str = "", *, recheck: bool = False) -> Item:
    project.require_person("retry")
    by = project.repo.user()

    def retried(item: Item) -> Retried:
        if (state := item.board.state(item.board.task(task_id))) not in ("blocked", "skipped"):
            problem = f"task {task_id} is {state}, and only a blocked or skipped task can be retried"
            raise InputError("not-blocked", problem, hint=f"phasegate status {item.target}")
        if recheck and label_of(item.board.task(task_id)) not in item.attempts.by_label():
            raise InputError(
                "no-attempt", f"this clone has no kept work of task {task_id}", hint="Leave --recheck out."
            )
        return Retried(task_id, by, project.secrets.scrub(message), recheck)

    return open_active(project, target).record(f"retry task {task_id}", retried)


def skip(project: Project, target: str | None, task_id: str, reason: str) -> Item:
    project.require_person("skip")
    by, reason = project.repo.user(), required_words(one_line(project.secrets.scrub(reason)), "reason")

    def skipped(item: Item) -> Skipped:
        if (state := item.board.state(item.board.task(task_id))) in ("done", "skipped"):
            raise InputError("not-open", f"task {task_id} is already {state}", hint=f"phasegate status {item.target}")
        return Skipped(task_id, by, reason)

    return open_active(project, target).record(f"skip task {task_id}", skipped)


def note(project: Project, target: str | None, kind: str, text: str, task_id: str | None = None) -> Item:
    text = required_words(project.secrets.scrub(text).strip(), "note")
    role = project.agent_role()
    by = f"the {role} agent" if role else project.repo.user()
    task_id = task_id or (os.environ.get("PHASEGATE_TASK") if role else None)
    if role and (mailbox := os.environ.get(MAILBOX)):
        post(Path(mailbox), {"kind": kind, "text": text, "role": role, "task": task_id or ""})
        return resolve_started(project, target)

    def noted(item: Item) -> Noted:
        return Noted(kind, text, by, item.board.task(task_id).id if task_id else "")

    return open_active(project, target).record(f"add a {kind}", noted)


def required_words(text: str, what: str) -> str:
    if not text:
        raise InputError("usage", f"the {what} is empty", hint="Write a few words for whoever reads the log.")
    return text


def undo(project: Project, target: str | None, task_id: str, say: Listener) -> Undoing:
    project.require_person("undo")
    opening = Opening(project, require_active(resolve_started(project, target)).id, Options(no_agent=True))
    item = opening.item
    if (task := item.board.task(task_id)).id not in item.state.landed:
        hint = "Untick its boxes in the plan." if task.id in item.board.unproved else f"phasegate status {item.target}"
        raise InputError("not-landed", f"task {task.id} has not landed, so there is nothing to undo", hint=hint)
    with holding(item):
        tx = opening.open(say)
        undoing = tx.retry(lambda: _revert(tx, task.id))
        go_back(tx)
    return undoing._replace(item=tx.item)


def _revert(tx: Transaction, task_id: str) -> Undoing:
    tx.catch_up()
    item, repo, commit = tx.item, tx.item.project.repo, tx.commits.get(task_id)
    if not commit:
        hint = "It may have been squashed. Revert its change yourself, and add a task for the rest: phasegate add"
        raise InputError("no-commit", f"no commit on {item.branch} has the trailer of task {task_id}", hint=hint)
    ids = [other for other in item.board.tasks if tx.commits.get(other) == commit]
    later = dependents(item.plan.tasks, ids)
    with tx.space.pool.lease(item.tip, bare=True) as worktree:
        paths = [change.path for change in repo.changes(f"{commit}^", commit) if not item.owns(change.path)]
        if conflicts := worktree.revert(commit, paths):
            message = f"task {task_id} cannot be undone: later work changed the same lines of {listing(conflicts)}"
            raise Failed("conflict", message, hint=_first_to_undo(tx, commit, conflicts[0]))
        undone = item.after(*(Undone(each, repo.user(), tuple(map(printable, paths))) for each in ids))
        for each in ids:
            undone = undone.with_plan(untick(undone.plan_data, item.board.tasks[each]))
        try:
            candidate = tx.prepare(worktree, undone, chore_message(item, f"undo task {listing(ids)}"))
        except HookRefused as refusal:
            message = f"a git hook refused to undo task {task_id}:\n{refusal.output}"
            raise Failed("hook-refused", message, hint="Satisfy the hook, then run the same command again.") from None
    tx.publish(candidate)
    return Undoing(tx.item, ids, paths, later)


def _first_to_undo(tx: Transaction, commit: str, path: str) -> str:
    """Names the latest commit without which `commit`'s change to the file could be reverted."""
    item, repo = tx.item, tx.item.project.repo

    def reverts_on(tip: str) -> bool:
        now, after, before = (repo.objects.blob(f"{at}:{path}") or b"" for at in (tip, commit, f"{commit}^"))
        return bool((merged := merge_file(repo, now, after, before)) and merged.is_clean)

    later = History(repo, item.tip).commits(commit, paths=[path], options=["--first-parent"])
    if not (culprit := next((each for each in later if reverts_on(f"{each}^")), next(iter(later), None))):
        return "Revert that work first."
    if task := next((task for task, landed in tx.commits.items() if landed == culprit), None):
        return f"Undo that first: {item.command('undo', task)}"
    subject = one_line(History(repo, culprit).message().partition("\n")[0], 72)
    return (
        f"That is commit {culprit[:8]} ({subject}), which is no task's. Revert it first, or add a task for the change."
    )
