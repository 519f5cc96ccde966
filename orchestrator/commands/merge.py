"""`merge`: bring a completed item into its base branch, once its checks pass on the merged tree.

All that its branch brings with it must be the work of completed items.
"""

import shlex
from collections.abc import Sequence

from msgspec import Struct

from orchestrator.checks.baseline import check_whole
from orchestrator.commands.opening import get_ready, holding
from orchestrator.errors import Failed, InputError
from orchestrator.items.change import destination, is_unmerged
from orchestrator.items.item import ITEM_TRAILER, Item
from orchestrator.items.order import ItemOrder
from orchestrator.items.project import Project
from orchestrator.items.start import commit_merge
from orchestrator.items.store import ItemRef, Store
from orchestrator.items.target import resolve_in
from orchestrator.items.transaction import BranchMoved, retry
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import CheckResult
from orchestrator.progress import Listener
from orchestrator.repo.checkout import Checkout
from orchestrator.repo.history import History
from orchestrator.status.overview import next_command, rows, status_in_turn
from orchestrator.text import listing, printable


class Merged(Struct):
    item: str
    into: str
    commit: str | None
    """None if the branch had the item already."""
    items: list[str]
    """All that it brought: the item, and any others that were completed on the same branch."""
    checks: list[CheckResult]
    next: str


def merge(project: Project, target: str | None, say: Listener) -> Merged:
    get_ready(project, "merge")
    # When someone else commits to the base first, the merge is made and checked again on their commit.
    return retry(lambda: _merge(Workspace(project, say), ItemOrder(project), target))


def _merge(space: Workspace, order: ItemOrder, target: str | None) -> Merged:
    store, project = order.store, order.project
    place = store.at_home(_completed(order, target))
    name, into = place.started.item, destination(store, place.started)
    if not (base := project.repo.tip(into)):
        hint = f"Bring it back, as with `git branch {shlex.quote(into)} {shlex.quote(f'origin/{into}')}`."
        raise InputError("no-base-branch", f"{name} belongs in branch {into}, which is not here", hint=hint)
    if store.holds(base, place):
        space.pool.clear()
        return Merged(name, into, None, [], [], _next(project, into))
    items = _merge_contents(store, place, into)
    item = next(each for each in items if each.state.uid == place.uid)
    with holding(item):
        checkout = Checkout(project.repo)
        checkout.is_checked_out(into)
        commit = _commit(space, item, into, base)
        results = _prove(space, item, items, into, commit)
        if not checkout.publish(into, base, commit):
            raise BranchMoved
    space.pool.clear()
    return Merged(name, into, commit, [each.id for each in items], results, _next(project, into))


def _completed(order: ItemOrder, target: str | None) -> ItemRef:
    if not target and (place := _only_candidate(order.store)):
        return place
    found = resolve_in(order.store, target)
    entry = order.entry(found)
    if entry.place and entry.place.archived:
        return entry.place
    status = status_in_turn(order, found)
    raise InputError("not-complete", f"{entry.id} is not complete: {status.reason}", hint=status.next)


def _only_candidate(store: Store) -> ItemRef | None:
    """On an item's branch, that item is meant. Elsewhere, the one that is left to merge."""
    places = store.by_branch.get(store.project.repo.branch() or "", [])
    if not places or any(place.started.branch == place.started.base_branch for place in places):
        places = [place for place in store.all if is_unmerged(store, place)]
        if len(places) > 1:
            message = f"there are several items to merge: {listing([place.started.item for place in places])}"
            raise InputError("ambiguous-item", message, hint="Name the one that you mean.")
    return places[0] if len(places) == 1 and places[0].archived else None


def _commit(space: Workspace, item: Item, into: str, base: str) -> str:
    with space.pool.lease(base, bare=True) as worktree:
        if conflicts := worktree.merge(item.tip):
            message = f"{item.id} conflicts with {into} in {listing(conflicts)}"
            raise Failed("merge-conflict", message, hint=_remedy(item, into, "settle the conflict"))
        return commit_merge(worktree, item, into, f"merge into {into}")


