"""What must hold before a command changes an item."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from orchestrator.engine import presence
from orchestrator.engine.item import Item
from orchestrator.engine.project import Project
from orchestrator.engine.recovery import recover
from orchestrator.engine.worktrees import pool_for
from orchestrator.errors import InputError, Paused


def get_ready(project: Project, command: str) -> None:
    """For a command that only a person may give, and that commits."""
    project.require_person(command)
    project.require_committable()
    recover(project)


def require_active(item: Item) -> Item:
    if item.state.completed:
        message = f"{item.id} is complete, and archived in {item.folder}"
        raise InputError("archived", message, hint=f"For another round: phasegate reopen {item.target}")
    return item


def require_checked_out(item: Item, what: str) -> None:
    if item.project.repo.branch() != item.branch:
        hint = f"Commit or move what is in the way, then: git switch {item.branch}"
        raise Paused("other-branch", f"{what} is on branch {item.branch}", hint=hint)


@contextmanager
def holding(item: Item) -> Iterator[None]:
    """One run at a time works on an item. The lock dies with the process, so a kill leaves none to clear."""
    lock = FileLock(presence.lock_file(item))
    try:
        # `status` takes the lock for an instant, to see whether it is free.
        lock.acquire(timeout=0.25)
    except Timeout:
        hint = f"Wait for it to end. To watch it: phasegate status {item.target}"
        raise Paused("item-busy", f"another run is working on {item.id}", hint=hint) from None
    try:
        pool_for(item.project).recover()
        presence.announce(item, [])
        yield
    finally:
        presence.withdraw(item)
        lock.release()
