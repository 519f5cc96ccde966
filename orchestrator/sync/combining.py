"""Git's part of a sync: the two sides in one tree, and the history that leads to it."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from orchestrator.errors import InputError
from orchestrator.items.base import BaseTip, is_settled_as_ours
from orchestrator.items.change import own_change
from orchestrator.items.item import ITEM_TRAILER, Item
from orchestrator.items.locks import has_tool
from orchestrator.items.workspace import Workspace
from orchestrator.journal.records import Rebased
from orchestrator.repo.history import History

_MARKERS = re.compile(rb"(?m)^(?:([<>|])\1{6,} |(=)={6}\r?$)")
"""Group 1 or 2 tells one kind from another."""


class Combined(NamedTuple):
    """What git makes of the two sides, unaided. Both are scratch commits."""

    sound: str
    """With each file that conflicts as the base has it, so that it can be set up."""
    marked: str
    """On top of that, the same files with both sides in them. Lock files are left out."""
    conflicts: list[str]

    @property
    def to_edit(self) -> list[str]:
        """A lock file is left to its tool."""
        return [path for path in self.conflicts if not has_tool(path)]


class Sides:
    def __init__(self, space: Workspace, item: Item, base: BaseTip, *, rebase: bool, moved: Rebased | None) -> None:
        """An item that is `moved` leaves behind what it has built on so far."""
        self.space, self.item, self.base, self.rebase, self.moved = space, item, base, rebase or bool(moved), moved
        self._repo = repo = item.project.repo
        if not (shared := repo.merge_base(item.tip, base.commit)):
            message = f"{item.id} shares no history with {base.name}"
            raise InputError("unknown-base", message, hint="Give --base a branch of this project.")
        # The item below may have been rewritten too, and its old commits are no part of this one.
        self.fork = own_change(item).base if moved or (rebase and item.state.started.stacked) else shared
        self.has_base = shared == self.fork == base.commit
        self._theirs = base.commit if self.fork == shared else repo.scratch_commit(base.commit, self.fork)

    def own_commits(self, *options: str) -> list[str]:
        """Oldest first."""
        return History(self._repo, self.item.tip).commits(self.fork, self.base.commit, options=options)[::-1]

    def combine(self) -> Combined:
        item, repo = self.item, self._repo
        with self.space.pool.lease(item.tip, bare=True) as worktree:
            conflicts = worktree.merge(self._theirs)
            worktree.stage(conflicts)
            ours = {
                path
                for path in {*conflicts, *(change.path for change in worktree.staged(item.tip))}
                if item.owns(path) and is_settled_as_ours(item, self._theirs, path)
            }
            worktree.unstage(item.tip, ours)
            conflicts = [path for path in conflicts if path not in ours]
            worktree.unstage(self.base.commit, [path for path in conflicts if has_tool(path)])
            marked = worktree.tree()
            worktree.unstage(self.base.commit, conflicts)
            sound = repo.scratch_commit(worktree.tree(), item.tip, self.base.commit)
        return Combined(sound, repo.scratch_commit(marked, sound), conflicts)

    def with_markers(self, tree: str, written: Collection[str]) -> list[str]:
        """Of the files that were `written` or that both sides changed, those with markers that neither side has."""
        repo, item = self._repo, self.item
        # A merge by hand is on the branch already.
        ours = next(
            (commit for commit, name in reversed(repo.trailers((ITEM_TRAILER,), item.tip, self.fork)) if name), item.tip
        )
        commits = tree, ours, self.base.commit, repo.merge_base(ours, self.base.commit) or self.fork
        sides = ({change.path for change in repo.changes(commits[-1], commit)} for commit in commits[1:3])
        paths = sorted(path for path in set.intersection(*sides).union(written) if not item.owns(path))
        return [path for path in paths if _has_new_markers(*repo.objects.blobs(f"{at}:{path}" for at in commits))]

    def parents(self, tree: str) -> list[str]:
        """Those of the commit that will have `tree`. For a rebase, this copies the item's commits onto the base."""
        if not self.rebase:
            return [self.item.tip] if self.has_base else [self.item.tip, self.base.commit]
        repo, commits = self._repo, self.own_commits("--no-merges")
        # Each file is as it was settled from the last commit that touches it. What is left comes with the record.
        last = {change.path: commit for commit in commits for change in repo.changes(f"{commit}^", commit)}
        changed = {change.path for change in repo.changes(self.item.tip, tree)}
        with self.space.pool.lease(self.base.commit, bare=True) as worktree:
            for commit in commits:
                worktree.copy_commit(commit, tree, [path for path in changed if last.get(path) == commit])
            return [worktree.head()]


def _has_new_markers(*versions: bytes | None) -> bool:
    """Of the result, the two sides, and what they set out from."""
    result, ours, theirs, old = (Counter(_MARKERS.findall(data or b"")) for data in versions)
    return bool(result - (ours | theirs | (ours + theirs - old)))
