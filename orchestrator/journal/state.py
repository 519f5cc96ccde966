"""An item's state: a pure fold over its records."""

from collections.abc import Iterable
from copy import copy

from orchestrator.journal.codec import damaged
from orchestrator.journal.evidence import Flag
from orchestrator.journal.records import (
    Added,
    Blocked,
    Checked,
    Completed,
    Landed,
    Moved,
    Planned,
    Record,
    Retried,
    Skipped,
    Started,
)


class State:
    def __init__(self, started: Started) -> None:
        self.started = started
        self.records: list[Record] = []
        self.phase = started.workflow.start
        self.rules = Planned("", (), {})
        self.landed: dict[str, Landed] = {}
        self.skipped: dict[str, Skipped] = {}
        self.blocked: dict[str, Blocked] = {}
        self.last_block: dict[str, Blocked] = {}
        self.advice: dict[str, str] = {}
        self.attempts: dict[str, int] = {}
        self.fixes: dict[str, Added] = {}
        self.checked: dict[str, Checked] = {}
        self.completed: Completed | None = None
        self._rule_flags: list[Flag] = []

    @property
    def uid(self) -> str:
        """Tells this item from any other that has had the same name."""
        return self.records[0].id

    @property
    def clock(self) -> int:
        return self.records[-1].clock

    @property
    def round(self) -> int:
        return len(self.fixes)

    @property
    def flags(self) -> list[Flag]:
        return [
            *(flag for landed in self.landed.values() for flag in landed.flags),
            *(Flag("skipped", f"skipped by {skip.by}: {skip.reason}", skip.task) for skip in self.skipped.values()),
            *self._rule_flags,
            *(flag for checked in self.checked.values() for flag in checked.flags),
        ]

    def after(self, records: Iterable[Record]) -> "State":
        """The state once `records` have happened too. This one stays as it is."""
        state = copy(self)
        vars(state).update({key: copy(value) for key, value in vars(self).items() if isinstance(value, list | dict)})
        for record in records:
            state.records.append(record)
            state._apply_to_item(record)
            state._apply_to_task(record)
        return state

    def _apply_to_item(self, record: Record) -> None:
        match event := record.event:
            case Planned():
                self.rules = event
                self._rule_flags.extend(event.flags)
            case Moved():
                self.phase = event.target
            case Checked():
                self.checked[event.phase] = event
            case Completed():
                self.completed = event

    def _apply_to_task(self, record: Record) -> None:
        event = record.event
        if isinstance(event, Landed | Retried | Skipped):
            self.blocked.pop(event.task, None)
            self.skipped.pop(event.task, None)
        if isinstance(event, Landed | Blocked) and event.attempts:
            self.attempts[event.task] = event.attempts[-1].number
        match event:
            case Added():
                self.fixes[event.task] = event
            case Landed():
                self.landed[event.task] = event
            case Blocked():
                self.blocked[event.task] = self.last_block[event.task] = event
            case Retried():
                self.advice[event.task] = event.message
            case Skipped():
                self.skipped[event.task] = event


def fold(records: Iterable[Record], folder: str) -> State:
    ordered = sorted(records, key=lambda record: (record.clock, record.id))
    if not ordered or not isinstance(started := ordered[0].event, Started):
        raise damaged(folder, "the record that started this item is missing")
    state = State(started).after(ordered)
    if state.phase not in started.workflow.phases:
        raise damaged(folder, f"the item is in phase {state.phase!r}, which its workflow does not have")
    return state
