"""Lets `status` see what a live run is doing. Nothing is decided from this."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from orchestrator.engine.item import Item


def announce(item: Item, tasks: Iterable[str]) -> None:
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


def _file(item: Item) -> Path:
    return item.project.local / f"{item.id}.running"
