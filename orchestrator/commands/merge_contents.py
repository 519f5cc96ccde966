"""What a merge would bring. All of it must be the work of completed items."""

import shlex
from collections.abc import Sequence

from orchestrator.errors import InputError
from orchestrator.items.base import BaseTip, unchecked_base
from orchestrator.items.item import ITEM_TRAILER, Item
from orchestrator.items.store import ItemRef, Store
from orchestrator.repo.history import History
from orchestrator.text import listing, printable


def items_aboard(store: Store, place: ItemRef, into: BaseTip) -> list[Item]:
    """The items that the merge brings, oldest first: this one, and any that share its branch."""
    repo, base = store.project.repo, into.commit
    commits: dict[str, list[str]] = {}
    for commit, name in repo.trailers((ITEM_TRAILER,), place.tip, base):
        commits.setdefault(name, []).append(commit)
    order = {name: index for index, name in enumerate(commits)}
    aboard = [
        other
        for other in store.all
        if (other.started.item in order or store.holds(place.tip, other)) and not store.holds(base, other)
    ]
    aboard.sort(key=lambda other: order.get(other.started.item, -1))
    for other in aboard:
        _require_companion(store, place, other, into)
    items = [store.load(other._replace(branch=place.branch, tip=place.tip)) for other in aboard]
    _require_covered(store, items, commits, into)
    return items


def _require_companion(store: Store, place: ItemRef, other: ItemRef, into: BaseTip) -> None:
    name, quoted = other.started.item, shlex.quote(other.started.item)
    problem = f"merging {place.started.item} would also bring {name}"
    if not other.archived or other.abandoned:
        raise InputError("not-complete", f"{problem}, which is not complete", hint=f"phasegate status {quoted}")
    if other.started.branch != place.started.branch or not store.holds(place.tip, other):
        message = f"{problem}, which is not merged into {into.name} yet"
        raise InputError("lower-unmerged", message, hint=f"phasegate merge {quoted}")


def _require_covered(store: Store, items: Sequence[Item], commits: dict[str, list[str]], into: BaseTip) -> None:
    """Walks down the branch. Each item vouches for the code where it ended and, on a stack, back to its start.

    Items whose commits interleave need not end in the order in which they began.
    """
    revision, repo = items[-1].tip, store.project.repo
    ends = {item.id: _end_of(item, commits[item.id]) for item in items if item.id in commits}
    ranks = {name: len(repo.trailers((ITEM_TRAILER,), end, into.commit)) for name, end in ends.items()}
    for item in sorted(items, key=lambda item: ranks.get(item.id, 0))[::-1]:
        end = ends.get(item.id, revision)
        # An item that ended after the start of one that ended later has that one to vouch for what followed.
        _require_unchanged(store, item, end, end if repo.is_ancestor(revision, end) else revision)
        if not item.state.started.stacked:
            return
        start = f"{commits[item.id][0]}^" if item.id in commits else item.state.started.base
        revision = revision if repo.is_ancestor(revision, start) else start
    _require_nothing_below(store, items[0], revision, into)


def _require_unchanged(store: Store, item: Item, completion: str, revision: str) -> None:
    if not _ended_at(item, completion):
        problem = f"branch {item.branch} was rewritten after {item.id} was completed, and its code changed"
    elif paths := _code_paths(store, [change.path for change in item.project.repo.changes(completion, revision)]):
        problem = f"{listing(paths, 4)} changed on branch {item.branch} after {item.id} was completed"
    else:
        return
    raise InputError("changed-since-complete", problem, hint=_way_on(item))


def _require_nothing_below(store: Store, item: Item, revision: str, into: BaseTip) -> None:
    """The items below are merged. What is left are commits that were made between their end and this one's start."""
    repo, started = item.project.repo, item.state.started
    below = [place for place in store.by_branch.get(started.base_branch, []) if place.uid != item.state.uid]
    # An item that was squashed into the base leaves its commits behind, but none of its work.
    squashed = {place.started.item for place in store.all if store.holds(into.commit, place)}
    ends = [commit for commit, name in repo.trailers((ITEM_TRAILER,), revision, into.commit) if name in squashed]
    touched = History(repo, revision).paths_touched(without=[into.commit, *ends])
    if paths := _code_paths(store, sorted(touched)):
        problem = f"{item.id} was started on top of changes to {listing(paths, 4)}, which no completed item covers"
        hint = (
            f"phasegate reopen {shlex.quote(below[-1].started.item)}"
            if below
            else f"Merge them into {into.name} first."
        )
        raise InputError("changed-since-complete", problem, hint=hint)


def _end_of(item: Item, commits: Sequence[str]) -> str:
    """A note may have been added to it since, on top of another item's code."""
    return next((commit for commit in reversed(commits) if _ended_at(item, commit)), commits[-1])


def _ended_at(item: Item, commit: str) -> bool:
    return bool(item.state.completed and item.state.completed.code == item.code(commit))


def _code_paths(store: Store, paths: Sequence[str]) -> list[str]:
    plans, work = {place.started.plan for place in store.all}, f"{store.project.work}/"
    return [printable(path) for path in paths if path not in plans and not path.startswith(work)]


def _way_on(item: Item) -> str:
    return f"phasegate {'sync' if unchecked_base(item) else 'reopen'} {item.target}"
