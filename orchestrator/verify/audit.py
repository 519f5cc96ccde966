"""One audit, from the commit that is checked out to its report."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from posixpath import basename

from orchestrator.checks.known_failures import KnownFailures
from orchestrator.errors import InputError
from orchestrator.items.change import commit_of, own_change
from orchestrator.items.item import Item
from orchestrator.items.workspace import Workspace
from orchestrator.phases.next_step import Step
from orchestrator.progress import Listener
from orchestrator.settings import FILE
from orchestrator.status.status import standing_now
from orchestrator.text import count, listing, printable
from orchestrator.verify.checks import Checking
from orchestrator.verify.commit import CommittedItems, CommittedProject, at_record, unreadable
from orchestrator.verify.coverage import Coverage
from orchestrator.verify.gates import (
    hidden_items,
    missing_flags,
    shut_gates,
    unconfirmed_approvals,
    unmet,
    unsigned_approvals,
)
from orchestrator.verify.replay import replayed
from orchestrator.verify.report import Audited, AuditReport, AuditResult, Violation
from orchestrator.verify.scope import AuditScope, arrival, parent_of
from orchestrator.verify.tampering import altered_records, false_ticks, in_saved_edits


def verify(folder: Path, target: str | None, base: str | None, say: Listener, *, rerun: bool = True) -> AuditReport:
    """With a `base`, every rule is read from that ref."""
    scope = AuditScope(CommittedProject(folder, base), target)
    space = Workspace(scope.project, say)
    space.work_on(scope.span.base)
    try:
        return _Audit(scope, Checking(space) if rerun else None, say).report()
    finally:
        space.pool.clear()


class _Audit:
    def __init__(self, scope: AuditScope, checking: Checking | None, say: Listener) -> None:
        self._scope, self._checking, self._say = scope, checking, say
        self._items: list[Audited] = []
        self._notes: list[str] = []

    def report(self) -> AuditReport:
        scope, checking, violations = self._scope, self._checking, list(self._of_branch())
        for folder in scope.folders:
            found = scope.now.load(folder)
            try:
                violations += self._of_item(found) if isinstance(found, Item) else [found]
            except InputError as error:
                violations.append(unreadable(error, folder))
        unfinished = [item for item in self._items if item.standing != "complete"]
        result: AuditResult = "proved"
        if violations:
            result = "violated"
        elif unfinished:
            result = "waiting" if all(item.standing == "waiting" for item in unfinished) else "unfinished"
        return AuditReport(
            result=result,
            commit=scope.span.head,
            base=scope.project.commit if scope.project.ref else None,
            items=self._items,
            violations=list(dict.fromkeys(violations)),
            checks=list(checking.results.values()) if checking else [],
            notes=list(dict.fromkeys([*_notes(scope), *(checking.notes if checking else ()), *self._notes])),
            next=violations[0].hint if violations else unfinished[0].next if unfinished else None,
        )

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
            yield at_record("phase", item, item.state.records[-1], message, hint)
        if scope.base.has(item, item.state.records[0]) and (scope.target or not scope.project.ref):
            altered = altered_records(scope.now, parent_of(item, commit_of(item, item.state.records[0])))
            yield from (violation for violation in altered if violation.item == basename(item.folder))
        yield from self._of_merged(item) if scope.is_merged(item) else self._of_unmerged(item)

    def _of_unmerged(self, item: Item) -> Iterator[Violation]:
        scope = self._scope
        self._items.append(_audited(item))
        yield from unmet(scope.project, item, will_rerun=bool(self._checking))
        if item.state.completed:
            yield from shut_gates(item)
            yield from missing_flags(item, scope.span, self._notes, self._checking)
            must_look = bool(scope.project.settings.require.signers)
            yield from unconfirmed_approvals(item, self._say, self._notes, must_look=must_look)
            yield from unsigned_approvals(scope.project, item, self._notes)
        if self._checking:
            # Only a base that was named is trusted over the item's own word for where it began.
            span = scope.span if scope.project.ref else scope.span._replace(base=own_change(item).start)
            yield from self._checking.of_item(item, span, [other for other in scope.unmerged if other is not item])

    def _of_merged(self, item: Item) -> Iterator[Violation]:
        """The code and the rules have moved on since, so it is held to those of the commit that brought it in."""
        span = arrival(item)
        self._items.append(_audited(item, span.head))
        project = CommittedProject(item.project.root, span.head)
        then = CommittedItems(project, span.head)
        together = then.readable(then.changed_since(span.base))
        yield from shut_gates(item := replace(item, project=project))
        yield from (each for each in Coverage(project, span, together).violations() if each.item in ("", item.id))
        if self._checking:
            yield from self._checking.of_item(item, span, [other for other in together if other.id != item.id])


def _audited(item: Item, merged_in: str | None = None) -> Audited:
    step, verdicts = _standing(item, is_merged=bool(merged_in)), item.state.decided() if item.state.completed else []
    return Audited(
        item=item.id,
        title=item.plan.title,
        folder=item.folder,
        plan=item.plan_path,
        workflow=item.workflow.name,
        phase=item.state.phase,
        standing=step.standing,
        reason=step.reason,
        next=step.command,
        unproved=[task.id for task in item.plan.tasks if task.id in item.board.unproved],
        owed=KnownFailures(item.state).debts,
        flags=item.state.flags,
        approved_by=verdicts[-1].by if verdicts else None,
        merged_in=merged_in,
    )


def _standing(item: Item, *, is_merged: bool) -> Step:
    """`status` would look at every branch, to say whether a complete item is still to be merged."""
    if item.state.completed and not item.state.abandoned:
        rest = "; only the merge remains" if item.phase.until and not is_merged else ""
        return Step("none", f"archived in {item.folder}{rest}", f"phasegate log {item.target}", "complete")
    try:
        return standing_now(item)
    except InputError as error:
        return Step("none", error.message, error.hint, "waiting")


def _notes(scope: AuditScope) -> Iterator[str]:
    project = scope.project
    for item in scope.now.readable(scope.folders):
        if edits := scope.saved_edits(item):
            yield f"{item.id} has uncommitted edits to {printable(listing(edits, 4))}; it is HEAD that is audited"
    if not project.ref:
        if not project.default_branch() and scope.folders:
            yield "there is no default branch to compare with, so later commits are not audited; give --base REF"
        return
    if len({project.repo.objects.id(f"{commit}:{FILE}") for commit in scope.span[:2]}) > 1:
        yield f"this branch changes {FILE}, and is held to that of {project.ref}"
    if not scope.target and (left := set(scope.active) - set(scope.folders)):
        yield f"left out, as unchanged since {project.ref}: {count(len(left), 'active item')}"
