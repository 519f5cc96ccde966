"""`run`: start or resume an item, or every item that is ready, and take it as far as it can go."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.agents.calling import Caller
from orchestrator.agents.choosing import agents_for, remarks_on, require_known_agents
from orchestrator.checks.runner import ResultCache
from orchestrator.commands.opening import Opening, holding, recover
from orchestrator.errors import InputError, Paused, PhasegateError, Waiting
from orchestrator.items.change import destination_of, has_arrived
from orchestrator.items.claims import claims_on, note_pause
from orchestrator.items.item import Item
from orchestrator.items.options import Options
from orchestrator.items.order import ItemOrder, ListedItem
from orchestrator.items.project import BRANCH_PREFIX, Project
from orchestrator.items.restacking import restack
from orchestrator.items.transaction import Transaction
from orchestrator.items.workspace import Workspace
from orchestrator.phases.loop import Loop
from orchestrator.phases.pull_checks import take_up_failed_runs
from orchestrator.plan.fields import misspelt_fields
from orchestrator.process.environment import github_token
from orchestrator.progress import Listener, Progress
from orchestrator.repo.checkout import Checkout
from orchestrator.repo.git import NEWER_GIT, why_too_old
from orchestrator.status.overview import ItemRow, next_command, row_of
from orchestrator.status.pull_request import follow
from orchestrator.status.status import Status, status_of
from orchestrator.tasks.lane import Lane
from orchestrator.text import count, listing, one_line

RunResult = Literal["failed", "paused", "waiting", "done"]
"""The worst first."""


class _Ended(Struct):
    """How one item's run ended."""

    result: RunResult
    reason: str
    next: str


class RunSummary(Struct):
    result: RunResult
    ran: list[str]
    """In the order in which they were taken."""
    items: list[ItemRow]
    """Every item that was not complete at the outset, as it stands now."""
    next: str | None


class Ending(Struct):
    result: Literal["done", "failed", "waiting"]
    status: Status
    draft: bytes = b""
    """The plan, if the run stopped for a person to agree to it."""


def run_item(project: Project, target: str | None, options: Options, say: Listener, *, apart: bool = False) -> Ending:
    """`apart` keeps a new item clear of every item that it does not wait for, whichever branch is checked out."""
    project.require_person("run")
    if why := why_too_old(project.repo.git):
        say(Progress("warn", f"{why}, so `verify` cannot audit a merge here", output=NEWER_GIT))
    try:
        return _run(Opening(project, target, options, apart=apart), options, say)
    except Paused as pause:
        if not options.remote or pause.code != "branch-moved":
            raise
    say(Progress("info", "another lane started it first"))
    return _run(Opening(project, target, options, apart=apart), options, say)


def _run(opening: Opening, options: Options, say: Listener) -> Ending:
    try:
        return _work_on(opening, options, say)
    except Paused as pause:
        if pause.code != "item-busy":
            note_pause(opening.begun or opening.item, pause)
        raise


def _work_on(opening: Opening, options: Options, say: Listener) -> Ending:
    item = opening.item
    if item.state.completed:
        item = _see_to_archived(item, options, say)
        if not item.state.completed:
            return _work_on(Opening(item.project, item.id, options), options, say)
        Workspace(item.project).pool.clear()
        return _ending_of(item, options)
    options = opening.engage_agents()
    if not item.is_started and item.phase.do == "tasks" and options.until != item.state.phase:
        _require_agent(item, options)
    with holding(item):
        tx = opening.open(say)
        agents, lane = agents_for(tx.item, options), Lane(tx, tx.remote) if tx.remote else None
        for remark in remarks_on(agents, options):
            say(Progress("info", remark))
        _announce_checks(item, say)
        loop = Loop(tx, Caller(tx.space, agents), lane)
        with lane.open() if lane else nullcontext():
            restack(tx)
            take_up_failed_runs(tx)
            loop.run()
        follow(tx, options.remote)
    if loop.halt:
        status = replace(status_of(tx.item), standing="waiting", next=f"phasegate run {tx.item.target}")
        if loop.halt == "until":
            return Ending("waiting", replace(status, reason=f"stopped before {options.until}, as --until asks"))
        why = f"{tx.item.plan_path} is an agent's draft, for you to read"
        return Ending("waiting", replace(status, reason=why), tx.item.plan_data)
    if tx.item.state.completed:
        if lane:
            lane.drop_all()
        tx.space.pool.clear()
        ResultCache(tx.item).clear()
    elif not loop.false_ticks:
        _require_agent(tx.item, options)
    return _ending_of(tx.item, options, loop.false_ticks)


