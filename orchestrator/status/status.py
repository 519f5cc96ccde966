"""All that `status` says of an item: where it stands, why, and the one command that moves it on."""

import time
from contextlib import suppress

from msgspec import Struct

from orchestrator.checks.known_failures import KnownFailures
from orchestrator.errors import InputError
from orchestrator.items.base import BaseMoved, base_moved, unchecked_base
from orchestrator.items.change import has_arrived, is_due
from orchestrator.items.claims import claims_on, is_cut_off, last_stop, running_tasks
from orchestrator.items.item import Item
from orchestrator.items.task_rows import TaskRow, task_rows
from orchestrator.journal.evidence import CheckResult, ExpectedFailure, Finding, Flag, Spending, total
from orchestrator.journal.records import Checked, Landed
from orchestrator.phases.facts import facts_of
from orchestrator.phases.next_step import Standing, Step, abandonment, next_step
from orchestrator.plan.ids import read_ref
from orchestrator.text import listing, one_line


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
    owed: tuple[ExpectedFailure, ...]
    reruns: list[Rerun]
    deferred: list[Finding]
    completion: Completion | None
    base: BaseMoved | None = None
    """None while the item's branch has all of its base."""


def status_of(item: Item) -> Status:
    running = running_tasks(item)
    step = with_stop(item, standing_of(item, is_running=running is not None))
    base = base_moved(item) if item.is_started and not item.state.abandoned else None
    if base and (base.conflicts or base.rewritten) and item.state.completed and not is_cut_off(item):
        step = step._replace(command=base.command(item.target))
    return Status(
        item=item.id,
        title=item.plan.title,
        standing=step.standing,
        reason=step.reason,
        next=step.command,
        phase=item.state.phase if item.is_started else None,
        round=item.state.round,
        workflow=item.workflow.name,
        branch=item.branch,
        plan=item.plan_path,
        folder=item.folder,
        checks=item.project_checks,
        flags=item.state.flags,
        tasks=task_rows(item, item.commits() if item.state.landed else {}, running or {}, claims_on(item)),
        spending=total(item.spent()),
        owed=KnownFailures(item.state).debts,
        reruns=[] if item.state.completed else _reruns(item),
        deferred=item.state.deferred,
        completion=_completion(item) if step.standing != "abandoned" and item.state.completed else None,
        base=base,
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
    for command in item.board.final_checks():
        result, when = last.get(command, (None, ""))
        if not result or result.code != code:
            reruns.append(Rerun(command, f"the code has changed since it ran {when}" if result else "it has never run"))
    return reruns


def standing_of(item: Item, *, is_running: bool = False) -> Step:
    """Its next step, unless a run, a kill or the base branch has more to say."""
    run = f"phasegate run {item.target}"
    if not is_running and is_cut_off(item):
        return Step("none", "a landing was cut off, so your checkout is behind its branch", run)
    if item.state.abandoned:
        return abandonment(item.state.abandoned, item.target)
    if item.state.completed:
        return _of_archived(item, run)
    if not item.is_started:
        return Step("none", "the plan has not been run", run, "not-started")
    if is_running:
        return Step("none", "a run is working on it", f"phasegate log {item.target}", "running")
    step = next_step(facts_of(item))
    return _with_own_skips(item, step) if step.action == "ask-person" and item.state.skipped else step


def with_stop(item: Item, step: Step) -> Step:
    """What could go on will not, if its run has stopped."""
    if step.standing != "ready" or not (stop := last_stop(item)):
        return step
    when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(stop.at))
    reason = f"its run was killed, and was last heard from at {when}; {step.reason}"
    if stop.why:
        reason = f"its run paused at {when}: {one_line(stop.why, 300).rstrip('.:')}. {one_line(stop.hint, 300)}"
    return step._replace(standing="waiting", reason=reason)


def _with_own_skips(item: Item, step: Step) -> Step:
    with suppress(InputError):
        user, flagged = item.project.repo.user(), {flag.task for flag in item.state.flags if flag.kind == "skipped"}
        if own := [skip.task for skip in item.state.skipped.values() if skip.by == user and skip.task in flagged]:
            return step._replace(reason=f"{step.reason}; it asks you to confirm your own skip of task {listing(own)}")
    return step


def standing_now(item: Item) -> Step:
    return standing_of(item, is_running=running_tasks(item) is not None)


def _of_archived(item: Item, run: str) -> Step:
    pull, archived = item.state.pull, f"archived in {item.folder}"
    if (pull or item.phase.until) and has_arrived(item):
        return Step("none", f"merged, and {archived}", f"phasegate log {item.target}", "complete")
    if item.phase.until and pull and pull.state == "open":
        return Step("none", f"only the merge of {pull.url} remains", run, "waiting")
    if item.phase.until:
        return Step("none", "only the merge remains", f"phasegate pr {item.target}", "waiting")
    verb = "merge" if is_due(item) and not pull else "log"
    if verb == "merge" and item.state.completed and item.state.completed.code != item.code() and unchecked_base(item):
        verb = "sync"
    return Step("none", archived, f"phasegate {verb} {item.target}", "complete")
