"""What an agent, or a person, is told of a task."""

from collections.abc import Sequence
from posixpath import dirname, join

from orchestrator.checks.known_failures import KnownFailures
from orchestrator.items.item import Item
from orchestrator.items.target import stays_in_place
from orchestrator.journal.evidence import Attempt
from orchestrator.journal.records import Blocked, Noted, Retried
from orchestrator.plan.lint.requirements import specs_named
from orchestrator.plan.model import Task
from orchestrator.plan.requirements import quoted_for

_MOST_PREREQUISITES = 20
_BESIDE = ("requirements.md", "spec.md", "design.md", "plan.md", "proposal.md")
"""What other tools keep beside a task list."""


def task_brief(item: Item, task: Task, earlier: Sequence[Attempt] = (), lost: str = "", finish_with: str = "") -> str:
    """`earlier` are the attempts that this one carries on, and `lost` the part of their change that conflicts.

    `finish_with` is the command that hands the work in, for someone who does it in their own checkout.
    """
    state, known = item.state, KnownFailures(item.state)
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
        context=item.plan.context,
        constraints=item.plan.constraints,
        plan=item.plan_path,
        work=item.project.work,
        folder=item.plan.front.folder,
        task=task,
        checks=item.board.checks_for(task),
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
        known=sorted(set().union(*known.known.values())),
        debts=known.debts,
        finish_with=finish_with,
        documents=(documents := documents_of(item)),
        requirements=[text for path in (*documents, item.plan_path) for text in _quoted(item, task, path)],
    )


def documents_of(item: Item) -> list[str]:
    """Those that the plan builds on."""
    folder = dirname(item.state.started.plan)
    beside = [join(folder, name) for name in _BESIDE] if stays_in_place(item.state.started.plan) else []
    paths = dict.fromkeys([*item.documents, *beside, *specs_named(item.plan_data)])
    return [path for path in paths if path != item.plan_path and item.read(path) is not None]


def _quoted(item: Item, task: Task, path: str) -> list[str]:
    """A task's own line of citations defines nothing."""
    return [text for text in quoted_for(task, item.read_document(path), path) if text not in task.text]
