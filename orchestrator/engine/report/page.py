"""Gathers an item's report, and renders it."""

import time
from collections import Counter, defaultdict
from itertools import pairwise

from msgspec.structs import replace

from orchestrator.engine.item import Item
from orchestrator.engine.outlook.status import Status
from orchestrator.engine.report.dossiers import dossiers_of
from orchestrator.engine.report.needs import needs_of
from orchestrator.engine.report.spans import timeline_of
from orchestrator.journal import records, story
from orchestrator.journal.evidence import Spend
from orchestrator.journal.spending import Spending, total
from orchestrator.plan.model import Task
from orchestrator.plan.reach import Reach
from orchestrator.render.html import Pages
from orchestrator.render.layout import lay_out

_LATEST = 4


def render_page(pages: Pages, item: Item, status: Status, *, live: bool) -> bytes:
    state, dossiers, tasks = item.state, dossiers_of(item, status), _in_order(item)
    critical = Reach(item.board.open() or tasks).longest_chain()
    entries = list(story.entries(state, item.board, {})) if item.is_started else []
    return pages.page(
        live=live,
        status=status,
        goal=item.plan.goal,
        made=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        needs=needs_of(item, status),
        path=item.workflow.path(),
        counts=Counter(row.state for row in status.tasks),
        dossiers=dossiers,
        layout=lay_out(tasks),
        critical=critical,
        critical_steps=set(pairwise(critical)),
        has_open_tasks=bool(item.board.open()),
        timeline=timeline_of(item, dossiers) if item.is_started else None,
        unplaced=sum(spend.started is None for spend in item.spent()),
        latest=entries[::-1][:_LATEST],
        steering=[entry for entry in entries if entry.kind in ("retried", "undone")],
        transitions=story.transitions(state),
        baselines=state.events(records.Baselined)[-1:],
        checked=list(state.checked.values()),
        reviews=state.reviews,
        opened=list(state.opened.values()),
        notes=state.events(records.Noted),
        cleared=state.cleared,
        by_agent=_by_agent(item),
    )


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
