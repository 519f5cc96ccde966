"""All that `status` says of an item."""

from msgspec import Struct

from orchestrator.engine.claims import claims_on
from orchestrator.engine.item import Item
from orchestrator.engine.outlook.rows import TaskRow, task_rows
from orchestrator.engine.outlook.standing import Standing, standing_of
from orchestrator.engine.presence import running_tasks
from orchestrator.journal.evidence import CheckResult, Debt, Finding, Flag
from orchestrator.journal.records import Checked, Landed
from orchestrator.journal.spending import Spending, total
from orchestrator.plan.ref import read_ref
from orchestrator.proof.allowance import Allowance


class Rerun(Struct):
    command: str
    reason: str


class Completion(Struct):
    """What whoever keeps the roadmap needs in order to close its tasks."""

    at: str
    archive: str
    approved_by: str | None
    roadmap: tuple[str, ...]
    ref: str | None


class Status(Struct):
    item: str
    title: str
    standing: Standing
    reason: str
    next: str
    phase: str | None
    round: int
    workflow: str
    branch: str
    plan: str
    folder: str
    checks: list[str]
    flags: list[Flag]
    tasks: list[TaskRow]
    spending: Spending
    owed: tuple[Debt, ...]
    reruns: list[Rerun]
    deferred: list[Finding]
    completion: Completion | None


def status_of(item: Item) -> Status:
    running = running_tasks(item)
    standing, reason, command = standing_of(item, running)
    return Status(
        item=item.id,
        title=item.plan.title,
        standing=standing,
        reason=reason,
        next=command,
        phase=item.state.phase if item.is_started else None,
        round=item.state.round,
        workflow=item.workflow.name,
        branch=item.branch,
        plan=item.plan_path,
        folder=item.folder,
        checks=item.project_checks,
        flags=item.state.flags,
        tasks=task_rows(item, item.commits() if item.state.landed else {}, running or (), claims_on(item)),
        spending=total(item.spent()),
        owed=Allowance(item.state).debts,
        reruns=[] if item.state.completed else _reruns(item),
        deferred=item.state.deferred,
        completion=_completion(item) if item.state.completed else None,
    )


def _completion(item: Item) -> Completion:
    approver = next((decided.by for decided in reversed(item.state.decided())), None)
    front = item.plan.front
    ref = read_ref(front.ref)
    return Completion(item.state.records[-1].at, item.folder, approver, front.roadmap, ref.name if ref else None)


def _reruns(item: Item) -> list[Rerun]:
    """The checks whose last result is not for the code as it is, once the tasks have no more to change."""
    if item.board.open() or not item.is_started:
        return []
    code, last = item.code(), dict[str, tuple[CheckResult | None, str]]()
    for record in item.state.records:
        if isinstance(event := record.event, Landed | Checked):
            when = f"when task {event.task} landed" if isinstance(event, Landed) else f"in {event.phase}"
            last |= {result.command: (result, when) for result in event.checks}
    reruns = []
    for command in item.final_checks():
        result, when = last.get(command, (None, ""))
        if not result or result.code != code:
            reruns.append(Rerun(command, f"the code has changed since it ran {when}" if result else "it has never run"))
    return reruns
