"""Which items an audit is about, and the stretch of history in which their code is judged."""

from functools import partial
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from orchestrator.errors import InputError, suggest
from orchestrator.items.change import tips_of
from orchestrator.items.claims import is_cut_off
from orchestrator.items.item import Item
from orchestrator.items.project import BRANCH_PREFIX
from orchestrator.items.target import plan_in
from orchestrator.journal.records import Completed, Reopened, Started
from orchestrator.repo.history import History
from orchestrator.repo.uncommitted import dirty_files
from orchestrator.verify.commit import CommittedItems, CommittedProject


class Span(NamedTuple):
    base: str
    head: str
    is_whole: bool = True
    """False if the item's change may have begun before `base`, as when its branch was fast-forwarded."""


class AuditScope:
    def __init__(self, project: CommittedProject, target: str | None) -> None:
        self.project, self.target = project, target
        self.now = CommittedItems(project, project.head())
        self.span = Span(_fork_of(project, self.now), self.now.commit)
        self.base = CommittedItems(project, self.span.base)
        self.since = self.span.base
        """Where the search for changed items and records begins."""
        if self.span.base == self.span.head and not project.ref:
            # The default branch differs from nothing, so its last commit is what there is to look at.
            self.since = project.repo.objects.id(f"{self.span.head}^") or self.span.head
        self.dirty = set(dirty_files(project.repo))
        self._changed = self.now.changed_since(self.since)
        self.active = [folder for folder in self.now.folders if not self.now.is_archived(folder)]
        self.folders = [self._named(target)] if target else self._unnamed()
        unmerged = self.now.readable(sorted({*self._changed, *self.folders}))
        self.unmerged = [item for item in unmerged if not self.is_merged(item)]
        """All that the span holds work of, whether or not they are audited."""

    def is_merged(self, item: Item) -> bool:
        return bool(item.state.completed) and self.base.has(item, item.state.last_record(Completed))

    def saved_edits(self, item: Item) -> list[str]:
        """A checkout that has yet to follow a landing differs by nobody's doing."""
        if is_cut_off(item):
            return []
        return sorted(path for path in self.dirty if path == item.plan_path or path.startswith(f"{item.folder}/"))

    def _unnamed(self) -> list[str]:
        folders = {*self._changed, *self.now.touched(self.dirty)}
        if not self.project.ref:
            branch = self.project.repo.branch()
            ended = {item.folder for item in self.now.readable(self.active) if item.state.abandoned}
            folders.update(
                {*self.active} - ended, (f for f in self.now.folders if BRANCH_PREFIX + basename(f) == branch)
            )
        return sorted(folders)

    def _named(self, target: str) -> str:
        """Of namesakes, an active one, or else the latest."""
        folders = [*self.active, *reversed(self.now.folders)]
        path = self.project.relative(plan_in(Path(target))) or ""
        for folder in folders:
            if basename(folder) == target or f"{path}/".startswith(f"{folder}/"):
                return folder
        for item in self.now.readable(folders):
            if target == item.id or path in (item.state.started.source, item.state.started.plan, item.plan_path):
                return item.folder
        names = list(dict.fromkeys(map(basename, folders)))
        hint = suggest(target, names) if names else "Switch to the item's branch. `phasegate status` lists them."
        raise InputError("unknown-item", f"the commit that is checked out has no item {target!r}", hint=hint)


def _fork_of(project: CommittedProject, now: CommittedItems) -> str:
    """The last commit that HEAD shares with the base that was named, or else with the one that its work is for."""
    shared_with = partial(project.repo.merge_base, now.commit)
    if project.ref is None:
        default = project.default_branch()
        fork = shared_with(*tips_of(project, default) if default else []) or now.commit
        starts = [item.state.started for item in now.readable(now.changed_since(fork))]
        bases = {each.base_branch for each in starts if not each.stacked} - {each.branch for each in starts}
        return shared_with(fork, *(tip for name in sorted(bases) for tip in tips_of(project, name))) or fork
    if not (shared := shared_with(project.commit)):
        hint = "Give the branch that this one was cut from."
        raise InputError("unknown-base", f"HEAD shares no history with {project.ref}", hint=hint)
    return shared


def arrival(item: Item) -> Span:
    """Where a merged item came into this line of history: by a merge, a squash, or commit by commit."""
    history, state = History(item.project.repo, item.tip), item.state
    ends = state.last_record(Started, Reopened), state.last_record(Completed)
    first, last = (history.commit_that_brought(item.project.work, state.trace_of(record)) for record in ends)
    return Span(parent_of(item, first), last or item.tip, is_whole=first == last)


def parent_of(item: Item, commit: str | None) -> str:
    """The very first commit stands for its own."""
    return item.project.repo.objects.id(f"{commit or item.tip}^") or commit or item.tip
