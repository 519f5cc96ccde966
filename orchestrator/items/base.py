"""The branch that an item builds on, and how far that has moved. Nothing here fetches."""

from typing import NamedTuple

from msgspec import Struct

from orchestrator.errors import InputError, suggest
from orchestrator.items.change import destination_of, has_arrived, own_change, owner
from orchestrator.items.item import Item
from orchestrator.items.project import Project
from orchestrator.items.store import Store
from orchestrator.journal.records import Rebased, Synced
from orchestrator.repo.history import History
from orchestrator.repo.repository import HEADS, REMOTES
from orchestrator.text import count, listing, printable


class BaseTip(NamedTuple):
    name: str
    """As git would take it: `main`, or `origin/main`."""
    commit: str


class BaseMoved(Struct):
    name: str
    commits: int
    """Those that the item's branch lacks."""
    conflicts: list[str] | None
    """None where git is too old to tell."""
    rewritten: bool = False

    def command(self, target: str) -> str:
        return f"phasegate sync {target}{' --rebase' * self.rewritten}"

    def __str__(self) -> str:
        if self.rewritten:
            return f"{self.name} has been rebased"
        moved = f"{self.name} has moved by {count(self.commits, 'commit')}"
        if self.conflicts is None:
            return f"{moved}; whether it will conflict takes git 2.38 to tell"
        if self.conflicts:
            return f"{moved}, and will conflict in {listing(self.conflicts)}"
        return f"{moved}, with no conflict"


def newest_tip(project: Project, branch: str) -> BaseTip | None:
    """The branch's upstream, unless the branch has all of that."""
    repo, name = project.repo, project.repo.upstream(branch)
    local, upstream = repo.tip(branch), repo.objects.id(REMOTES + name)
    if upstream and not (local and repo.is_ancestor(upstream, local)):
        return BaseTip(name, upstream)
    return BaseTip(branch, local) if local else None


def base_of(item: Item) -> BaseTip | None:
    """On a stack, the item below until that is merged. None for an item on the very branch that it is bound for."""
    project, started = item.project, item.state.started
    if not started.stacked or item.state.restacked:
        branch = (item.state.restacked or started).base_branch
        return newest_tip(project, branch) if branch != item.branch else None
    into = destination_of(item)
    lower, home = (newest_tip(project, name) if name != item.branch else None for name in (started.base_branch, into))
    return home if not lower or (home and project.repo.is_ancestor(lower.commit, home.commit)) else lower


def base_moved(item: Item) -> BaseMoved | None:
    repo, base = item.project.repo, base_of(item)
    if not base or base.commit == item.state.started.base or (item.state.completed and has_arrived(item)):
        return None
    if not (commits := History(repo, base.commit).commits(item.tip)):
        return None
    if is_rewritten(item, base):
        return BaseMoved(base.name, len(commits), [], rewritten=True)
    from orchestrator.repo.merging import conflicts_between

    conflicts = conflicts_between(repo, item.tip, base.commit)
    theirs = conflicts and [printable(path) for path in conflicts if not is_settled_as_ours(item, base.commit, path)]
    return BaseMoved(base.name, len(commits), theirs)


def is_settled_as_ours(item: Item, base: str, path: str) -> bool:
    """The item has the last word on its own folder, and on its plan where the base has nothing new to say in it."""
    if path not in (item.state.plan, item.plan_path):
        return path.startswith(f"{item.folder}/")
    from orchestrator.items.plan_copy import has_taken

    fork = item.project.repo.merge_base(item.tip, base)
    then, now = item.project.repo.objects.blobs(f"{commit}:{item.state.plan}" for commit in (fork, base))
    return now in (None, then) or has_taken(item, now or b"")


def base_named(store: Store, ref: str) -> Rebased:
    """A commit or a tag is taken to be part of the default branch."""
    repo, default = store.project.repo, store.project.default_branch()
    name = store.branch if ref == "HEAD" and store.branch else ref.removeprefix(HEADS)
    commit = store.tips.get(name) or repo.objects.id(f"{name}^{{commit}}") or repo.objects.id(f"{REMOTES}origin/{name}")
    if not commit:
        raise InputError("unknown-base", f"there is no branch or commit {ref!r}", hint=suggest(ref, list(store.tips)))
    if name in store.tips or repo.objects.id(f"{REMOTES}origin/{name}"):
        branch = name
    else:
        branch = name.partition("/")[2] if repo.objects.id(REMOTES + name) else default or store.branch
    return Rebased(branch, commit, stacked=branch != default and owner(store, branch) is not None)


def unchecked_base(item: Item) -> BaseTip | None:
    """The part of its base that was brought in with no `sync`, as by hand."""
    repo, base = item.project.repo, base_of(item)
    if not base or not (fork := repo.merge_base(item.tip, base.commit)):
        return None
    checked = [item.state.started.base, *(synced.commit for synced in item.state.events(Synced))]
    return None if any(repo.is_ancestor(fork, commit) for commit in checked) else base._replace(commit=fork)


def is_rewritten(item: Item, base: BaseTip) -> bool:
    """Whether the item below no longer has the commit that this one builds on."""
    started = item.state.started
    is_lower = started.stacked and not item.state.restacked and base.name.endswith(started.base_branch)
    return is_lower and not item.project.repo.is_ancestor(own_change(item).base, base.commit)
