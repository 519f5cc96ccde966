"""The messages of an item's commits."""

import re
from collections.abc import Sequence

from orchestrator.items.item import ITEM_TRAILER, TASK_TRAILER, Item
from orchestrator.plan.model import Task, ids_in
from orchestrator.text import one_line, printable

_TRAILER = re.compile(r"[A-Za-z][A-Za-z-]*: \S")
_OURS = re.compile(r"\s*Phasegate-\w+\s*:", re.IGNORECASE)
_CONVENTIONAL = re.compile(r"\w+(?:\(.*\))?!?: \{summary\}")
_LONGEST_SUBJECT = 100
_LONGEST_SUMMARY = 72
_SHORTEST_SUMMARY = 12
REBASED_TRAILER = "Phasegate-Replaces"
"""On the commit that ends a rebase: the oldest of those that it rewrote."""


def chore_message(item: Item, summary: str) -> str:
    return f"{_subject(item.project.settings.commits.chore, item, summary)}\n\n{ITEM_TRAILER}: {item.id}\n"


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


def squash_message(item: Item, items: Sequence[Item]) -> str:
    """For one commit in place of all those of `items`."""
    pattern = item.project.settings.commits.task
    body = item.project.templates.prompt("squash.txt", items=items)
    lines = (line for line in body.split("\n") if not _OURS.match(line))
    trailers = "".join(f"{ITEM_TRAILER}: {each.id}\n" for each in items)
    message = "\n".join([_subject(pattern, item, item.plan.title or item.id), "", *lines, trailers])
    return item.project.secrets.conceal(message)


def _subject(pattern: str, item: Item, summary: str) -> str:
    pattern, summary = pattern.replace("{item}", item.id), one_line(summary, _LONGEST_SUMMARY)
    if _CONVENTIONAL.match(pattern):
        room = max(_LONGEST_SUBJECT - len(pattern.replace("{summary}", "")), _SHORTEST_SUMMARY)
        summary = one_line(_conventional(summary), room)
    return pattern.replace("{summary}", summary)


def _conventional(summary: str) -> str:
    """As commitlint's usual preset has it: no capital first, and no full stop. A name keeps its capitals, as code."""
    first, gap, rest = re.sub(r"(?<!\.)\.$", "", summary).partition(" ")
    if first[:1].isupper():
        is_name = first[1:] != first[1:].lower() or re.search(r"\w[./_]\w", first)
        first = f"`{first}`" if is_name else first.lower()
    return first + gap + rest
