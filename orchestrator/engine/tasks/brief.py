"""What an agent is told: its own task and what it builds on, never the whole plan."""

from collections.abc import Sequence

from orchestrator.engine.item import Item
from orchestrator.journal.evidence import Attempt
from orchestrator.journal.records import Noted
from orchestrator.plan.model import Task

_MOST_PREREQUISITES = 20


def task_brief(item: Item, task: Task, earlier: Sequence[Attempt] = (), lost: str = "") -> str:
    """`earlier` are the attempts that this one carries on, and `lost` the part of their change that conflicts."""
    state, block = item.state, item.state.last_block.get(task.id)
    failed = [attempt for attempt in [*(block.attempts if block else ()), *earlier] if attempt.failure]
    notes = (record.event for record in state.records if isinstance(record.event, Noted))
    return item.project.templates.prompt(
        "brief.md",
        item=item.id,
        title=item.plan.title,
        goal=item.plan.goal,
        constraints=item.plan.constraints,
        plan=item.plan_path,
        work=item.project.work,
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
        decisions=[note.text for note in notes if note.kind == "decision" and note.task in ("", task.id)],
        advice=state.advice.get(task.id, ""),
        last=failed[-1] if failed else None,
        carried_on=bool(earlier),
        lost=lost,
    )
