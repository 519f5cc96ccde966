"""What an agent is told: its own task and what it builds on, never the whole plan."""

from collections.abc import Sequence

from orchestrator.engine.item import Item
from orchestrator.journal.evidence import Attempt
from orchestrator.journal.records import Blocked, Noted, Retried
from orchestrator.plan.model import Task
from orchestrator.proof.allowance import Allowance

_MOST_PREREQUISITES = 20


def task_brief(item: Item, task: Task, earlier: Sequence[Attempt] = (), lost: str = "", finish_with: str = "") -> str:
    """`earlier` are the attempts that this one carries on, and `lost` the part of their change that conflicts.

    `finish_with` is the command that hands the work in, for someone who does it in their own checkout.
    """
    state, allowance = item.state, Allowance(item.state)
    events = [*map(state.renumbered, state.events(Blocked)), *map(state.renumbered, state.events(Retried))]
    own = [event for event in events if isinstance(event, Blocked | Retried) and event.task == task.id]
    blocked = [attempt for event in own if isinstance(event, Blocked) for attempt in event.attempts]
    failed = [attempt for attempt in [*blocked, *earlier] if attempt.failure]
    advice = [event.message for event in own if isinstance(event, Retried)]
    return item.project.templates.prompt(
        "brief.md",
        item=item.id,
        title=item.plan.title,
        goal=item.plan.goal,
        constraints=item.plan.constraints,
        plan=item.plan_path,
        work=item.project.work,
        folder=item.plan.front.folder,
        task=task,
        checks=item.checks_for(task),
        prerequisites=[
            {
                "task": item.board.tasks[other],
                "landed": state.landed.get(other),
                "skipped": state.skipped.get(other),
            }
            for other in task.after[-_MOST_PREREQUISITES:]
        ],
        decisions=[n.text for n in state.events(Noted) if n.kind == "decision" and n.task in ("", task.id)],
        advice=advice[-1] if advice else "",
        last=failed[-1] if failed else None,
        carried_on=bool(earlier),
        lost=lost,
        known=sorted(set().union(*allowance.known.values())),
        debts=allowance.debts,
        finish_with=finish_with,
    )
