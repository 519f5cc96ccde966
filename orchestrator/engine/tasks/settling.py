"""The steps that settle a task: it lands, its tick is checked, or it is blocked. Each may move the branch."""

from msgspec.structs import replace

from orchestrator.engine.context import Run
from orchestrator.engine.inputs import saved_file
from orchestrator.engine.item import Item
from orchestrator.engine.progress import Progress
from orchestrator.engine.proving.task import Rejected
from orchestrator.engine.recall import read_plan
from orchestrator.engine.tasks.agenda import Agenda
from orchestrator.engine.tasks.batches import members
from orchestrator.engine.tasks.landing import land
from orchestrator.journal.evidence import Attempt
from orchestrator.journal.marks import asks_more
from orchestrator.journal.records import Blocked
from orchestrator.plan.model import Task
from orchestrator.proof.allowance import Allowance
from orchestrator.repo.checkout.publish import InTheWay
from orchestrator.repo.shelf import Draft
from orchestrator.text import count


def land_draft(run: Run, agenda: Agenda, task: Task) -> None:
    drafts = agenda.tries(task).pending
    if _has_grown(run.item, task, drafts[-1]):
        # As after an interrupt, the work is carried on and no attempt is spent.
        agenda.keep(run.shelf.revise(drafts[-1], replace(drafts[-1].attempt, interrupted=True)))
        run.say(Progress("info", "it was reworded after its agent was briefed, so it goes back", task.id))
        return
    try:
        land(run, task, drafts)
    except Rejected as rejected:
        failure = rejected.failure
        agenda.keep(run.shelf.revise(drafts[-1], replace(drafts[-1].attempt, failure=failure)))
        if failure.kind not in ("check", "baseline"):
            run.say(Progress("bad", failure.summary, task.id, failure.output))
    except InTheWay as blocked:
        # The plan was edited while the checks ran. The next turn takes that in, and lands again.
        if blocked.paths != [run.item.plan_path] or not saved_file(run.item, run.item.plan_path):
            raise
    else:
        agenda.drop(drafts[-1])


def _has_grown(item: Item, task: Task, draft: Draft) -> bool:
    """Whether the plan now asks something of the task that the draft's agent was not told."""
    briefed = item.project.repo.objects.blob(f"{draft.commit}^:{item.plan_path}")
    if briefed is None or item.plan.reticked(item.plan_data, briefed):
        return False
    then = {each.id: each for each in read_plan(briefed, item.plan_path, may_be_empty=True).tasks}
    return any(asks_more(each, then[each.id]) for each in members(item, task) if each.id in then)


def check_tick(run: Run, agenda: Agenda, task: Task) -> None:
    run.say(Progress("info", "done by hand, so its checks run", task.id))
    try:
        land(run, task, [])
    except Rejected as rejected:
        run.false_ticks.add(task.id)
        run.say(Progress("bad", f"ticked, but not done: {rejected.failure.summary}", task.id))


def block(run: Run, agenda: Agenda, task: Task) -> None:
    tries = agenda.tries(task)
    attempts = tuple(draft.attempt for draft in tries.failed)
    flags, after = tuple(flag for each in attempts for flag in each.flags), f"after {count(len(attempts), 'attempt')}"
    assert attempts[-1].failure
    reason = attempts[-1].failure.summary + ("" if tries.need_a_person else f", {after}")
    run.ledger.commit(f"block task {task.id}", run.item.after(Blocked(task.id, reason, attempts, flags)))
    run.say(Progress("bad", f"blocked {after}; the last is on {run.shelf.ref(tries.failed[-1])}", task.id))


def revive(run: Run, agenda: Agenda) -> None:
    """Work that only a red baseline kept out is not paid for again once that is accepted."""
    allowance = Allowance(run.item.state)
    for task in run.item.board.ready() if allowance.accepted and allowance.red <= allowance.accepted else ():
        for draft in agenda.tries(task).ended_by("baseline"):
            agenda.keep(run.shelf.revise(draft, Attempt(draft.attempt.number + 1, 0, 0, draft.attempt.report)))
