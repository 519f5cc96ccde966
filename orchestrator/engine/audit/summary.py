"""Where the audited items stand, and what a reader should know beside the violations."""

from collections.abc import Iterator

from orchestrator.engine.audit.checks import Checking
from orchestrator.engine.audit.report import Audited, Report, Result, Violation
from orchestrator.engine.audit.scope import Scope
from orchestrator.engine.item import Item
from orchestrator.engine.outlook.standing import Standing, standing_of
from orchestrator.engine.presence import running_tasks
from orchestrator.errors import InputError
from orchestrator.proof.allowance import Allowance
from orchestrator.settings import FILE
from orchestrator.text import count, listing, printable


class Summary:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._items: list[Audited] = []

    def add(self, item: Item, merged_in: str | None = None) -> None:
        standing, reason, command = _standing(item, is_merged=bool(merged_in))
        verdicts = item.state.decided() if item.state.completed else []
        audited = Audited(
            item=item.id,
            title=item.plan.title,
            folder=item.folder,
            plan=item.plan_path,
            workflow=item.workflow.name,
            phase=item.state.phase,
            standing=standing,
            reason=reason,
            next=command,
            unproved=[task.id for task in item.plan.tasks if task.id in item.board.unproved],
            owed=Allowance(item.state).debts,
            flags=item.state.flags,
            approved_by=verdicts[-1].by if verdicts else None,
            merged_in=merged_in,
        )
        self._items.append(audited)

    def report(self, violations: list[Violation], checking: Checking | None) -> Report:
        scope, unfinished = self._scope, [item for item in self._items if item.standing != "complete"]
        result: Result = "proved"
        if violations:
            result = "violated"
        elif unfinished:
            result = "waiting" if all(item.standing == "waiting" for item in unfinished) else "unfinished"
        return Report(
            result=result,
            commit=scope.span.head,
            base=scope.project.commit if scope.project.ref else None,
            items=self._items,
            violations=violations,
            checks=list(checking.results.values()) if checking else [],
            notes=list(dict.fromkeys([*self._notes(), *(checking.notes if checking else ())])),
            next=violations[0].hint if violations else unfinished[0].next if unfinished else None,
        )

    def _notes(self) -> Iterator[str]:
        scope, project = self._scope, self._scope.project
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


def _standing(item: Item, *, is_merged: bool) -> tuple[Standing, str, str]:
    """`status` would look at every branch, to say whether a complete item is still to be merged."""
    if item.state.completed:
        rest = "; only the merge remains" if item.phase.until and not is_merged else ""
        return "complete", f"archived in {item.folder}{rest}", f"phasegate log {item.target}"
    try:
        return standing_of(item, running_tasks(item))
    except InputError as error:
        return "waiting", error.message, error.hint
