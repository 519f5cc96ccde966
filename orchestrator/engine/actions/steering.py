"""What a person can tell an item between runs, or during one: retry, skip and note."""

import os

from orchestrator.engine.actions.guards import require_active
from orchestrator.engine.item import Item
from orchestrator.engine.items.target import resolve_started
from orchestrator.engine.ledger import Ledger
from orchestrator.engine.project import Project
from orchestrator.engine.recovery import recover
from orchestrator.errors import InputError
from orchestrator.journal.records import Noted, Retried, Skipped
from orchestrator.text import one_line


def retry(project: Project, target: str | None, task_id: str, message: str = "") -> Item:
    project.require_person("retry")
    by = project.repo.user()

    def retried(item: Item) -> Retried:
        if (state := item.board.state(item.board.task(task_id))) not in ("blocked", "skipped"):
            problem = f"task {task_id} is {state}, and only a blocked or skipped task can be retried"
            raise InputError("not-blocked", problem, hint=f"phasegate status {item.target}")
        return Retried(task_id, by, project.secrets.scrub(message))

    return open_active(project, target).record(f"retry task {task_id}", retried)


def skip(project: Project, target: str | None, task_id: str, reason: str) -> Item:
    project.require_person("skip")
    by, reason = project.repo.user(), _required(one_line(project.secrets.scrub(reason)), "reason")

    def skipped(item: Item) -> Skipped:
        if (state := item.board.state(item.board.task(task_id))) in ("done", "skipped"):
            raise InputError("not-open", f"task {task_id} is already {state}", hint=f"phasegate status {item.target}")
        return Skipped(task_id, by, reason)

    return open_active(project, target).record(f"skip task {task_id}", skipped)


def note(project: Project, target: str | None, kind: str, text: str, task_id: str | None = None) -> Item:
    text = _required(project.secrets.scrub(text).strip(), "note")
    role = project.agent_role()
    by = f"the {role} agent" if role else project.repo.user()
    task_id = task_id or (os.environ.get("PHASEGATE_TASK") if role else None)

    def noted(item: Item) -> Noted:
        return Noted(kind, text, by, item.board.task(task_id).id if task_id else "")

    return open_active(project, target).record(f"add a {kind}", noted)


def open_active(project: Project, target: str | None) -> Ledger:
    project.require_committable()
    recover(project)
    return Ledger(require_active(resolve_started(project, target)))


def _required(text: str, what: str) -> str:
    if not text:
        raise InputError("usage", f"the {what} is empty", hint="Write a few words for whoever reads the log.")
    return text
