"""Commit messages."""

import re

from orchestrator.engine.item import ITEM_TRAILER, TASK_TRAILER, Item
from orchestrator.engine.tasks.batches import ids_in
from orchestrator.plan.model import Task
from orchestrator.text import one_line, printable

_TRAILER = re.compile(r"[A-Za-z][A-Za-z-]*: \S")
_OURS = re.compile(r"\s*Phasegate-\w+\s*:", re.IGNORECASE)
_LONGEST_SUMMARY = 72


def chore_message(item: Item, summary: str) -> str:
    return f"{_subject(item.project.settings.commits.chore, item, summary)}\n\n{ITEM_TRAILER}: {item.id}\n"


def task_subject(item: Item, task: Task) -> str:
    return task_message(item, task).partition("\n")[0]


def task_message(item: Item, task: Task) -> str:
    commits = item.project.settings.commits
    lines = [line for line in printable(task.commit or "").split("\n") if not _OURS.match(line)]
    pattern = commits.fix if task.id in item.state.fixes else commits.task
    message = "\n".join(lines).strip() or _subject(pattern, item, task.title or f"task {task.id}")
    message = item.project.secrets.conceal(message)
    # Git reads trailers from the last paragraph only, so ours join any that the plan gave.
    _, gap, last = message.rpartition("\n\n")
    joint = "\n" if gap and all(map(_TRAILER.match, last.split("\n"))) else "\n\n"
    tasks = "".join(f"{TASK_TRAILER}: {task_id}\n" for task_id in ids_in(task.id))
    return f"{message}{joint}{ITEM_TRAILER}: {item.id}\n{tasks}"


def _subject(pattern: str, item: Item, summary: str) -> str:
    return pattern.replace("{item}", item.id).replace("{summary}", one_line(summary, _LONGEST_SUMMARY))
