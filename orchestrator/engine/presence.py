"""Lets `status` see what a live run is doing. Nothing is decided from this."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from orchestrator.engine.item import Item
from orchestrator.repo.local import LANDING, make_local


def announce(item: Item, tasks: Iterable[str]) -> None:
    make_local(item.project.local)
    _file(item).write_text(json.dumps({"pid": os.getpid(), "tasks": list(tasks)}))


def withdraw(item: Item) -> None:
    _file(item).unlink(missing_ok=True)


def running_tasks(item: Item) -> list[str] | None:
    """None when no run is working on the item."""
    try:
        run = json.loads(_file(item).read_text())
        os.kill(run["pid"], 0)
    except (OSError, ValueError):
        return None
    return list(run["tasks"])


def is_cut_off(item: Item) -> bool:
    """Whether the branch has moved, and the checkout has yet to follow."""
    try:
        return bool(json.loads((item.project.local / LANDING).read_text())["new"] == item.tip)
    except (OSError, ValueError):
        return False


def _file(item: Item) -> Path:
    return item.project.local / f"{item.id}.running"
