"""One agent call on one task. It runs on a thread of its own, and touches nothing but its worktree and its ref."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from posixpath import normpath

from orchestrator.agents.model import Agent, Call, Reply
from orchestrator.engine.calls.calling import call_agent, forget, require_served
from orchestrator.engine.context import Run
from orchestrator.engine.faults import rule_out_setup
from orchestrator.engine.item import Item
from orchestrator.engine.tasks.brief import task_brief
from orchestrator.engine.tasks.leaks import take_out_secrets
from orchestrator.engine.worktrees import provide_for_change
from orchestrator.journal.evidence import Attempt, Change, Failure
from orchestrator.plan.model import Task
from orchestrator.repo.shelf import Draft, label_of
from orchestrator.repo.supply.sources import INCLUDE
from orchestrator.repo.worktrees.unlanded import KEPT, kept_in
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.review.remarks import read_question
from orchestrator.settings import FILE
from orchestrator.text import one_line, printable

_LONGEST_ERROR = 300


def attempt(run: Run, item: Item, agent: Agent, task: Task, number: int, earlier: Sequence[Draft]) -> Draft:
    repo, transcript = item.project.repo, run.transcript(task.id, f"attempt-{number}")
    with run.ledger.pool.lease(item.tip, bare=True) as worktree:
        brief = _set_up(run, item, worktree, task, earlier)
        call = Call(item.id, "implementer", task.id, number, brief, worktree.folder, transcript, task.changes)
        reply, receipt, is_earlier = call_agent(run, agent, call, worktree, about=item.wording())
        base, changes = receipt.base, repo.changes(receipt.base, receipt.tree)
        if is_earlier:
            worktree.restore(receipt.tree, base)
        if receipt.tree == receipt.given and reply.finished.exit_code and not reply.trouble:
            command = agent.command_for("implementer")
            rule_out_setup(item, worktree.folder, "the agent command", command, reply.errors)
            reply.require_started()
        dropped = out_of_bounds(item, changes)
        for path in {*dropped} & {*map(normpath, task.changes)} - {item.plan_path}:
            (transcript / KEPT / path).parent.mkdir(parents=True, exist_ok=True)
            (transcript / KEPT / path).write_bytes(repo.objects.blob(f"{receipt.tree}:{path}") or b"")
        worktree.unstage(base, dropped)
        leak = take_out_secrets(item.project, worktree, base, [each for each in changes if each.path not in dropped])
        tree = worktree.tree()
    # This attempt takes the place of one that was interrupted.
    inherited = earlier[-1].attempt.flags if earlier and earlier[-1].attempt.number == number else ()
    is_whole = reply.is_served and not run.launcher.stopped
    made = Attempt(
        number=number,
        seconds=reply.finished.seconds,
        exit_code=reply.finished.exit_code,
        report=reply.report or reply.errors,
        dropped=tuple(map(printable, dropped)),
        refused=reply.refused,
        failure=leak or _failure(reply, changed=len(changes) > len(dropped)) if is_whole else None,
        interrupted=not is_whole,
        error=one_line(reply.errors or reply.report)[-_LONGEST_ERROR:] if reply.finished.exit_code else "",
        flags=inherited,
        unlanded=tuple(map(printable, kept_in(transcript / KEPT))),
    )
    draft = run.shelf.put(label_of(task), made, tree, base)
    forget(transcript)
    require_served(reply)
    return draft


def _set_up(run: Run, item: Item, worktree: Worktree, task: Task, earlier: Sequence[Draft]) -> str:
    """Returns the brief. Work that was paid for is carried on, as far as it still applies."""
    conflicts = worktree.apply(earlier[-1].commit) if earlier else []
    # If the work so far breaks the set-up, the agent has been told, and needs a worktree to mend it in.
    provide_for_change(worktree, item.tip)
    lost = run.shelf.patch(earlier[-1], conflicts) if conflicts else ""
    return task_brief(item, task, [draft.attempt for draft in earlier], lost)


def _failure(reply: Reply, *, changed: bool) -> Failure | None:
    """Where there is work to judge, the checks decide and the exit code does not."""
    if reply.finished.expired:
        return Failure("timeout", f"the agent was stopped {reply.finished.expired}", reply.errors)
    if question := read_question(reply.report):
        return Failure("question", f"the agent asks: {question}")
    if reply.trouble and not changed:
        return Failure("permission", f"the agent was denied permission: {one_line(reply.trouble.message, 300)}")
    if (code := reply.finished.exit_code) and not changed:
        return Failure("crash", f"the agent exited {code} and changed nothing", reply.errors or reply.report)
    return None


def out_of_bounds(item: Item, changes: Sequence[Change]) -> list[str]:
    """An agent writes code. The plan, the settings and the records judge it, so they are not its to change."""
    paths = [change.path for change in changes if item.owns(change.path) or change.path in (FILE, INCLUDE)]
    plan = next((change for change in changes if change.path == item.plan_path and not change.new), None)
    if plan:
        name = PurePosixPath(plan.path).name
        new = (change for change in changes if not change.old and change.path not in paths)
        paths += [change.path for change in new if change.new == plan.old or PurePosixPath(change.path).name == name]
    return paths
