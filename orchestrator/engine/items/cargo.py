"""What merging an item's branch would bring with it. All of it must be the work of completed items."""

import shlex
from collections.abc import Sequence

from orchestrator.engine.item import ITEM_TRAILER, Item
from orchestrator.engine.items.catalog import Catalog, Place
from orchestrator.errors import InputError
from orchestrator.repo.history import History
from orchestrator.text import listing, printable


def cargo(catalog: Catalog, place: Place, into: str) -> list[Item]:
    """The items that the merge brings, oldest first: this one, and any that share its branch."""
    repo, base = catalog.project.repo, catalog.tips[into]
    commits: dict[str, list[str]] = {}
    for commit, name in repo.trailers((ITEM_TRAILER,), place.tip, base):
        commits.setdefault(name, []).append(commit)
    order = {name: index for index, name in enumerate(commits)}
    aboard = [
        other
        for other in catalog.all
        if (other.started.item in order or catalog.holds(place.tip, other)) and not catalog.holds(base, other)
    ]
    aboard.sort(key=lambda other: order.get(other.started.item, -1))
    for other in aboard:
        _require_companion(catalog, place, other, into)
    items = [catalog.load(other._replace(branch=place.branch, tip=place.tip)) for other in aboard]
    _require_covered(catalog, items, commits, into)
    return items


def _require_companion(catalog: Catalog, place: Place, other: Place, into: str) -> None:
    name, quoted = other.started.item, shlex.quote(other.started.item)
    problem = f"merging {place.started.item} would also bring {name}"
    if not other.archived:
        raise InputError("not-complete", f"{problem}, which is not complete", hint=f"phasegate status {quoted}")
    if other.started.branch != place.started.branch or not catalog.holds(place.tip, other):
        message = f"{problem}, which is not merged into {into} yet"
        raise InputError("lower-unmerged", message, hint=f"phasegate merge {quoted}")


def _require_covered(catalog: Catalog, items: Sequence[Item], commits: dict[str, list[str]], into: str) -> None:
    """Walks down the branch. Each item vouches for the code where it ended and, on a stack, back to its start.

    Items whose commits interleave need not end in the order in which they began.
    """
    revision, repo = items[-1].tip, catalog.project.repo
    ends = {item.id: _end_of(item, commits[item.id]) for item in items if item.id in commits}
    ranks = {name: len(repo.trailers((ITEM_TRAILER,), end, catalog.tips[into])) for name, end in ends.items()}
    for item in sorted(items, key=lambda item: ranks.get(item.id, 0))[::-1]:
        end = ends.get(item.id, revision)
        # An item that ended after the start of one that ended later has that one to vouch for what followed.
        _require_unchanged(catalog, item, end, end if repo.is_ancestor(revision, end) else revision)
        if not item.state.started.stacked:
            return
        start = f"{commits[item.id][0]}^" if item.id in commits else item.state.started.base
        revision = revision if repo.is_ancestor(revision, start) else start
    _require_nothing_below(catalog, items[0], revision, into)


def _require_unchanged(catalog: Catalog, item: Item, completion: str, revision: str) -> None:
    if not _ended_at(item, completion):
        problem = f"branch {item.branch} was rewritten after {item.id} was completed, and its code changed"
    elif paths := _code_paths(catalog, [change.path for change in item.project.repo.changes(completion, revision)]):
        problem = f"{listing(paths, 4)} changed on branch {item.branch} after {item.id} was completed"
    else:
        return
    raise InputError("changed-since-complete", problem, hint=f"phasegate reopen {item.target}")


def _require_nothing_below(catalog: Catalog, item: Item, revision: str, into: str) -> None:
    """The items below are merged. What is left are commits that were made between their end and this one's start."""
    repo, started = item.project.repo, item.state.started
    below = [place for place in catalog.by_branch.get(started.base_branch, []) if place.uid != item.state.uid]
    # An item that was squashed into the base leaves its commits behind, but none of its work.
    squashed = {place.started.item for place in catalog.all if catalog.holds(catalog.tips[into], place)}
    ends = [commit for commit, name in repo.trailers((ITEM_TRAILER,), revision, catalog.tips[into]) if name in squashed]
    touched = History(repo, revision).paths_touched(without=[catalog.tips[into], *ends])
    if paths := _code_paths(catalog, sorted(touched)):
        problem = f"{item.id} was started on top of changes to {listing(paths, 4)}, which no completed item covers"
        hint = f"phasegate reopen {shlex.quote(below[-1].started.item)}" if below else f"Merge them into {into} first."
        raise InputError("changed-since-complete", problem, hint=hint)


def _end_of(item: Item, commits: Sequence[str]) -> str:
    """A note may have been added to it since, on top of another item's code."""
    return next((commit for commit in reversed(commits) if _ended_at(item, commit)), commits[-1])


def _ended_at(item: Item, commit: str) -> bool:
    return bool(item.state.completed and item.state.completed.code == item.code(commit))


def _code_paths(catalog: Catalog, paths: Sequence[str]) -> list[str]:
    plans, work = {place.started.plan for place in catalog.all}, f"{catalog.project.work}/"
    return [printable(path) for path in paths if path not in plans and not path.startswith(work)]
