"""Notices what happens to the user's branches, tags and stash while an agent works. Worktrees share them all.

The user may be at work too, so a change is put down to the agent only where its worktree shows it.
"""

import time
from collections.abc import Collection, Iterator
from typing import NamedTuple

from orchestrator.repo.repository import HEADS, Repository
from orchestrator.repo.worktree import Worktree
from orchestrator.text import printable

_TAGS = "refs/tags/"
_STASH = "refs/stash"


class Disturbance(NamedTuple):
    text: str
    by_agent: bool


class RefWatch:
    def __init__(self, repo: Repository, worktree: Worktree) -> None:
        self._repo = repo
        self._worktree = worktree
        self._began = int(time.time())
        self._refs = repo.refs(HEADS, _TAGS, _STASH)
        self._stashes = self._list_stashes() if _STASH in self._refs else []
        self._refs.pop(_STASH, None)

    def disturbances(self, changed: Collection[str]) -> Iterator[Disturbance]:
        """`changed` are the paths that the agent changed."""
        moved = {ref: new for ref, old in self._refs.items() if (new := self._repo.objects.id(ref)) != old}
        visited = self._worktree.checked_out_since(self._began) if moved else set()
        for ref, new in moved.items():
            old, short = self._refs[ref][:12], ref.split("/", 2)[2]
            name = printable(f"{'branch' if ref.startswith(HEADS) else 'tag'} {short}")
            if new and short in visited:
                yield Disturbance(f"its agent moved your {name} from {old} to {new[:12]}", by_agent=True)
            elif not new or self._repo.merge_base(old, new) != self._refs[ref]:
                yield Disturbance(f"your {name} was at {old}, and is {'rewritten' if new else 'gone'}", by_agent=False)
        for stash in sorted(set(self._stashes) - set(self._list_stashes())) if self._stashes else ():
            taken = any(change.path in changed for change in self._repo.changes(f"{stash}^", stash))
            what = "its agent popped a stash of yours into its work" if taken else "a stash of yours is gone"
            yield Disturbance(f"{what} (`git stash store {stash[:12]}` puts it back)", by_agent=taken)

    def _list_stashes(self) -> list[str]:
        return self._repo.git.ask("rev-list", "--walk-reflogs", _STASH, "--").out.split()
