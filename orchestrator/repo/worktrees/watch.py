"""Notices what happens to the user's branches, tags and stash while an agent works. Worktrees share them all.

The user may be at work too, so a change is put down to the agent only where its worktree shows it.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from orchestrator.repo.repository import HEADS, Repository
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.text import printable

_TAGS = "refs/tags/"
_STASH = "refs/stash"


class Disturbance(NamedTuple):
    text: str
    by_agent: bool


class Refs(Struct, frozen=True):
    """As they were at one moment."""

    at: int
    tips: dict[str, str]
    stashes: list[str]


def refs_now(repo: Repository) -> Refs:
    at, tips = int(time.time()), repo.refs(HEADS, _TAGS, _STASH)
    stashes = _stashes(repo) if tips.pop(_STASH, None) else []
    return Refs(at, tips, stashes)


def disturbances(repo: Repository, worktree: Worktree, before: Refs, base: str) -> Iterator[Disturbance]:
    """`worktree` has the agent's work staged, on `base`."""
    moved = {ref: new for ref, old in before.tips.items() if (new := repo.objects.id(ref)) != old}
    visited = worktree.checked_out_since(before.at) if moved else set()
    for ref, new in moved.items():
        old, short = before.tips[ref][:12], ref.split("/", 2)[2]
        name = printable(f"{'branch' if ref.startswith(HEADS) else 'tag'} {short}")
        if new and short in visited:
            yield Disturbance(f"its agent moved your {name} from {old} to {new[:12]}", by_agent=True)
        elif not new or repo.merge_base(old, new) != before.tips[ref]:
            yield Disturbance(f"your {name} was at {old}, and is {'rewritten' if new else 'gone'}", by_agent=False)
    for stash in sorted(set(before.stashes) - set(_stashes(repo))) if before.stashes else ():
        changed = {change.path for change in worktree.staged(base)}
        taken = any(change.path in changed for change in repo.changes(f"{stash}^", stash))
        what = "its agent popped a stash of yours into its work" if taken else "a stash of yours is gone"
        yield Disturbance(f"{what} (`git stash store {stash[:12]}` puts it back)", by_agent=taken)


def _stashes(repo: Repository) -> list[str]:
    return repo.git.ask("rev-list", "--walk-reflogs", _STASH, "--").out.split()
