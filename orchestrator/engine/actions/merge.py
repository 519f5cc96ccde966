"""`merge`: bring a completed item into its base branch, once its checks pass on the merged tree."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from msgspec import Struct

from orchestrator.engine.actions.guards import get_ready, holding
from orchestrator.engine.context import Run
from orchestrator.engine.item import Item
from orchestrator.engine.items.bases import destination, is_unmerged
from orchestrator.engine.items.cargo import cargo
from orchestrator.engine.items.catalog import Catalog, Place
from orchestrator.engine.items.overview import next_command, rows, status_in_turn
from orchestrator.engine.items.roster import Roster
from orchestrator.engine.items.stacking import commit_merge
from orchestrator.engine.items.target import resolve_in
from orchestrator.engine.ledger import Ledger
from orchestrator.engine.options import Options
from orchestrator.engine.progress import Listener
from orchestrator.engine.project import Project
from orchestrator.engine.proving.whole import check_whole
from orchestrator.engine.worktrees import pool_for
from orchestrator.errors import Failed, InputError
from orchestrator.journal.evidence import CheckResult
from orchestrator.repo.checkout.publish import BranchMoved
from orchestrator.text import listing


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
    while True:
        # When someone else commits to the base first, the merge is made and checked again on their commit.
        with suppress(BranchMoved):
            return _merge(Roster(project), target, say)


def _merge(roster: Roster, target: str | None, say: Listener) -> Merged:
    catalog, project = roster.catalog, roster.project
    place = catalog.at_home(_completed(roster, target))
    name, into = place.started.item, destination(catalog, place.started)
    if not (base := project.repo.tip(into)):
        hint = f"Bring it back, as with `git branch {shlex.quote(into)} {shlex.quote(f'origin/{into}')}`."
        raise InputError("no-base-branch", f"{name} belongs in branch {into}, which is not here", hint=hint)
    if catalog.holds(base, place):
        pool_for(project).clear()
        return Merged(name, into, None, [], [], _next(project, into))
    items = cargo(catalog, place, into)
    item = next(each for each in items if each.state.uid == place.uid)
    with holding(item):
        ledger = Ledger(replace(item, branch=into, tip=base))
        ledger.publisher.is_checked_out(into)
        commit = _commit(ledger, item)
        results = _prove(Run(ledger, Options(), say), item, items, commit)
        ledger.publisher.publish(into, base, commit, {})
    ledger.pool.clear()
    return Merged(name, into, commit, [each.id for each in items], results, _next(project, into))


def _completed(roster: Roster, target: str | None) -> Place:
    if not target and (place := _only_candidate(roster.catalog)):
        return place
    found = resolve_in(roster.catalog, target)
    entry = roster.entry(found)
    if entry.place and entry.place.archived:
        return entry.place
    status = status_in_turn(roster, found)
    raise InputError("not-complete", f"{entry.id} is not complete: {status.reason}", hint=status.next)


def _only_candidate(catalog: Catalog) -> Place | None:
    """On an item's branch, that item is meant. Elsewhere, the one that is left to merge."""
    places = catalog.by_branch.get(catalog.project.repo.branch() or "", [])
    if not places or any(place.started.branch == place.started.base_branch for place in places):
        places = [place for place in catalog.all if is_unmerged(catalog, place)]
        if len(places) > 1:
            message = f"there are several items to merge: {listing([place.started.item for place in places])}"
            raise InputError("ambiguous-item", message, hint="Name the one that you mean.")
    return places[0] if len(places) == 1 and places[0].archived else None


def _commit(ledger: Ledger, item: Item) -> str:
    into = ledger.item.branch
    with ledger.pool.lease(ledger.item.tip, bare=True) as worktree:
        if conflicts := worktree.merge(item.tip):
            message = f"{item.id} conflicts with {into} in {listing(conflicts)}"
            raise Failed("merge-conflict", message, hint=_remedy(item, into, "settle the conflict"))
        return commit_merge(worktree, item, into, f"merge into {into}")


def _prove(run: Run, item: Item, items: Sequence[Item], commit: str) -> list[CheckResult]:
    """The commit is made first, so that the checks see whatever the user's hooks did to it."""
    into, commands = run.item.branch, dict.fromkeys(command for each in items for command in each.final_checks())
    run.ledger.item = replace(run.item, tip=commit)
    results = list(check_whole(run, commit, commands))
    if failed := [f"`{result.command}` {result.outcome}" for result in results if not result.holds]:
        message = f"with {item.id} merged into {into}, {listing(failed, 3)}; {into} stays as it was"
        raise Failed("check-failed", message, hint=_remedy(item, into, "make the checks pass"))
    return results


def _remedy(item: Item, into: str, work: str) -> str:
    return f"On {item.branch}, `git merge {shlex.quote(into)}` and {work}. Then: phasegate reopen {item.target}"


def _next(project: Project, into: str) -> str:
    if project.repo.branch() != into:
        return f"git switch {shlex.quote(into)}"
    return next_command(rows(Roster(project))) or "phasegate status"
