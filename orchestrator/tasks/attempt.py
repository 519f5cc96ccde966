"""One agent call on one task. It runs on a thread of its own, and touches nothing but its worktree and its ref."""

import os
from collections.abc import Sequence
from pathlib import PurePosixPath
from posixpath import normpath

from orchestrator.agents.calling import Caller, forget, require_served
from orchestrator.agents.model import Call, Reply
from orchestrator.items.faults import provide_for_change, rule_out_setup
from orchestrator.items.item import Item
from orchestrator.items.locks import relock_change
from orchestrator.journal.evidence import Attempt, Change, Failure
from orchestrator.plan.model import Task
from orchestrator.progress import Progress
from orchestrator.repo.attempts import SavedAttempt, label_of
from orchestrator.repo.worktrees.receipts import KEPT, kept_in
from orchestrator.repo.worktrees.sources import INCLUDE
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.review.findings import read_question
from orchestrator.settings import FILE
from orchestrator.tasks.brief import task_brief
from orchestrator.tasks.leaks import take_out_secrets
from orchestrator.tasks.ready import AttemptHistory
from orchestrator.text import listing, one_line, printable

_LONGEST_ERROR = 300


def attempt(caller: Caller, item: Item, history: AttemptHistory, start: str = "") -> SavedAttempt:
    """`start` is a commit whose change the first attempt finds in its worktree."""
    agent, task, number, earlier = caller.agents.implementer, history.task, history.next_number, history.to_carry_on
    repo, transcript = item.project.repo, item.transcript(task.id, f"attempt-{number}")
    assert agent
    with caller.space.pool.lease(item.tip, bare=True) as worktree:
        if start and not earlier:
            worktree.apply(start)
        brief = _set_up(item, worktree, task, earlier)
        call = Call(item.id, "implementer", task.id, number, brief, worktree.folder, transcript, task.changes)
        reply, receipt, is_earlier = caller.call(item, agent, call, worktree, about=item.wording())
        base, changes = receipt.base, repo.changes(receipt.base, receipt.tree)
        if is_earlier:
            worktree.restore(receipt.tree, base)
        if receipt.tree == receipt.given and reply.finished.exit_code and not reply.trouble:
            command = agent.command_for("implementer")
            rule_out_setup(item.project, item.tip, worktree.folder, "the agent command", command, reply.errors)
            reply.require_started()
        dropped = out_of_bounds(item, changes)
        for path in {*dropped} & {*map(normpath, task.changes)} - {item.plan_path}:
            (transcript / KEPT / path).parent.mkdir(parents=True, exist_ok=True)
            (transcript / KEPT / path).write_bytes(repo.objects.blob(f"{receipt.tree}:{path}") or b"")
        worktree.unstage(base, dropped)
        leak = take_out_secrets(item.project, worktree, base, [each for each in changes if each.path not in dropped])
        if reply.is_served and (locks := relock_change(caller.space, worktree, base, transcript / "lock.txt")):
            caller.space.say(Progress("info", f"brought {listing(locks)} into line with its change", task.id))
        tree = worktree.tree()
    # This attempt takes the place of one that was interrupted.
    inherited = earlier[-1].attempt.flags if earlier and earlier[-1].attempt.number == number else ()
    is_whole = reply.is_served and not caller.space.launcher.stopped
    failure = leak or why_unpushable(dropped) or _failure(item, task, reply, changed=len(changes) > len(dropped))
    made = Attempt(
        number=number,
        seconds=reply.finished.seconds,
        exit_code=reply.finished.exit_code,
        report=reply.report or reply.errors,
        dropped=tuple(map(printable, dropped)),
        refused=reply.refused,
        failure=failure if is_whole else None,
        stopped=reply.finished.expired,
        interrupted=not is_whole,
        error=one_line(reply.errors or reply.report)[-_LONGEST_ERROR:] if reply.finished.exit_code else "",
        flags=inherited,
        unlanded=tuple(map(printable, kept_in(transcript / KEPT))),
    )
    kept = item.attempts.put(label_of(task), made, tree, base)
    forget(transcript)
    require_served(reply)
    return kept


def _set_up(item: Item, worktree: Worktree, task: Task, earlier: Sequence[SavedAttempt]) -> str:
    """Returns the brief. Work that was paid for is carried on, as far as it still applies."""
    conflicts = worktree.apply(earlier[-1].commit) if earlier else []
    # If the work so far breaks the set-up, the agent has been told, and needs a worktree to mend it in.
    provide_for_change(worktree, item.tip)
    lost = item.attempts.patch(earlier[-1], conflicts) if conflicts else ""
    return task_brief(item, task, [kept.attempt for kept in earlier], lost)


def _failure(item: Item, task: Task, reply: Reply, *, changed: bool) -> Failure | None:
    """Where there is work to judge, the checks decide and the exit code does not."""
    # One that fell silent may well have finished. Of one that was still busy, only the task's own checks can tell.
    checks = item.board.checks_for(task) if reply.finished.expired.endswith("no output") else task.checks
    if reply.finished.expired and not (changed and checks):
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
    return paths + [change.path for change in changes if _is_unpushable(change.path)]


def why_unpushable(dropped: Sequence[str]) -> Failure | None:
    """GitHub would refuse the whole push, and every other task's work with it."""
    if not (paths := [printable(path) for path in dropped if _is_unpushable(path)]):
        return None
    summary = f"a job's own token cannot push {listing(paths)}; do this task on your machine, or give another `token`"
    return Failure("permission", summary)


def _is_unpushable(path: str) -> bool:
    return path.startswith(".github/workflows/") and os.environ.get("PHASEGATE_PUSHES_AS_JOB") == "true"
