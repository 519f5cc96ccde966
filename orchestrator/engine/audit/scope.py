"""Which items an audit is about."""

from pathlib import Path
from posixpath import basename

from orchestrator.engine.audit.committed import CommittedProject
from orchestrator.engine.audit.holdings import Holdings
from orchestrator.engine.audit.spans import Span, fork_of, last_record
from orchestrator.engine.item import Item
from orchestrator.engine.items.planfile import plan_in
from orchestrator.engine.presence import is_cut_off
from orchestrator.engine.project import BRANCH_PREFIX
from orchestrator.errors import InputError, suggest
from orchestrator.journal.records import Completed
from orchestrator.repo.checkout.uncommitted import dirty_files


class Scope:
    def __init__(self, project: CommittedProject, target: str | None) -> None:
        self.project, self.target = project, target
        self.now = Holdings(project, project.head())
        self.span = Span(fork_of(project, self.now), self.now.commit)
        self.base = Holdings(project, self.span.base)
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
        return bool(item.state.completed) and self.base.has(last_record(item, Completed))

    def saved_edits(self, item: Item) -> list[str]:
        """A checkout that has yet to follow a landing differs by nobody's doing."""
        if is_cut_off(item):
            return []
        return sorted(path for path in self.dirty if path == item.plan_path or path.startswith(f"{item.folder}/"))

    def _unnamed(self) -> list[str]:
        folders = {*self._changed, *self.now.touched(self.dirty)}
        if not self.project.ref:
            branch = self.project.repo.branch()
            folders.update(self.active, (f for f in self.now.folders if BRANCH_PREFIX + basename(f) == branch))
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
