"""Each task of an item in one line: its state, its commit, and what is known of it."""

from collections.abc import Mapping

from msgspec import Struct

from orchestrator.items.claims import Claim
from orchestrator.items.item import Item
from orchestrator.journal.board import TaskState
from orchestrator.journal.records import Landed
from orchestrator.text import count, listing


class TaskRow(Struct):
    id: str
    title: str
    state: TaskState
    proved: bool
    """Whether a check passed on the tree that it landed in."""
    attempts: int
    commit: str | None
    detail: str


def task_rows(
    item: Item, commits: Mapping[str, str], running: Mapping[str, str] = {}, claims: Mapping[str, Claim] = {}
) -> list[TaskRow]:
    board, rows = item.board, []
    for task in board.tasks.values():
        claim, attempts = claims.get(task.id), item.state.attempts.get(task.id, 0)
        state: TaskState = "running" if claim else board.state(task, running)
        detail = f"started by {claim.by}" if claim else _detail(item, task.id, state)
        detail = running.get(task.id, detail) if state == "running" else detail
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
    proved = {result.command for result in proofs}
    held = [before for before in landed.falsified if not before.proves and before.command in proved]
    return f"{fact}, {count(len(held), 'falsifier')} held" if held else fact
