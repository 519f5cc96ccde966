"""What each running task is doing, read from the transcript that its agent is writing."""

import time
from contextlib import suppress
from typing import NamedTuple

from orchestrator.agents.client import READABLE
from orchestrator.agents.command import ERRORS, OUTPUT
from orchestrator.items.claims import claims_on, running_tasks
from orchestrator.items.item import Item
from orchestrator.text import one_line


class AtWork(NamedTuple):
    task: str
    title: str
    step: str
    seconds: float | None
    activity: str = ""


def at_work(item: Item) -> list[AtWork]:
    claimed = (AtWork(c.task, c.title, f"started by {c.by}", time.time() - c.at) for c in claims_on(item).values())
    running = (running_tasks(item) or {}).items()
    return [*(_running(item, task, step) for task, step in running if task in item.board.tasks), *claimed]


def _running(item: Item, task: str, step: str) -> AtWork:
    found = AtWork(task, item.board.tasks[task].title, step, None)
    # The run makes and removes these files as it goes.
    with suppress(OSError, ValueError):
        folders = (each for each in item.transcripts.glob("*") if task.replace("/", "-") in each.name.split(","))
        attempts = (attempt for folder in folders for attempt in folder.glob("attempt-*") if attempt.is_dir())
        attempt = max(attempts, key=lambda path: path.stat().st_mtime)
        found = found._replace(seconds=time.time() - min(file.stat().st_mtime for file in attempt.iterdir()))
        names = [READABLE] if (attempt / READABLE).exists() else [OUTPUT, ERRORS]
        written = (attempt / name for name in names if (attempt / name).stat().st_size)
        tail = item.project.secrets.tail(max(written, key=lambda path: path.stat().st_mtime), item.project.root)
        found = found._replace(activity=one_line(tail.rstrip().rpartition("\n")[2], 160))
    return found
