"""Where an item stands, and the one command that moves it on."""

from collections.abc import Collection, Mapping
from typing import Literal

from msgspec import Struct

from orchestrator.engine.claims import Claim, claims_on
from orchestrator.engine.item import Item
from orchestrator.engine.items.bases import is_due
from orchestrator.engine.presence import is_cut_off, running_tasks
from orchestrator.journal.board import TaskState
from orchestrator.journal.evidence import CheckResult, Debt, Finding, Flag
from orchestrator.journal.records import Checked, Landed
from orchestrator.plan.ref import read_ref
from orchestrator.proof.allowance import Allowance
from orchestrator.text import count, listing

Standing = Literal["not-started", "ready", "running", "blocked", "waiting", "complete"]


class TaskRow(Struct):
    id: str
    title: str
    state: TaskState
    proved: bool
    """Whether a check passed on the tree that it landed in."""
    attempts: int
    commit: str | None
    detail: str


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
    owed: tuple[Debt, ...]
    reruns: list[Rerun]
    deferred: list[Finding]
    completion: Completion | None


def status_of(item: Item) -> Status:
    running = running_tasks(item)
    standing, reason, command = _standing(item, running)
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


def task_rows(
    item: Item, commits: Mapping[str, str], running: Collection[str] = (), claims: Mapping[str, Claim] = {}
) -> list[TaskRow]:
    board, rows = item.board, []
    for task in board.tasks.values():
        claim, attempts = claims.get(task.id), item.state.attempts.get(task.id, 0)
        state: TaskState = "running" if claim else board.state(task, running)
        detail = f"started by {claim.by}" if claim else _detail(item, task.id, state)
        rows.append(TaskRow(task.id, task.title, state, board.proved(task), attempts, commits.get(task.id), detail))
    return rows


def _detail(item: Item, task_id: str, state: TaskState) -> str:
    task = item.board.tasks[task_id]
    if state == "done":
        if task_id in item.board.unproved:
            return "unproved: ticked before the start"
        return _evidence(item.state.landed[task_id])
    if state == "blocked":
        return item.state.blocked[task_id].reason
    if state == "skipped":
        return item.state.skipped[task_id].reason
    if state == "waiting":
        return f"needs {listing(item.board.waits_for(task), 4)}"
    return "ticked by hand, not yet checked" if task.done else ""


def _evidence(landed: Landed) -> str:
    checks, owed = landed.checks, sum(debt.task == landed.task for debt in landed.debts)
    if owed:
        return f"red: left {count(owed, 'failure')} for later tasks"
    if not any(result.proves for result in checks):
        return f"unproved: `{checks[0].command}` {checks[0].outcome}" if checks else "unproved: no check"
    passed, falsified = sum(r.passed and r.proves for r in checks), sum(not r.proves for r in landed.falsified)
    facts = [f"{count(passed, 'check')} passed" if passed else "no new failure"]
    return ", ".join([*facts, f"{falsified} failed without the change"] if falsified else facts)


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


def _standing(item: Item, running: Collection[str] | None) -> tuple[Standing, str, str]:
    run = f"phasegate run {item.target}"
    if running is None and is_cut_off(item):
        return "ready", "a landing was cut off, so your checkout is behind its branch", run
    if item.state.completed:
        return "complete", f"archived in {item.folder}", f"phasegate {'merge' if is_due(item) else 'log'} {item.target}"
    if not item.is_started:
        return "not-started", "the plan has not been run", run
    if running is not None:
        return "running", "a run is working on it", f"phasegate log {item.target}"
    if item.phase.do == "document" or (item.phase.do == "review" and not item.board.open()):
        from orchestrator.engine.reviews.awaiting import awaited

        needs_person, reason, command = awaited(item)
        return "waiting" if needs_person else "ready", reason, command
    for claim in claims_on(item).values():
        return "waiting", f"{claim.by} is working on task {claim.task}", item.command("done", claim.task)
    if ready := item.board.ready():
        return "ready", f"{count(len(ready), 'task')} can start", run
    if blocked := [task.id for task in item.board.open() if task.id in item.state.blocked]:
        if item.state.blocked[blocked[0]].is_for_baseline:
            reason = f"task {blocked[0]} leaves a check red that was red before; mend that and retry, or accept it"
            return "blocked", reason, f"{run} --accept-baseline"
        reason = f"task {listing(blocked)} cannot land; `phasegate log {item.target} --task {blocked[0]}` says why"
        return "blocked", reason, item.command("retry", blocked[0])
    return "ready", "every task is done or skipped", run
