"""An item's own change: what it starts from, and the branch that it is bound for."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.items.item import Item
from orchestrator.items.project import BRANCH_PREFIX, Project
from orchestrator.items.store import ItemRef, Store
from orchestrator.items.target import namesakes
from orchestrator.journal.evidence import Change
from orchestrator.journal.records import Record, Started
from orchestrator.repo.history import History
from orchestrator.repo.repository import HEADS, REMOTES
from orchestrator.text import printable


class OwnChange(NamedTuple):
    base: str
    files: tuple[Change, ...]
    start: str
    """The code that its tasks build on. That has what the branch held before the item, which `base` may lack."""


def own_change(item: Item) -> OwnChange:
    """The code that the item changes, from where it forks off its base branch, or off the item below it."""
    project, base_branch = item.project, (item.state.restacked or item.state.started).base_branch
    names = {base_branch, project.default_branch() or base_branch} - {item.branch}
    bases = [tip for name in sorted(names) for tip in tips_of(project, name)]
    # One step asks several times, and each answer walks the history.
    question = item.tip, item.state.uid, item.state.restacked, item.state.started.stacked, item.own_paths, bases
    if project.last_change[0] != question:
        project.last_change = question, _own_change(item, bases)
    answer: OwnChange = project.last_change[1]
    return answer


def _own_change(item: Item, bases: Sequence[str]) -> OwnChange:
    repo, first = item.project.repo, commit_of(item, item.state.records[0])
    before = (repo.objects.id(f"{first}^") if first else None) or first or item.tip
    fork = repo.merge_base(item.tip, *bases) or before
    if first and repo.is_ancestor(first, fork):
        # Merging the work does not review it. What others have merged meanwhile is not the item's.
        ours = {change.path for change in repo.changes(fork, item.tip)} | _paths_on_record(item)
        return OwnChange(before, _code(item, (c for c in repo.changes(before, item.tip) if c.path in ours)), before)
    start = before if not item.state.restacked and repo.is_ancestor(fork, before) else fork
    base = start if item.state.started.stacked else fork
    return OwnChange(base, _code(item, repo.changes(base, item.tip)), start)


def commit_of(item: Item, record: Record) -> str | None:
    history = History(item.project.repo, item.tip)
    return history.commit_that_added(item.project.work, item.state.trace_of(record), item.state.started.base)


def _paths_on_record(item: Item) -> set[str]:
    judged = {change.path for decided in item.state.decided() for change in decided.subject.files}
    return judged.union(*(landed.files for landed in item.state.landed.values()))


def _code(item: Item, changes: Iterable[Change]) -> tuple[Change, ...]:
    """A record is JSON, which cannot hold a name that is not UTF-8."""
    return tuple(replace(change, path=printable(change.path)) for change in changes if not item.owns(change.path))


def destination(store: Store, started: Started) -> str:
    """An item's base branch or, on a stack, that of the item at the bottom."""
    passed = set()
    while started.stacked and started.base_branch not in passed:
        passed.add(started.base_branch)
        started = owner(store, started.base_branch) or started
    if started.stacked and started.base_branch.startswith(BRANCH_PREFIX):
        return store.project.default_branch() or started.base_branch
    return started.base_branch


def owner(store: Store, branch: str) -> Started | None:
    """The first item that was started on a branch."""
    starts = (place.started for place in store.by_branch.get(branch, ()))
    return min(starts, key=lambda started: started.base_branch == branch, default=None)


def is_unmerged(store: Store, place: ItemRef) -> bool:
    """Whether an item is complete, and its destination exists and lacks it."""
    tip = store.tips.get(destination(store, place.started)) if place.archived and not place.abandoned else None
    return tip is not None and not store.holds(tip, place)


def destination_of(item: Item) -> str:
    return destination(Store(item.project), item.state.started)


def tips_of(project: Project, branch: str) -> list[str]:
    """Here, and on origin and its upstream as of the last fetch."""
    remote = dict.fromkeys([f"origin/{branch}", project.repo.upstream(branch)])
    return list(filter(None, map(project.repo.objects.id, [HEADS + branch, *(REMOTES + name for name in remote)])))


def has_arrived(item: Item) -> bool:
    """Whether its destination has its last completion. A record of the pull request may have come after that."""
    assert item.state.completed
    tips = tips_of(item.project, destination_of(item))
    return any(item.is_in(tip, item.state.record_of(item.state.completed)) for tip in tips)


def is_due(item: Item) -> bool:
    """Whether merging is what is left to do."""
    store = Store(item.project)
    return any(is_unmerged(store, p) for p in store.places(namesakes(item.id)) if p.uid == item.state.uid)
