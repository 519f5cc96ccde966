"""The tasks that people, or their interactive agents, have taken in this checkout."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec

from orchestrator.engine.item import Item
from orchestrator.engine.project import Project
from orchestrator.repo.local import make_local


class Claim(msgspec.Struct, frozen=True):
    task: str
    title: str
    by: str
    at: float
    base: str
    """The branch's tip at the time."""
    dirty: dict[str, str]
    """The files that were already changed, each with a sign of its state."""


def claims_on(item: Item) -> dict[str, Claim]:
    try:
        claims = msgspec.json.decode(_file(item).read_bytes(), type=list[Claim])
    except (OSError, msgspec.DecodeError):
        return {}
    titles = {task.id: task.title for task in item.board.open()}
    return {claim.task: claim for claim in claims if titles.get(claim.task) == claim.title}


def write_claims(item: Item, claims: Iterable[Claim]) -> None:
    draft = _file(item).with_suffix(".tmp")
    draft.write_bytes(msgspec.json.encode(list(claims)))
    draft.replace(_file(item))


def claiming(project: Project) -> AbstractContextManager[object]:
    """Held by whoever is about to take a task, be that a person or a run."""
    from filelock import FileLock

    make_local(project.local)
    return FileLock(project.local / "claims.lock")


def _file(item: Item) -> Path:
    return item.project.local / f"{item.state.key}.claims"
