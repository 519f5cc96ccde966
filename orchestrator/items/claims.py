"""Who is working on an item in this checkout: a person or their agent, by a claim, or a run, by its marker."""

import fcntl
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct, json

from orchestrator.errors import Paused
from orchestrator.items.item import Item
from orchestrator.items.project import Project
from orchestrator.repo.folders import LANDING, make_local
from orchestrator.text import write_over


class Claim(msgspec.Struct, frozen=True):
    task: str
    title: str
    by: str
    at: float
    base: str
    """The branch's tip at the time."""
    dirty: dict[str, str]
    """The files that were already changed, each with a sign of its state."""


class _RunMarker(Struct):
    pid: int
    tasks: list[str]
    places: dict[str, str] = {}


class Stop(Struct):
    """Why the last run ended before its work did."""

    at: float
    why: str = ""
    """Empty if it was killed."""
    hint: str = ""


class _NewTip(Struct):
    new: str


def claims_on(item: Item) -> dict[str, Claim]:
    try:
        claims = msgspec.json.decode(_claims_file(item).read_bytes(), type=list[Claim])
    except (OSError, msgspec.DecodeError):
        return {}
    titles = {task.id: task.title for task in item.board.open()}
    return {claim.task: claim for claim in claims if titles.get(claim.task) == claim.title}


def write_claims(item: Item, claims: Iterable[Claim]) -> None:
    draft = _claims_file(item).with_suffix(".tmp")
    draft.write_bytes(msgspec.json.encode(list(claims)))
    draft.replace(_claims_file(item))


def claiming(project: Project) -> AbstractContextManager[object]:
    """Held by whoever is about to take a task, be that a person or a run."""
    from filelock import FileLock

    make_local(project.local)
    return FileLock(project.local / "claims.lock")


def _claims_file(item: Item) -> Path:
    return item.project.local / f"{item.state.key}.claims"


def announce(item: Item, places: Mapping[str, str]) -> None:
    """`places` says what each task that is under way is doing."""
    make_local(item.project.local)
    with suppress(FileNotFoundError):
        write_over(_marker_file(item), json.encode(_RunMarker(os.getpid(), list(places), dict(places))))


def withdraw(item: Item) -> None:
    with suppress(OSError):
        _marker_file(item).unlink()


def running_tasks(item: Item) -> dict[str, str] | None:
    """None when no run is working on the item."""
    try:
        run = json.decode(_marker_file(item).read_bytes(), type=_RunMarker)
        # A killed run leaves its file, and its pid may be another program's by now. Only the lock dies with it.
        with lock_file(item).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return dict.fromkeys(run.tasks, "") | run.places
    except (OSError, ValueError):
        pass
    return None


def note_pause(item: Item, pause: Paused) -> None:
    with suppress(OSError):
        _pause_file(item).write_bytes(json.encode(Stop(time.time(), pause.message, pause.hint)))


def forget_pause(item: Item) -> None:
    with suppress(OSError):
        _pause_file(item).unlink()


def last_stop(item: Item) -> Stop | None:
    """For an item that no run is working on."""
    with suppress(OSError):
        return Stop(_marker_file(item).stat().st_mtime)
    with suppress(OSError, ValueError):
        return json.decode(_pause_file(item).read_bytes(), type=Stop)
    return None


def lock_file(item: Item) -> Path:
    """Not in `.phasegate/`, whose deletion would let a second run in."""
    return item.project.repo.git_dir / "phasegate-items" / f"{item.id}.lock"


def is_cut_off(item: Item) -> bool:
    """Whether the branch has moved, and the checkout has yet to follow."""
    try:
        return json.decode((item.project.repo.git_dir / LANDING).read_bytes(), type=_NewTip).new == item.tip
    except (OSError, ValueError):
        return False


def _marker_file(item: Item) -> Path:
    return item.project.local / f"{item.id}.running"


def _pause_file(item: Item) -> Path:
    return item.project.local / f"{item.state.key}.paused"
