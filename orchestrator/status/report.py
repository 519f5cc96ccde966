"""Gathers an item's report, and renders it."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import pairwise
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.items.change import own_change
from orchestrator.items.item import Item
from orchestrator.items.task_rows import TaskRow
from orchestrator.journal import records
from orchestrator.journal.evidence import Attempt, Flag, Spend, Spending, total
from orchestrator.journal.log_rows import log_entries, transitions
from orchestrator.journal.records import Blocked, Landed, Noted, Opened
from orchestrator.phases.next_step import unblocking
from orchestrator.plan.graph import Reach, dependents
from orchestrator.plan.model import Task
from orchestrator.render.diff import Diff, read_diff
from orchestrator.render.layout import lay_out
from orchestrator.render.templates import Pages
from orchestrator.render.timeline import Period, Timeline, timeline
from orchestrator.repo.attempts import label_of
from orchestrator.repo.history import History, diffs_of
from orchestrator.status.status import Status
from orchestrator.text import count, one_line

_LATEST = 4

_FEWEST_LINES = 40
_MOST_LINES = 600
_LINES_FOR_A_PAGE = 20_000
_LINES_FOR_THE_WHOLE = 5000
_FILES_FOR_THE_WHOLE = 1000

_ANSWER = "In answer to “"
_ASKS = "the agent asks: "


class Need(Struct, frozen=True):
    title: str
    text: str = ""
    command: str = ""
    task: str = ""
    holds_up: int = 0
    """How many other tasks wait for it."""
    points: list[str] = []
    kind: str = ""


class TaskDetails(Struct, frozen=True):
    task: Task
    row: TaskRow
    landed: Landed | None
    attempts: list[Attempt]
    landings: list[Attempt]
    """Those of `attempts` that landed, whether or not they were undone."""
    calls: list[Spend]
    spending: Spending
    flags: list[Flag]
    diff: Diff | None
    earlier: str = ""
    """The commit that `diff` is of, if the task landed and was reworded afterwards."""

    @property
    def failures(self) -> int:
        return sum(attempt.failure is not None for attempt in self.attempts)


def render_page(pages: Pages, item: Item, status: Status, *, live: bool, **served: Any) -> bytes:
    state, dossiers, tasks = item.state, _task_details(item, status), _in_order(item)
    critical = Reach(item.board.open() or tasks).longest_chain()
    entries = list(log_entries(state, item.board, {})) if item.is_started else []
    questions, change = open_questions(item), own_change(item) if item.is_started else None
    patch = History(item.project.repo, item.tip).patch(change.base, [c.path for c in change.files]) if change else ""
    return pages.page(
        live=live,
        status=status,
        goal=item.plan.goal,
        made=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        needs=_needs_of(item, status),
        path=item.workflow.path(),
        counts=Counter(row.state for row in status.tasks),
        dossiers=dossiers,
        layout=lay_out(tasks),
        critical=critical,
        critical_steps=set(pairwise(critical)),
        has_open_tasks=bool(item.board.open()),
        timeline=_timeline_of(item, dossiers) if item.is_started else None,
        unplaced=sum(spend.started is None for spend in item.spent()),
        latest=entries[::-1][:_LATEST],
        steering=[entry for entry in entries if entry.kind in ("retried", "undone")],
        transitions=transitions(state),
        baselines=state.events(records.Baselined)[-1:],
        checked=list(state.checked.values()),
        reviews=state.reviews,
        opened=list(state.opened.values()),
        notes=[note for note in state.events(Noted) if note not in questions],
        questions=questions,
        reason=headline(status.reason),
        whole=read_diff(patch, _LINES_FOR_THE_WHOLE, flagged_paths(item), _FILES_FOR_THE_WHOLE),
        span=f"{change.base[:12]} {item.tip[:12]}" if change else "",
        cleared=state.cleared,
        by_agent=_by_agent(item),
        **served,
    )


def headline(reason: str) -> str:
    """Without the question, which is shown beside it with its lines."""
    return f"{reason.partition(_ASKS)[0]}the agent asks a question" if _ASKS in reason else reason


def flagged_paths(item: Item) -> set[str]:
    return {flag.path for flag in (*item.state.raised, *item.state.flags) if flag.path}


def answer_to(question: str) -> str:
    """How a decision begins that settles this question and no other."""
    return f"{_ANSWER}{one_line(question, 200)}”: "


def open_questions(item: Item) -> list[Noted]:
    """A decision settles the questions before it: the one that it names, or those of its task, or else all."""
    asked: list[Noted] = []
    for event in (record.event for record in item.state.records):
        if isinstance(event, Noted) and event.kind == "question":
            asked.append(event)
        elif isinstance(event, Noted) and event.kind == "decision" and event.text.startswith(_ANSWER):
            asked = [note for note in asked if not event.text.startswith(answer_to(note.text))]
        elif isinstance(event, Noted) and event.kind == "decision":
            asked = [note for note in asked if event.task not in ("", note.task)]
        elif isinstance(event, records.Skipped) or (isinstance(event, records.Retried) and event.message):
            asked = [note for note in asked if note.task != event.task]
    return [] if item.state.completed or item.state.abandoned else asked


def _in_order(item: Item) -> list[Task]:
    """The tasks, with each fix after all that came before it."""
    tasks: list[Task] = []
    for task in item.board.tasks.values():
        tasks.append(replace(task, after=tuple(each.id for each in tasks)) if task.id in item.state.fixes else task)
    return tasks


def _by_agent(item: Item) -> dict[tuple[str, str], Spending]:
    groups = defaultdict[tuple[str, str], list[Spend]](list)
    for spend in item.spent():
        groups[spend.role, spend.agent].append(spend)
    return {key: total(spends) for key, spends in groups.items()}


def _needs_of(item: Item, status: Status) -> list[Need]:
    if item.state.completed or item.state.abandoned:
        return []
    stuck = (_unblock(item, row.id, item.state.blocked[row.id]) for row in status.tasks if row.state == "blocked")
    needs = sorted(stuck, key=lambda need: (need.command != status.next, -need.holds_up))
    if status.standing == "waiting" and status.reason.startswith("its run "):
        return [Need("Start the run again", status.reason, status.next, kind="stop"), *needs]
    opened = item.state.review_open_in(item.state.phase)
    return [*needs, _review(opened)] if opened and status.standing == "waiting" else needs


def _unblock(item: Item, task: str, blocked: Blocked) -> Need:
    title, holds_up = "Answer" if blocked.cause == "question" else "Unblock", dependents(item.board.open(), [task])
    text, command = blocked.reason, unblocking(task, blocked, item.target)
    if blocked.cause == "question":
        # The record has the question on one line, and the agent's report has it as it was written.
        words = text.partition(_ASKS)[2].removesuffix("...").split()
        written = re.search(r"\s+".join(map(re.escape, words)), blocked.attempts[-1].report)
        text = blocked.attempts[-1].report[written.start() :].strip() if words and written else text
    return Need(f"{title} task {task}", text, command, task, len(holds_up), kind=blocked.cause)


def _review(opened: Opened) -> Need:
    points = [box.label for box in opened.boxes if box.required]
    size = f"It covers {count(len(opened.subject.files), 'changed file')}. " if opened.subject.files else ""
    text = size + ("A PASS confirms each of these:" if points else "It waits for your verdict.")
    return Need(f"Review the {opened.topic}, round {opened.round}", text, points=points, kind="review")


def _task_details(item: Item, status: Status) -> dict[str, TaskDetails]:
    reworded = _reworded(item)
    commits = {row.id: row.commit or reworded.get(row.id, ("", None))[0] for row in status.tasks}
    (attempts, calls), diffs = _efforts(item), _diffs(item, [commit for commit in commits.values() if commit])
    landed = {task: event for task, (_, event) in reworded.items()} | item.state.landed
    raised = dict.fromkeys(item.state.raised)
    landings = {last for landed in item.state.events(Landed) for last in landed.attempts[-1:]}
    return {
        row.id: TaskDetails(
            task=item.board.tasks[row.id],
            row=row,
            landed=item.state.landed.get(row.id),
            attempts=list(attempts[row.id].values()),
            landings=[attempt for attempt in attempts[row.id].values() if attempt in landings],
            calls=calls[row.id],
            spending=total(calls[row.id]),
            flags=[flag for flag in raised if _concerns(flag, row.id, landed.get(row.id))],
            diff=diffs.get(commits[row.id]),
            earlier="" if row.commit else commits[row.id],
        )
        for row in status.tasks
    }


def _reworded(item: Item) -> dict[str, tuple[str, Landed]]:
    """By the id that it landed under, each landing that no task of the plan answers to any more."""
    lost = {key: landed for key, landed in item.state.landed.items() if key not in item.board.tasks}
    commits = item.commits() if lost else {}
    return {landed.task: (commits.get(key, ""), landed) for key, landed in lost.items()}


def _concerns(flag: Flag, task: str, landed: Landed | None) -> bool:
    """A flag on the whole change, such as a weakened test, concerns each task that changed its file."""
    return flag.task == task if flag.task else bool(landed and flag.path in landed.files)


def _efforts(item: Item) -> tuple[dict[str, dict[int, Attempt]], dict[str, list[Spend]]]:
    """Each task's attempts by number, and its calls, under the id that it has now."""
    attempts = defaultdict[str, dict[int, Attempt]](dict)
    calls, unclaimed = defaultdict[str, list[Spend]](list), defaultdict[str, list[Spend]](list)
    for record in item.state.records:
        for spend in record.spent:
            unclaimed[spend.payer].append(spend)
        if isinstance(event := record.event, Landed | Blocked):
            task = getattr(item.state.renumbered(event), "task", event.task)
            attempts[task] |= {attempt.number: attempt for attempt in event.attempts}
            calls[task] += unclaimed.pop(event.task, [])
    for spend in item.spent()[len(item.state.spent) :]:
        unclaimed[spend.payer].append(spend)
    # A task that is under way has no record yet.
    saved = item.attempts.by_label()
    for each in item.board.tasks.values():
        calls[each.id] += unclaimed[each.id]
        for kept in saved.get(label_of(each), ()):
            attempts[each.id].setdefault(kept.attempt.number, kept.attempt)
    return attempts, calls


