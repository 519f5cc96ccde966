"""A complete item's gates, asked again as `run` asks them: of today's documents, and of the change that it recorded."""

from collections.abc import Iterator
from functools import cached_property

from orchestrator.engine.audit.holdings import path_of
from orchestrator.engine.audit.report import Violation, first_difference
from orchestrator.engine.audit.spans import last_record
from orchestrator.engine.item import Item
from orchestrator.engine.phases import KINDS
from orchestrator.engine.reviews.review import Review
from orchestrator.engine.reviews.subject import OwnChange, commit_of
from orchestrator.journal.records import Completed
from orchestrator.plan.ticks import digest


class _AsCompleted(Item):
    """A rebase or a later item changes the tree. Whether this item's part of it survived is asked in `coverage`."""

    def code(self, revision: str | None = None) -> str:
        assert self.state.completed
        return self.state.completed.code


class ClosedReview(Review):
    @cached_property
    def change(self) -> OwnChange:
        assert self.item.state.completed
        return OwnChange(self.item.tip, self.item.state.completed.files, self.item.tip)


def shut_gates(item: Item) -> Iterator[Violation]:
    record, hint = last_record(item, Completed), f"phasegate reopen {item.target}"
    if edited := _edited(item):
        commit = commit_of(item, record)
        for path in edited:
            line = first_difference(item.project.repo.objects.blob(f"{commit}:{path}"), item.read(path))
            message = f"this was edited after {item.id} was completed"
            yield Violation("approval", path, line, message, f"Revert the edit, or: {hint}", item.id)
        return
    for name in item.workflow.before(item.state.phase):
        if why := _why_shut(item, name):
            message = f"{item.id} is archived, but its {name} gate is shut: {why}"
            yield Violation("approval", path_of(item, record), 1, message, hint, item.id)


def _edited(item: Item) -> list[str]:
    written = (each for each in item.state.written.values() if each.phase in item.workflow.phases)
    digests = {item.document(each.phase): each.digest for each in written} | {item.plan_path: item.state.rules.digest}
    return [path for path, recorded in digests.items() if digest(item.read_document(path)) != recorded]


def _why_shut(item: Item, name: str) -> str | None:
    phase = item.workflow.phases[name]
    if phase.do in ("review", "document"):
        return ClosedReview(item, name).gate.why_shut() if phase.by else None
    fields = item.project, item.branch, item.tip, item.folder, item.state, item.plan, item.plan_data
    return KINDS[phase.do].why_stale(_AsCompleted(*fields), name)
