"""`merge`: bring a completed item into its base branch, once its checks pass on the merged tree."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from msgspec import Struct

from orchestrator.checks.baseline import check_whole
from orchestrator.commands.merge_contents import items_aboard
from orchestrator.commands.opening import get_ready, holding
from orchestrator.errors import Failed, InputError
from orchestrator.items.base import BaseTip, newest_tip
from orchestrator.items.change import destination, is_unmerged
from orchestrator.items.item import Item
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
from orchestrator.text import count, listing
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
    items = items_aboard(store, place, base)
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
        text = (
            f"{local.name} is {count(behind, 'commit')} behind {newest.name}, and is merged into and checked as it is"
        )
        space.say(Progress("warn", f"{text}; pull before you push"))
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
