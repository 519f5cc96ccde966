"""Lets `status` see what a live run is doing. Nothing is decided from this."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import DecodeError, json

from orchestrator.engine.item import Item
from orchestrator.repo.local import LANDING, make_local


def announce(item: Item, tasks: Iterable[str]) -> None:
    make_local(item.project.local)
    _file(item).write_bytes(json.encode({"pid": os.getpid(), "tasks": list(tasks)}))


def withdraw(item: Item) -> None:
    _file(item).unlink(missing_ok=True)


def running_tasks(item: Item) -> list[str] | None:
    """None when no run is working on the item."""
    try:
        run = json.decode(_file(item).read_bytes())
        os.kill(run["pid"], 0)
    except (OSError, DecodeError):
        return None
    return list(run["tasks"])


def is_cut_off(item: Item) -> bool:
    """Whether the branch has moved, and the checkout has yet to follow."""
    try:
        return bool(json.decode((item.project.local / LANDING).read_bytes())["new"] == item.tip)
    except (OSError, DecodeError):
        return False


def _file(item: Item) -> Path:
    return item.project.local / f"{item.id}.running"
