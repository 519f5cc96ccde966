"""`merge`: bring a completed item into its base branch, once its checks pass on the merged tree."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from msgspec import Struct

from orchestrator.checks.baseline import check_whole
from orchestrator.commands.opening import get_ready, holding
from orchestrator.errors import Failed, InputError
from orchestrator.items.base import BaseTip, newest_tip, unchecked_base
from orchestrator.items.change import destination, is_unmerged
from orchestrator.items.item import ITEM_TRAILER, Item
from orchestrator.items.messages import squash_message
from orchestrator.items.order import ItemOrder
from orchestrator.items.plan_copy import has_taken, uncommitted_plan
from orchestrator.items.project import Project
from orchestrator.items.start import commit_merge
from orchestrator.items.store import ItemRef, Store
from orchestrator.items.target import resolve_in
from orchestrator.items.transaction import BranchMoved, retry
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import CheckResult
from orchestrator.progress import Listener, Progress
from orchestrator.repo.checkout import Checkout
from orchestrator.repo.history import History
from orchestrator.status.overview import next_command, rows, status_in_turn
from orchestrator.text import count, listing, printable
from orchestrator.verify.coverage import Coverage
from orchestrator.verify.scope import Span


class Merged(Struct):
    item: str
    into: str
    commit: str | None
    """None if the branch had the item already."""
    items: list[str]
    """All that it brought: the item, and any others that were completed on the same branch."""
    checks: list[CheckResult]
    next: str
    behind: int = 0
    """The commits that the branch's upstream has, as of the last fetch, and that the checks did not see."""


def merge(project: Project, target: str | None, say: Listener, *, squash: bool = False) -> Merged:
    get_ready(project, "merge")
    # When someone else commits to the base first, the merge is made and checked again on their commit.
    return retry(lambda: _merge(Workspace(project, say), ItemOrder(project), target, squash=squash))


def _merge(space: Workspace, order: ItemOrder, target: str | None, *, squash: bool) -> Merged:
    store, project = order.store, order.project
    place = store.at_home(_completed(order, target))
    name, into = place.started.item, destination(store, place.started)
    if not (old := project.repo.tip(into)):
        hint = f"Bring it back, as with `git branch {shlex.quote(into)} {shlex.quote(f'origin/{into}')}`."
        raise InputError("no-base-branch", f"{name} belongs in branch {into}, which is not here", hint=hint)
    if store.holds(old, place):
        space.pool.clear()
        return Merged(name, into, None, [], [], _next(project, into))

    base, behind = _base_for(space, place, BaseTip(into, old))
    items = _items_aboard(store, place, base)
    item = next(each for each in items if each.state.uid == place.uid)
    space.confine_as(item).work_on(item.state.started.base)
    with holding(item):
        checkout = Checkout(project.repo)
        checkout.is_checked_out(into)
        plans = _handed_plans(items)
        commit = _commit(space, item, items, base, squash=squash)
        results = _prove(space, item, items, into, commit)
        if not checkout.publish(into, old, commit, plans):
            raise BranchMoved
    _remove_archived(space, plans, commit)
    space.pool.clear()
    return Merged(name, into, commit, [each.id for each in items], results, _next(project, into), behind)


def _base_for(space: Workspace, place: ItemRef, local: BaseTip) -> tuple[BaseTip, int]:
    """What to merge into, and how far that is behind its upstream. What the item has of the upstream comes first."""
    repo, newest = space.project.repo, newest_tip(space.project, local.name)
    if not newest or newest == local:
        return local, 0
    shared = repo.merge_base(place.tip, newest.commit)
    base = local._replace(commit=shared) if shared and repo.is_ancestor(local.commit, shared) else local
    if behind := len(History(repo, newest.commit).commits(base.commit)):
        text = f"{local.name} is {count(behind, 'commit')} behind {newest.name}"
        space.say(Progress("warn", f"{text}, and is merged into and checked as it is; pull before you push"))
    return base, behind


