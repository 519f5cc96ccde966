"""One agent call on one task. It runs on a thread of its own, and touches nothing but its worktree and its ref."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from orchestrator.agents.command import Call, CommandAgent
from orchestrator.engine.context import Run
from orchestrator.engine.item import Item
from orchestrator.engine.tasks.brief import task_brief
from orchestrator.journal.evidence import Attempt, Change, Failure
from orchestrator.plan.model import Task
from orchestrator.repo.shelf import Draft
from orchestrator.settings import FILE
from orchestrator.text import printable


def attempt(run: Run, item: Item, agent: CommandAgent, task: Task, number: int, earlier: Sequence[Draft]) -> Draft:
    with run.ledger.pool.lease(item.tip) as worktree:
        # Work that was paid for is carried on, as far as it still applies.
        conflicts = worktree.apply(earlier[-1].commit) if earlier else []
        lost = run.shelf.patch(earlier[-1], conflicts) if conflicts else ""
        brief = task_brief(item, task, [draft.attempt for draft in earlier], lost)
        transcript = run.transcript(task.id, f"attempt-{number}")
        reply = agent.call(run.shell, Call(item.id, "implementer", task.id, number, brief, worktree.folder, transcript))
        changes = worktree.stage_all(item.tip)
        if not changes:
            reply.require_started()
        dropped = _out_of_bounds(item, changes)
        worktree.unstage(item.tip, dropped)
        tree = worktree.tree()
    timeout = Failure("timeout", f"the agent was stopped after {run.shell.timeout:g} s", reply.errors)
    made = Attempt(
        number=number,
        seconds=reply.finished.seconds,
        exit_code=reply.finished.exit_code,
        report=reply.report or reply.errors,
        dropped=tuple(map(printable, dropped)),
        failure=timeout if reply.finished.timed_out else None,
        interrupted=run.shell.stopped,
    )
    return run.shelf.put(task.id, made, tree, item.tip)


def _out_of_bounds(item: Item, changes: Sequence[Change]) -> list[str]:
    """An agent writes code. The plan, the settings and the records judge it, so they are not its to change."""
    paths = [change.path for change in changes if item.owns(change.path) or change.path == FILE]
    plan = next((change for change in changes if change.path == item.plan_path and not change.new), None)
    if plan:
        name = PurePosixPath(plan.path).name
        new = (change for change in changes if not change.old and change.path not in paths)
        paths += [change.path for change in new if change.new == plan.old or PurePosixPath(change.path).name == name]
    return paths