def _see_to_archived(item: Item, options: Options, say: Listener) -> Item:
    """Until it is merged, its branch may still need a push, a new base, or its pull request brought up to date."""
    if not (options.remote or item.state.pull or item.state.started.stacked):
        return item
    if remote := options.remote or (item.state.pull and github_token() and "origin"):
        item.project.remote(remote).fetch([destination_of(item)])
    with holding(item):
        # A branch that was deleted once it was merged is not pushed again.
        is_due = not has_arrived(item) or item.branch == item.state.started.base_branch
        is_shared = is_due and item.branch == item.state.started.branch
        space = Workspace(item.project, say, options if is_shared else replace(options, remote=None))
        tx = Transaction.begin(item, space)
        tx.refresh()
        if is_due:
            restack(tx)
        if is_shared:
            take_up_failed_runs(tx)
        follow(tx, options.remote)
    return tx.item


def _require_agent(item: Item, options: Options) -> None:
    taken = claims_on(item)
    ready = [task for task in item.board.ready() if options.task in (None, task.id) and task.id not in taken]
    if ready and not options.no_agent and not agents_for(item, options).implementer:
        raise Paused(
            "no-agent",
            f"task {ready[0].id} needs an agent, and none was given or is installed",
            hint="Install claude, codex, gemini or opencode, or add --agent-cmd COMMAND, which gets each task on stdin."
            " To do the tasks yourself, add --no-agent.",
        )


def _announce_checks(item: Item, say: Listener) -> None:
    if item.state.rules.reviewers and not any(p.by and not p.optional for p in item.workflow.phases.values()):
        text = f"the {item.workflow.name} workflow calls its reviewer only for a flag or a raised tier"
        say(Progress("warn", f"{text}; `reviewed` always does"))
    for check in item.state.rules.project_checks:
        if check.source == "evident" and item.board.open():
            say(Progress("info", f"no project check was given, so using this repository's tests: `{check.command}`"))
    for task in item.board.open():
        for text in misspelt_fields(task):
            say(Progress("warn", text, task.id))
    if unchecked := [task for task in item.board.open() if not item.board.checks_for(task)]:
        text = f"{count(len(unchecked), 'task')} will land flagged, with no check. Give one with --check COMMAND"
        say(Progress("warn", text))


def run_all(project: Project, options: Options, say: Listener) -> RunSummary:
    project.require_person("run")
    project.require_committable()
    require_known_agents(project.settings, options)
    if options.workflow:
        project.workflow(options.workflow)
    recover(project)
    with _from_origin(project, say) as origin:
        summary = _run_from(project, origin, options, say)
    if summary.result == "done":
        Workspace(project).pool.clear()
    return summary


@contextmanager
def _from_origin(project: Project, say: Listener) -> Iterator[str]:
    """The branch that the user began on. A run that is cut off leaves an item's checked out, so this is noted."""
    note, origin = project.repo.git_dir / "phasegate-origin", project.repo.branch() or ""
    if origin.startswith(BRANCH_PREFIX) and note.exists() and project.repo.tip(noted := os.fsdecode(note.read_bytes())):
        say(Progress("info", f"going back to {noted}, where the run that was cut off began"))
        _return_to(project, origin := noted, say)
    else:
        note.write_bytes(os.fsencode(origin))
    yield origin
    note.unlink(missing_ok=True)


