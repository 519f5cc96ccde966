"""Puts a new item on top of the items that it waits for."""

from collections.abc import Sequence
from contextlib import suppress

from orchestrator.engine.item import Item
from orchestrator.engine.items.catalog import Catalog, Place
from orchestrator.engine.items.footing import Footing
from orchestrator.engine.messages import chore_message
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.worktrees import pool_for
from orchestrator.errors import Failed
from orchestrator.repo.checkout.publish import BranchMoved, Publisher
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.text import listing


def joined(item: Item, footing: Footing, say: Listener) -> Footing:
    """The footing as one commit."""
    project, tip = item.project, footing.tip
    for branch, commit in footing.to_merge.items():
        with pool_for(project).lease(tip, bare=True) as worktree:
            if conflicts := worktree.merge(commit):
                message = f"{item.id} starts from {listing(footing.branches)}, which conflict in {listing(conflicts)}"
                hint = "Merge the items that it waits for, which shows where to settle that: phasegate status"
                raise Failed("merge-conflict", message, hint=hint)
            tip = commit_merge(worktree, item, item.branch, f"build on {branch}")
    if project.repo.branch() == item.branch:
        # The branch was made ahead of the item, and is part of the footing.
        with suppress(BranchMoved):
            Publisher(project.repo).publish(item.branch, project.head(), tip, {})
    say(Progress("info", f"{item.id} starts from {listing(footing.branches)}"))
    return footing._replace(tip=tip, to_merge={})


def commit_merge(worktree: Worktree, item: Item, branch: str, summary: str) -> str:
    # With no trailer: the commits that have one are the item's own, from its start to its archive.
    subject = chore_message(item, summary).partition("\n")[0]
    return worktree.commit(f"{subject}\n", branch)


def warn_of_missing(catalog: Catalog, item: Item, earlier: Sequence[Place], say: Listener) -> None:
    """An `after:` that was added after the start, or an item that was reopened, cannot move where this one began."""
    for place in earlier:
        if not catalog.holds(item.tip, place):
            name, branch = place.started.item, catalog.at_home(place).branch
            say(Progress("warn", f"{name} was completed after {item.id} started. To take it in: git merge {branch}"))
