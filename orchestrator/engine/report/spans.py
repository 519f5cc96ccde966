"""An item's phases and agent calls, as spans of time."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from orchestrator.engine.item import Item
from orchestrator.engine.report.dossiers import Dossier
from orchestrator.journal import story
from orchestrator.journal.evidence import Attempt, Spend
from orchestrator.render.timeline import Span, Timeline, timeline


def timeline_of(item: Item, dossiers: Mapping[str, Dossier]) -> Timeline:
    calls = list(_calls(item, dossiers))
    moments = [_seconds(record.at) for record in item.state.records]
    visits = story.transitions(item.state)
    starts = [_seconds(visit.entered) for visit in visits]
    ends = [*starts[1:], max([*moments, *(call.end for call in calls)])]
    phases = [
        Span(start, max(start, end), visit.phase, "phase", visit.notes)
        for visit, start, end in zip(visits, starts, ends, strict=True)
    ]
    return timeline(phases, calls, moments)


def _calls(item: Item, dossiers: Mapping[str, Dossier]) -> Iterator[Span]:
    owners = {spend.id: task for task, dossier in dossiers.items() for spend in dossier.calls}
    attempts: dict[str, Attempt] = {}
    for dossier in dossiers.values():
        served = (spend.id for spend in dossier.calls if spend.served and spend.role == "implementer")
        attempts.update(zip(served, (a for a in dossier.attempts if not (a.by or a.interrupted)), strict=False))
    for spend in item.spent():
        if spend.started is not None:
            task = owners.get(spend.id, "")
            kind, detail = _outcome(spend, attempts.get(spend.id), dossiers.get(task))
            label = task if spend.role == "implementer" else spend.role
            yield Span(spend.started, spend.started + spend.seconds, label, kind, detail, task)


def _outcome(spend: Spend, attempt: Attempt | None, dossier: Dossier | None) -> tuple[str, str]:
    if not spend.served:
        return "cut", f"{spend.agent} was cut short, and no attempt was spent"
    if spend.role != "implementer":
        return "other", f"the {spend.role}, {spend.agent}"
    if attempt and attempt.failure:
        return "failed", f"attempt {attempt.number} did not land: {attempt.failure.summary}"
    if attempt and dossier and attempt in dossier.landings:
        return "landed", f"attempt {attempt.number} landed"
    return "open", "this attempt has not landed"


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()
