"""Lets `status` see what a live run is doing. Nothing is decided from this."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, json

from orchestrator.engine.item import Item
from orchestrator.repo.local import LANDING, make_local


class _Run(Struct):
    pid: int
    tasks: list[str]


class _Landing(Struct):
    new: str


def announce(item: Item, tasks: Iterable[str]) -> None:
    make_local(item.project.local)
    with suppress(FileNotFoundError):
        _file(item).write_bytes(json.encode(_Run(os.getpid(), list(tasks))))


def withdraw(item: Item) -> None:
    with suppress(OSError):
        _file(item).unlink()


def running_tasks(item: Item) -> list[str] | None:
    """None when no run is working on the item."""
    try:
        run = json.decode(_file(item).read_bytes(), type=_Run)
        os.kill(run.pid, 0)
    except (OSError, ValueError):
        return None
    return run.tasks


def is_cut_off(item: Item) -> bool:
    """Whether the branch has moved, and the checkout has yet to follow."""
    try:
        return json.decode((item.project.repo.git_dir / LANDING).read_bytes(), type=_Landing).new == item.tip
    except (OSError, ValueError):
        return False


def _file(item: Item) -> Path:
    return item.project.local / f"{item.id}.running"
