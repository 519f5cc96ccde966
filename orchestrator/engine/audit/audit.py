"""One audit, from the commit that is checked out to its report."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from posixpath import basename

from orchestrator.engine.audit.approvals import Approvals
from orchestrator.engine.audit.checks import Checking
from orchestrator.engine.audit.committed import CommittedProject
from orchestrator.engine.audit.coverage import Coverage
from orchestrator.engine.audit.demands import hidden_items, unmet
from orchestrator.engine.audit.flags import missing_flags
from orchestrator.engine.audit.gates import shut_gates
from orchestrator.engine.audit.holdings import Holdings, path_of, unreadable
from orchestrator.engine.audit.replay import replayed
from orchestrator.engine.audit.report import Report, Violation
from orchestrator.engine.audit.rerun import Rerun
from orchestrator.engine.audit.scope import Scope
from orchestrator.engine.audit.spans import arrival, parent_of
from orchestrator.engine.audit.summary import Summary
from orchestrator.engine.audit.tampering import altered_records
from orchestrator.engine.audit.ticks import false_ticks, in_saved_edits
from orchestrator.engine.item import Item
from orchestrator.engine.progress import Listener
from orchestrator.engine.reviews.subject import commit_of, own_change
from orchestrator.errors import InputError


def verify(folder: Path, target: str | None, base: str | None, say: Listener, *, rerun: bool = True) -> Report:
    """With a `base`, every rule is read from that ref."""
    scope = Scope(CommittedProject(folder, base), target)
    with closing(Rerun(scope.project, say)) as runner:
        return _Audit(scope, Checking(runner) if rerun else None, Approvals(say)).report()


class _Audit:
    def __init__(self, scope: Scope, checking: Checking | None, approvals: Approvals) -> None:
        self._scope, self._checking, self._approvals = scope, checking, approvals
        self._summary = Summary(scope)
        self._notes: list[str] = []

    def report(self) -> Report:
        violations = list(self._of_branch())
        for folder in self._scope.folders:
            found = self._scope.now.load(folder)
            try:
                violations += self._of_item(found) if isinstance(found, Item) else [found]
            except InputError as error:
                violations.append(unreadable(error, folder))
        report = self._summary.report(list(dict.fromkeys(violations)), self._checking)
        report.notes += [*self._approvals.notes, *self._notes]
        return report

    def _of_branch(self) -> Iterator[Violation]:
        scope, project = self._scope, self._scope.project
        found = list(altered_records(scope.now, scope.since))
        is_readable = len(scope.now.readable(scope.folders)) == len(scope.folders)
        # A journal that cannot be read covers nothing, and has been named for that.
        if is_readable and scope.span.base != scope.span.head:
            found += Coverage(project, scope.span, scope.unmerged).violations()
            if self._checking and not scope.unmerged:
                found += self._checking.required(project, scope.span)
        names = {"", *map(basename, scope.folders), *(item.id for item in scope.now.readable(scope.folders))}
        yield from (violation for violation in found if not scope.target or violation.item in names)
        yield from hidden_items(project)

    def _of_item(self, item: Item) -> Iterator[Violation]:
        scope = self._scope
        yield from false_ticks(item)
        yield from in_saved_edits(item, scope.saved_edits(item))
        yield from replayed(item)
        if scope.now.is_archived(item.folder) != bool(item.state.completed):
            message = f"{item.id} is in {item.folder}, though it is {'' if item.state.completed else 'not '}complete"
            hint = "Revert the commit that moved it. Only `phasegate run` and `phasegate reopen` move an item."
            yield Violation("phase", path_of(item, item.state.records[-1]), 1, message, hint, item.id)
        if scope.base.has(item.state.records[0]) and (scope.target or not scope.project.ref):
            altered = altered_records(scope.now, parent_of(item, commit_of(item, item.state.records[0])))
            yield from (violation for violation in altered if violation.item == basename(item.folder))
        yield from self._of_merged(item) if scope.is_merged(item) else self._of_unmerged(item)

    def _of_unmerged(self, item: Item) -> Iterator[Violation]:
        scope = self._scope
        self._summary.add(item)
        yield from unmet(scope.project, item, will_rerun=bool(self._checking))
        if item.state.completed:
            yield from shut_gates(item)
            yield from missing_flags(item, scope.span, self._notes)
            yield from self._approvals.unconfirmed(item)
        if self._checking:
            # Only a base that was named is trusted over the item's own word for where it began.
            span = scope.span if scope.project.ref else scope.span._replace(base=own_change(item).start)
            yield from self._checking.of_item(item, span, [other for other in scope.unmerged if other is not item])

    def _of_merged(self, item: Item) -> Iterator[Violation]:
        """The code and the rules have moved on since, so it is held to those of the commit that brought it in."""
        span = arrival(item)
        self._summary.add(item, span.head)
        project = CommittedProject(item.project.root, span.head)
        then = Holdings(project, span.head)
        together = then.readable(then.changed_since(span.base))
        yield from shut_gates(item := replace(item, project=project))
        yield from (each for each in Coverage(project, span, together).violations() if each.item in ("", item.id))
        if self._checking:
            yield from self._checking.of_item(item, span, [other for other in together if other.id != item.id])