def _run_from(project: Project, origin: str, options: Options, say: Listener) -> RunSummary:
    order = ItemOrder(project)
    finished = {entry for entry in order.entries if entry.has_ended}
    ended: dict[Path, _Ended] = {}
    ran = []
    while entry := next((e for e in run_order(order) if e.plan not in ended and _is_ready(order, e)), None):
        say(Progress("info", f"== {entry.id}"))
        ended[entry.plan] = _take(project, entry, options, say)
        ran.append(entry.id)
        _return_to(project, origin, say)
        order = ItemOrder(project)
    outcomes = [_outcome(row_of(order, e), ended.get(e.plan)) for e in order.entries if e not in finished]
    results = {"done", *(result for result, _ in outcomes)}
    worst = next(result for result in get_args(RunResult) if result in results)
    command = next_command([row for result, row in outcomes if result == worst])
    return RunSummary(worst, ran, [row for _, row in outcomes], command)


def run_order(order: ItemOrder) -> list[ListedItem]:
    """The items to run, each after those that it waits for. One whose order cannot be told is left out."""
    here, ordered = order.project.repo.branch(), []
    active = (entry for entry in order.entries if not entry.has_ended)
    # The checked-out item goes first, since saved edits to its files would be in the way of a switch.
    for entry in sorted(active, key=lambda entry: not (entry.place and entry.place.branch == here)):
        with suppress(InputError):
            ordered += order.leading_to(entry)
    return [entry for entry in dict.fromkeys(ordered) if not entry.has_ended]


def _is_ready(order: ItemOrder, entry: ListedItem) -> bool:
    return all(other.is_complete for other in order.before(entry))


def _take(project: Project, entry: ListedItem, options: Options, say: Listener) -> _Ended:
    # An item that has started keeps its workflow.
    options = replace(options, workflow=None) if entry.place else options
    try:
        ending = run_item(project, entry.target, options, say, apart=True)
    except PhasegateError as error:
        say(Progress("bad", error.message))
        result: RunResult = (
            "paused" if isinstance(error, Paused) else "waiting" if isinstance(error, Waiting) else "failed"
        )
        return _Ended(result, one_line(error.message, 200), error.hint)
    say(Progress("good" if ending.result == "done" else "warn", f"{ending.status.standing}: {ending.status.reason}"))
    return _Ended(ending.result, ending.status.reason, ending.status.next)


def _return_to(project: Project, origin: str, say: Listener) -> None:
    """Plans that have not started are read from the checkout, and an item's branch may lack the newer ones."""
    if (current := project.repo.branch()) == origin:
        return
    result = Checkout(project.repo).switch(origin)
    if result.code:
        say(Progress("warn", f"your checkout stays on {current}", output=one_line(result.err)))
    project.read_settings()


def _outcome(row: ItemRow, end: _Ended | None) -> tuple[RunResult, ItemRow]:
    if row.standing == "complete":
        return "done", row
    if end:
        return end.result, replace(row, reason=end.reason, next=end.next)
    return "failed" if row.standing == "invalid" else "waiting", row


def _ending_of(item: Item, options: Options, false_ticks: Collection[str] = ()) -> Ending:
    status = status_of(item)
    if status.standing == "complete" or options.task in item.board.settled:
        return Ending("done", status)
    if item.phase.do != "tasks" or status.standing == "waiting":
        return Ending("waiting", status)
    if options.task in item.state.blocked and item.state.blocked[options.task or ""].cause != "question":
        retry = item.command("retry", options.task or "")
        return Ending("failed", replace(status, reason=f"task {options.task} cannot land", next=retry))
    if status.standing == "blocked":
        return Ending("failed", status)
    again = f"phasegate run {item.target} --no-agent"
    if unmet := sorted(set(false_ticks) - item.board.settled):
        who, its = (f"task {unmet[0]} is", "its") if len(unmet) == 1 else (f"tasks {listing(unmet)} are", "their")
        reason = f"{who} ticked, but {its} checks fail or {its} work is missing; commit that work"
        return Ending("failed", replace(status, reason=reason, next=again))
    if ready := item.board.ready():
        reason = f"{count(len(ready), 'task')} can start: take one yourself, or give the run an agent"
        start = item.command("start", ready[0].id)
        return Ending("waiting", replace(status, standing="waiting", reason=reason, next=start))
    return Ending("waiting", status)