def _diffs(item: Item, commits: list[str]) -> dict[str, Diff]:
    flagged = flagged_paths(item)
    found = diffs_of(item.project.repo, commits, (*item.own_paths, item.state.started.plan))
    share = max(min(_LINES_FOR_A_PAGE // max(len(found), 1), _MOST_LINES), _FEWEST_LINES)
    return {commit: read_diff(patch, share, flagged) for commit, patch in found.items()}


def _timeline_of(item: Item, dossiers: Mapping[str, TaskDetails]) -> Timeline:
    calls = list(_calls(item, dossiers))
    moments = [_seconds(record.at) for record in item.state.records]
    visits = transitions(item.state)
    starts = [_seconds(visit.entered) for visit in visits]
    ends = [*starts[1:], max([*moments, *(call.end for call in calls)])]
    phases = [
        Period(start, max(start, end), visit.phase, "phase", visit.notes)
        for visit, start, end in zip(visits, starts, ends, strict=True)
    ]
    return timeline(phases, calls, moments)


def _calls(item: Item, dossiers: Mapping[str, TaskDetails]) -> Iterator[Period]:
    owners = {spend.id: task for task, details in dossiers.items() for spend in details.calls}
    attempts: dict[str, Attempt] = {}
    for details in dossiers.values():
        served = (spend.id for spend in details.calls if spend.served and spend.role == "implementer")
        attempts.update(zip(served, (a for a in details.attempts if not (a.by or a.interrupted)), strict=False))
    for spend in item.spent():
        if spend.started is not None:
            task = owners.get(spend.id, "")
            kind, detail = _outcome(spend, attempts.get(spend.id), dossiers.get(task))
            label = task if spend.role == "implementer" else spend.role
            yield Period(spend.started, spend.started + spend.seconds, label, kind, detail, task)


def _outcome(spend: Spend, attempt: Attempt | None, details: TaskDetails | None) -> tuple[str, str]:
    if not spend.served:
        return "cut", f"{spend.agent} was cut short, and no attempt was spent"
    if spend.role != "implementer":
        return "other", f"the {spend.role}, {spend.agent}"
    if attempt and attempt.failure:
        return "failed", f"attempt {attempt.number} did not land: {attempt.failure.summary}"
    if attempt and details and attempt in details.landings:
        return "landed", f"attempt {attempt.number} landed"
    return "open", "this attempt has not landed"


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()