def _prove(space: Workspace, item: Item, items: Sequence[Item], into: str, commit: str) -> list[CheckResult]:
    """The commit is made first, so that the checks see whatever the user's hooks did to it."""
    commands = dict.fromkeys(command for each in items for command in each.board.final_checks())
    results = list(check_whole(space, item, commit, commands))
    if failed := [f"`{result.command}` {result.outcome}" for result in results if not result.holds]:
        message = f"with {item.id} merged into {into}, {listing(failed, 3)}; {into} stays as it was"
        raise Failed("check-failed", message, hint=_remedy(item, into, "make the checks pass"))
    return results


def _remedy(item: Item, into: str, work: str) -> str:
    return f"On {item.branch}, `git merge {shlex.quote(into)}` and {work}. Then: phasegate reopen {item.target}"


def _next(project: Project, into: str) -> str:
    if project.repo.branch() != into:
        return f"git switch {shlex.quote(into)}"
    return next_command(rows(ItemOrder(project))) or "phasegate status"


def _merge_contents(store: Store, place: ItemRef, into: str) -> list[Item]:
    """The items that the merge brings, oldest first: this one, and any that share its branch."""
    repo, base = store.project.repo, store.tips[into]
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


def _require_companion(store: Store, place: ItemRef, other: ItemRef, into: str) -> None:
    name, quoted = other.started.item, shlex.quote(other.started.item)
    problem = f"merging {place.started.item} would also bring {name}"
    if not other.archived:
        raise InputError("not-complete", f"{problem}, which is not complete", hint=f"phasegate status {quoted}")
    if other.started.branch != place.started.branch or not store.holds(place.tip, other):
        message = f"{problem}, which is not merged into {into} yet"
        raise InputError("lower-unmerged", message, hint=f"phasegate merge {quoted}")


def _require_covered(store: Store, items: Sequence[Item], commits: dict[str, list[str]], into: str) -> None:
    """Walks down the branch. Each item vouches for the code where it ended and, on a stack, back to its start.

    Items whose commits interleave need not end in the order in which they began.
    """
    revision, repo = items[-1].tip, store.project.repo
    ends = {item.id: _end_of(item, commits[item.id]) for item in items if item.id in commits}
    ranks = {name: len(repo.trailers((ITEM_TRAILER,), end, store.tips[into])) for name, end in ends.items()}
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
    raise InputError("changed-since-complete", problem, hint=f"phasegate reopen {item.target}")


def _require_nothing_below(store: Store, item: Item, revision: str, into: str) -> None:
    """The items below are merged. What is left are commits that were made between their end and this one's start."""
    repo, started = item.project.repo, item.state.started
    below = [place for place in store.by_branch.get(started.base_branch, []) if place.uid != item.state.uid]
    # An item that was squashed into the base leaves its commits behind, but none of its work.
    squashed = {place.started.item for place in store.all if store.holds(store.tips[into], place)}
    ends = [commit for commit, name in repo.trailers((ITEM_TRAILER,), revision, store.tips[into]) if name in squashed]
    touched = History(repo, revision).paths_touched(without=[store.tips[into], *ends])
    if paths := _code_paths(store, sorted(touched)):
        problem = f"{item.id} was started on top of changes to {listing(paths, 4)}, which no completed item covers"
        hint = f"phasegate reopen {shlex.quote(below[-1].started.item)}" if below else f"Merge them into {into} first."
        raise InputError("changed-since-complete", problem, hint=hint)


def _end_of(item: Item, commits: Sequence[str]) -> str:
    """A note may have been added to it since, on top of another item's code."""
    return next((commit for commit in reversed(commits) if _ended_at(item, commit)), commits[-1])


def _ended_at(item: Item, commit: str) -> bool:
    return bool(item.state.completed and item.state.completed.code == item.code(commit))


def _code_paths(store: Store, paths: Sequence[str]) -> list[str]:
    plans, work = {place.started.plan for place in store.all}, f"{store.project.work}/"
    return [printable(path) for path in paths if path not in plans and not path.startswith(work)]
