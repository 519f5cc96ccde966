"""The branch that an item's work is bound for, and whether it has arrived."""

from typing import TYPE_CHECKING

from orchestrator.engine.item import Item
from orchestrator.engine.items.catalog import Catalog, Place
from orchestrator.engine.items.target import namesakes
from orchestrator.engine.project import BRANCH_PREFIX, Project
from orchestrator.journal import codec
from orchestrator.journal.records import Started
from orchestrator.repo.repository import HEADS

if TYPE_CHECKING:
    from orchestrator.repo.remote import Remote


def destination(catalog: Catalog, started: Started) -> str:
    """An item's base branch or, on a stack, that of the item at the bottom."""
    passed = set()
    while started.stacked and started.base_branch not in passed:
        passed.add(started.base_branch)
        started = owner(catalog, started.base_branch) or started
    if started.stacked and started.base_branch.startswith(BRANCH_PREFIX):
        return catalog.project.default_branch() or started.base_branch
    return started.base_branch


def owner(catalog: Catalog, branch: str) -> Started | None:
    """The first item that was started on a branch."""
    starts = (place.started for place in catalog.by_branch.get(branch, ()))
    return min(starts, key=lambda started: started.base_branch == branch, default=None)


def is_unmerged(catalog: Catalog, place: Place) -> bool:
    """Whether an item is complete, and its destination exists and lacks it."""
    tip = catalog.tips.get(destination(catalog, place.started)) if place.archived else None
    return tip is not None and not catalog.holds(tip, place)


def fetch_destination(item: Item, remote: "Remote") -> None:
    remote.fetch([destination(Catalog(item.project), item.state.started)])


def tips_of(project: Project, branch: str) -> list[str]:
    """Here, and on origin as of the last fetch."""
    return list(filter(None, (project.repo.objects.id(at + branch) for at in (HEADS, "refs/remotes/origin/"))))


def has_arrived(item: Item) -> bool:
    """Whether its destination has its last completion. A record of the pull request may have come after that."""
    catalog = Catalog(item.project)
    assert item.state.completed
    path = codec.file_path(item.folder, item.state.record_of(item.state.completed))
    tips = tips_of(item.project, destination(catalog, item.state.started))
    return any(item.project.repo.objects.id(f"{tip}:{path}") for tip in tips)


def is_due(item: Item) -> bool:
    """Whether merging is what is left to do."""
    catalog = Catalog(item.project)
    return any(is_unmerged(catalog, p) for p in catalog.places(namesakes(item.id)) if p.uid == item.state.uid)
