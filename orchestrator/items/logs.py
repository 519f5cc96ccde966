"""The execution log and the completion log. Both are rendered from the journal, and read by nothing."""

import posixpath
from collections import Counter
from collections.abc import Collection, Mapping
from urllib.parse import quote

from msgspec import Struct

from orchestrator.items.claims import Claim
from orchestrator.items.item import Item
from orchestrator.journal.board import TaskState
from orchestrator.journal.evidence import CheckResult, total
from orchestrator.journal.log_rows import log_entries, pull_rows, rounds, transitions
from orchestrator.journal.records import Landed, Noted
from orchestrator.plan.ids import read_ref
from orchestrator.render.graph import fits, task_graph
from orchestrator.render.markdown import Markdown, escape
from orchestrator.text import count, listing

EXECUTION_LOG = "EXECUTION_LOG.md"
COMPLETE_LOG = "complete.log"


class TaskRow(Struct):
    id: str
    title: str
    state: TaskState
    proved: bool
    """Whether a check passed on the tree that it landed in."""
    attempts: int
    commit: str | None
    detail: str


def execution_log(item: Item, commits: Mapping[str, str]) -> bytes:
    tasks = task_rows(item, commits)
    notes = item.state.events(Noted)
    graph = task_graph(list(item.board.tasks.values()), {row.id: row.state for row in tasks})
    return item.project.templates.document(
        EXECUTION_LOG,
        **common(item),
        tasks=tasks,
        counts=Counter(row.state for row in tasks),
        graph=graph if fits(graph) else "",
        transitions=transitions(item.state),
        rounds=rounds(item.state),
        pulls=pull_rows(item.state),
        questions=[note for note in notes if note.kind == "question"],
        decisions=[note for note in notes if note.kind == "decision"],
        entries=list(log_entries(item.state, item.board, commits)),
    )


def complete_log(item: Item, commits: Mapping[str, str]) -> bytes:
    return item.project.templates.document(
        COMPLETE_LOG,
        **common(item),
        tasks=task_rows(item, commits),
        completed=item.state.records[-1].at,
        code=item.code(),
        checks=final_results(item),
        rounds=rounds(item.state),
        deferred=item.state.deferred,
        cleared=item.state.cleared,
    )


def final_results(item: Item) -> list[CheckResult]:
    """The checks that have run on the whole of the code as it is now."""
    code = item.code()
    return [check for checked in item.state.checked.values() if checked.code == code for check in checked.checks]


def common(item: Item) -> dict[str, object]:
    """What every document about an item can say."""
    front = item.plan.front
    ref = read_ref(front.ref)
    return {
        "item": item.id,
        "tag": front.tag,
        "roadmap": front.roadmap,
        "ref": ref and (Markdown(f"[{escape(ref.name)}]({ref.link})") if ref.link else ref.name),
        "title": item.plan.title,
        "goal": item.plan.goal,
        "plan": item.plan_path,
        "plan_link": Markdown(quote(posixpath.relpath(item.plan_path, item.folder))),
        "branch": item.branch,
        "workflow": item.workflow.name,
        "phase": item.state.phase,
        "round": item.state.round,
        "mutants": [result for checked in item.state.checked.values() for result in checked.mutants],
        "spending": total(item.state.spent.values()),
        "flags": item.state.flags,
    }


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
    if owed := [debt for debt in landed.debts if debt.task == landed.task]:
        return f"red: left {count(len(owed), 'failure')} for later tasks"
    if landed.unlanded:
        return f"unproved: {listing(landed.unlanded, 3)} did not land"
    checks = landed.checks
    if not (proofs := [result for result in checks if result.proves]):
        return f"unproved: `{checks[0].command}` {checks[0].outcome}" if checks else "unproved: no check"
    passed = len([result for result in proofs if result.passed])
    fact = f"{count(passed, 'check')} passed" if passed else "no new failure"
    held = [
        before for before in landed.falsified if not before.proves and before.command in (r.command for r in proofs)
    ]
    return f"{fact}, {count(len(held), 'falsifier')} held" if held else fact
