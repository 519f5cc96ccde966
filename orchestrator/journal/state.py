"""An item's state: a pure fold over its records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from typing import TypeVar

from msgspec.structs import asdict, replace

from orchestrator.journal import records
from orchestrator.journal.codec import Trace, damaged, trace_of
from orchestrator.journal.evidence import Finding, Flag, Spend, stray_flag
from orchestrator.journal.marks import Numbering
from orchestrator.journal.records import CODE, Record
from orchestrator.plan.model import Plan
from orchestrator.workflow.model import Workflow

E = TypeVar("E")


class State:
    def __init__(self, started: records.Started) -> None:
        self.started = started
        self.records: list[Record] = []
        self.phase = started.workflow.start
        self.plan = started.plan
        self.rules = records.Planned("", (), {}, 0)
        self.checked: dict[str, records.Checked] = {}
        self.completed: records.Completed | None = None
        self.reopened = False
        self.abandoned: records.Abandoned | None = None
        self.pull: records.Pulled | None = None
        self.restacked: records.Restacked | None = None
        self.spent: dict[str, Spend] = {}

        self._numbering = Numbering()
        self.landed: dict[str, records.Landed] = {}
        """This and the next three go by the ids that the plan has now, which may not be those in the records."""
        self.skipped: dict[str, records.Skipped] = {}
        self.blocked: dict[str, records.Blocked] = {}
        self.attempts: dict[str, int] = {}
        self.fixes: dict[str, records.Added] = {}

        self._findings_of: dict[str, tuple[Finding, ...]] = {}

        self.reviews: list[records.Decided | records.Absent] = []
        self.reviews_before_reopening = 0
        self.opened: dict[str, records.Opened] = {}
        """By topic, the review files that are out."""
        self.written: dict[str, records.Wrote] = {}
        self.owed: dict[str, records.Decided] = {}
        """By phase, the rejection that it has yet to answer."""
        self.setbacks = 0
        """Failed checks and agents' rejections, since a person last had a say."""
        self.pull_setbacks = 0
        """Likewise, the fixes for a pull request's checks. Leaving the archive does not start this count again."""

    @property
    def uid(self) -> str:
        """Tells this item from any other that has had the same name."""
        return self.records[0].id

    @property
    def key(self) -> str:
        """Names the item's refs and local files."""
        return f"{self.started.item}-{self.uid}"

    @property
    def workflow(self) -> Workflow:
        return self.started.workflow

    @property
    def clock(self) -> int:
        return self.records[-1].clock

    def events(self, kind: type[E]) -> list[E]:
        return [record.event for record in self.records if isinstance(record.event, kind)]

    def newest_first(self) -> Iterator[records.AnyEvent]:
        return (record.event for record in reversed(self.records))

    def last_record(self, *kinds: type) -> Record:
        return next(record for record in reversed(self.records) if isinstance(record.event, kinds))

    def record_of(self, event: records.AnyEvent) -> Record:
        return next(record for record in reversed(self.records) if record.event is event)

    def trace_of(self, record: Record) -> Trace:
        return trace_of(self.uid, record)

    def decided(self, topic: str = CODE) -> list[records.Decided]:
        return [event for event in self.reviews if isinstance(event, records.Decided) and event.topic == topic]

    def review_open_in(self, phase: str) -> records.Opened | None:
        return next((opened for opened in self.opened.values() if opened.phase == phase), None)

    @property
    def pull_reviews(self) -> set[int]:
        """The pull requests' reviews that have had their round."""
        return {review for decided in self.decided() for review in decided.pull_reviews}

    @property
    def round(self) -> int:
        """The code review's current round or, once the item is complete, its last."""
        return max(len(self.decided()) - bool(self.completed), 0)

    @property
    def raised(self) -> list[Flag]:
        """Every flag that the journal has, cleared or not."""
        return [
            *(flag for landed in self._not_undone() for flag in landed.flags),
            *(flag for blocked in self.events(records.Blocked) for flag in blocked.flags),
            *(Flag("skipped", f"skipped by {s.by}: {s.reason}", s.task) for s in self.skipped.values()),
            *(flag for planned in self.events(records.Planned) for flag in planned.flags),
            *(flag for accepted in self.events(records.Accepted) for flag in accepted.flags),
            *(flag for synced in self.events(records.Synced) for flag in synced.flags),
            *(flag for checked in self.checked.values() for flag in checked.flags),
            *(stray_flag(spend) for spend in self.spent.values() if spend.strayed),
        ]

    @property
    def cleared(self) -> dict[Flag, str]:
        """The flags that a person has signed off, and who did."""
        return {flag: decided.by for decided in self.decided() for flag in decided.cleared}

    @property
    def flags(self) -> list[Flag]:
        """The flags that still need a person."""
        flags, cleared = [*self.raised, *(f for opened in self.opened.values() for f in opened.flags)], self.cleared
        return [flag for flag in dict.fromkeys(flags) if flag not in cleared]

    @property
    def deferred(self) -> list[Finding]:
        passes = (event for event in self.events(records.Decided) if event.verdict == "PASS")
        findings = [f for landed in self.landed.values() for f in landed.deferred]
        findings += [finding for task in self.skipped for finding in self._findings_of.get(task, ())]
        return list(dict.fromkeys([*findings, *(finding for decided in passes for finding in decided.findings)]))

    def after(self, later: Iterable[Record]) -> "State":
        """The state once these have happened too. This one stays as it is."""
        state = copy(self)
        vars(state).update({key: copy(value) for key, value in vars(self).items() if isinstance(value, list | dict)})
        for record in later:
            state.records.append(record)
            state.spent.update({spend.id: spend for spend in record.spent})
            if isinstance(record.event, records.TaskEvent):
                state._apply_to_task(record.event)
            elif isinstance(record.event, records.ReviewEvent):
                state._apply_to_review(record.event)
            elif isinstance(record.event, records.BranchEvent):
                state._apply_to_branch(record.event)
            else:
                state._apply_to_item(record.event)
        return state

    def numbered_by(self, plan: Plan) -> "State":
        """The same state, with each task's records under the id that `plan` gives it."""
        state = copy(self)
        state._numbering = Numbering(plan.tasks)
        state.landed, state.skipped, state.blocked, state.attempts = {}, {}, {}, {}
        for record in self.records:
            if isinstance(record.event, records.MarkedEvent):
                state._apply_to_task(record.event)
        return state

    def renumbered(self, event: records.AnyEvent) -> records.AnyEvent:
        """The event, with the id that its task has now."""
        if isinstance(event, records.MarkedEvent):
            return replace(event, task=self._numbering.find(event.task, event.mark))
        return event

    def pair_commits(self, trailers: Iterable[tuple[str, str]]) -> dict[str, str]:
        """Each landed task's commit, given the id that each commit names and the commit, oldest first."""
        named, paired = defaultdict(list), dict[str, str]()
        for task, commit in trailers:
            named[task].append(commit)
        # After a renumbering, several commits can name one id. They pair off with its records, from the newest.
        for event in reversed(self._not_undone()):
            if named[event.task]:
                paired.setdefault(self._numbering.find_landed(event.task, event.mark), named[event.task].pop())
        return paired

    def _not_undone(self) -> list[records.Landed]:
        kept: list[records.Landed] = []
        for event in (record.event for record in self.records):
            if isinstance(event, records.Landed):
                kept.append(event)
            elif isinstance(event, records.Undone):
                kept = [landed for landed in kept if (landed.task, landed.mark) != (event.task, event.mark)]
        return kept

    def _apply_to_item(self, event: records.AnyEvent) -> None:
        match event:
            case records.Planned():
                self.rules = event
            case records.Moved():
                self.phase = event.target
                if event.outcome == "pass":
                    self.owed.pop(event.source, None)
                if event.outcome == "pass" and event.source in self.written:
                    self.setbacks = 0
            case records.Checked():
                self.checked[event.phase] = event
                self.setbacks += not event.passed
            case records.Completed():
                self.completed = event
            case records.Reopened():
                self.completed, self.plan, self.setbacks = None, event.plan, 0
                if not event.synced:
                    self.reopened, self.reviews_before_reopening = True, len(self.reviews)

    def _apply_to_branch(self, event: records.BranchEvent) -> None:
        match event:
            case records.Pulled():
                self.pull = event
            case records.Restacked():
                self.restacked = event
            case records.Rebased():
                self.started, self.restacked = replace(self.started, **asdict(event)), None
            case records.Abandoned():
                self.abandoned = event
            case records.Resumed():
                self.abandoned = None

    def _apply_to_task(self, event: records.TaskEvent) -> None:
        task = event.task if isinstance(event, records.Added) else self._numbering.find(event.task, event.mark)
        self.blocked.pop(task, None)
        self.skipped.pop(task, None)
        if isinstance(event, records.Landed | records.Blocked) and event.attempts:
            self.attempts[task] = event.attempts[-1].number
        match event:
            case records.Added():
                self.fixes[event.task] = event
                self.pull_setbacks += bool(event.runs)
                if rejection := self.owed.pop(self.phase, None):
                    self._findings_of[event.task] = rejection.findings
            case records.Landed():
                self.landed[self._numbering.find_landed(event.task, event.mark)] = event
            case records.Blocked():
                self.blocked[task] = event
            case records.Skipped():
                self.skipped[task] = event
            case records.Undone():
                self.landed.pop(task, None)

    def _apply_to_review(self, event: records.ReviewEvent) -> None:
        match event:
            case records.Wrote():
                self.written[event.phase] = event
                self.owed.pop(event.phase, None)
            case records.Opened():
                self.opened[event.topic] = event
            case records.Absent():
                self.reviews.append(event)
            case records.Decided():
                self.reviews.append(event)
                self._close_round(event)

    def _close_round(self, event: records.Decided) -> None:
        if event.closes_file:
            self.opened.pop(event.topic, None)
        self.setbacks = 0 if event.reviewer == records.PERSON else self.setbacks + (event.verdict != "PASS")
        if event.reviewer == records.PERSON:
            self.pull_setbacks = 0
        if event.returns_to:
            # Each phase on the way back to the review builds on the one that was wrong.
            path = self.workflow.path(event.returns_to)
            for name in path[: path.index(event.phase) + 1]:
                if self.workflow.phases[name].do in ("document", "tasks"):
                    self.owed[name] = event


def fold(unordered: Iterable[Record], folder: str) -> State:
    ordered = sorted(unordered, key=lambda record: (record.clock, record.id))
    if not ordered or not isinstance(started := ordered[0].event, records.Started):
        raise damaged(folder, "the record that started this item is missing")
    with suppress(KeyError, ValueError):
        if all(_fits(record.event, started.workflow) for record in ordered):
            return State(started).after(ordered)
    raise damaged(folder, "a record names a phase that does not fit the item's workflow")


def _fits(event: records.AnyEvent, workflow: Workflow) -> bool:
    match event:
        case records.Started():
            return workflow.start in workflow.phases
        case records.Moved():
            return event.target in workflow.phases
        case records.Checked():
            return workflow.phases[event.phase].do == "checks"
        case records.Round() | records.Wrote():
            return workflow.phases[event.phase].do in ("review", "document")
    return True