def _handed_plans(items: Sequence[Item]) -> dict[str, bytes]:
    """A run that did not switch has left each plan in the checkout, as it was given."""
    saved = ((item, uncommitted_plan(item)) for item in items)
    return {item.state.started.plan: plan for item, plan in saved if plan and has_taken(item, plan)}


def _remove_archived(space: Workspace, plans: Iterable[str], commit: str) -> None:
    """Left there, one would be taken for a new plan."""
    repo = space.project.repo
    for path in (path for path in plans if (repo.root / path).exists() and not repo.objects.id(f"{commit}:{path}")):
        if not repo.git.ask("--literal-pathspecs", "ls-files", "--", path).out:
            (repo.root / path).unlink()
            space.say(Progress("info", f"removed your uncommitted {path}, since the archive has it"))


def _completed(order: ItemOrder, target: str | None) -> ItemRef:
    if not target and (place := _only_candidate(order.store)):
        return place
    found = resolve_in(order.store, target)
    entry = order.entry(found)
    if entry.place and entry.is_complete:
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
    return places[0] if len(places) == 1 and places[0].archived and not places[0].abandoned else None


def _commit(space: Workspace, item: Item, items: Sequence[Item], base: BaseTip, *, squash: bool) -> str:
    with space.pool.lease(base.commit, bare=True) as worktree:
        if conflicts := worktree.merge(item.tip):
            message = f"{item.id} conflicts with {base.name} in {listing(conflicts)}"
            raise Failed("merge-conflict", message, hint=f"phasegate sync {item.target}")
        if not squash:
            return commit_merge(worktree, item, base.name, f"merge into {base.name}")
        worktree.reset(base.commit, worktree.tree())
        commit = worktree.commit(squash_message(item, items), base.name)
    # With no history left to show how the two were merged, `verify` has only the files to go by.
    squashed = [replace(each, tip=commit) for each in items]
    if paths := [each.file for each in Coverage(space.project, Span(base.commit, commit), squashed).violations()]:
        message = f"squashed onto {base.name} as that is now, {listing(paths)} would not be as {item.id} left it"
        raise Failed("changed-since-complete", message, hint=f"phasegate sync {item.target}")
    return commit


def _prove(space: Workspace, item: Item, items: Sequence[Item], into: str, commit: str) -> list[CheckResult]:
    """The commit is made first, so that the checks see whatever the user's hooks did to it."""
    commands = dict.fromkeys(command for each in items for command in each.board.final_checks())
    results = list(check_whole(space, item, commit, commands))
    if failed := [f"`{result.command}` {result.outcome}" for result in results if not result.holds]:
        message = f"with {item.id} merged into {into}, {listing(failed, 3)}; {into} stays as it was"
        raise Failed("check-failed", message, hint=f"phasegate sync {item.target}")
    return results


def _next(project: Project, into: str) -> str:
    if project.repo.branch() != into:
        return f"git switch {shlex.quote(into)}"
    return next_command(rows(ItemOrder(project))) or "phasegate status"


def _items_aboard(store: Store, place: ItemRef, into: BaseTip) -> list[Item]:
    """The items that the merge brings, oldest first: this one, and any that share its branch.

    All that it brings must be the work of completed items.
    """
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
    hint = f"phasegate {'sync' if unchecked_base(item) else 'reopen'} {item.target}"
    raise InputError("changed-since-complete", problem, hint=hint)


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
        hint = f"Merge them into {into.name} first."
        if below:
            hint = f"phasegate reopen {shlex.quote(below[-1].started.item)}"
        raise InputError("changed-since-complete", problem, hint=hint)


def _end_of(item: Item, commits: Sequence[str]) -> str:
    """A note may have been added to it since, on top of another item's code."""
    return next((commit for commit in reversed(commits) if _ended_at(item, commit)), commits[-1])


def _ended_at(item: Item, commit: str) -> bool:
    return bool(item.state.completed and item.state.completed.code == item.code(commit))


def _code_paths(store: Store, paths: Sequence[str]) -> list[str]:
    plans, work = {place.started.plan for place in store.all}, f"{store.project.work}/"
    return [printable(path) for path in paths if path not in plans and not path.startswith(work)]
