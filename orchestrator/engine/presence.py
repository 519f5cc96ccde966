"""Lets `status` see what a live run is doing. Nothing is decided from this."""

import fcntl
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
        # A killed run leaves its file, and its pid may be another program's by now. Only the lock dies with it.
        with lock_file(item).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return run.tasks
    except (OSError, ValueError):
        pass
    return None


def lock_file(item: Item) -> Path:
    """Not in `.phasegate/`, whose deletion would let a second run in."""
    return item.project.repo.git_dir / "phasegate-items" / f"{item.id}.lock"


def is_cut_off(item: Item) -> bool:
    """Whether the branch has moved, and the checkout has yet to follow."""
    try:
        return json.decode((item.project.repo.git_dir / LANDING).read_bytes(), type=_Landing).new == item.tip
    except (OSError, ValueError):
        return False


def _file(item: Item) -> Path:
    return item.project.local / f"{item.id}.running"
