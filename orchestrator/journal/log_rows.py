"""The journal retold for people: the rows of the execution log, and of `phasegate log`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from msgspec import Struct

from orchestrator.journal import records
from orchestrator.journal.board import Board
from orchestrator.journal.evidence import Attempt, CheckResult, Spend, Spending, total
from orchestrator.journal.records import SYNC_TASK
from orchestrator.journal.state import State
from orchestrator.text import count, listing, one_line


class Transition(Struct, frozen=True):
    phase: str
    visit: int
    entered: str
    approved_by: str
    notes: str


class RoundRow(Struct, frozen=True):
    topic: str
    round: int
    type: str
    by: str
    findings: int
    outcome: str


class LogEntry(Struct):
    title: str
    did: list[str]
    task: str = ""
    commit: str = ""
    checks: tuple[CheckResult, ...] = ()
    falsified: tuple[CheckResult, ...] = ()
    flags: list[str] = []
    flagged_lines: dict[str, str] = {}
    """By flag, for those that have any."""
    blockers: list[str] = []
    output: str = ""
    """What the last failure printed."""
    spent: Spending | None = None
    next: str = ""
    at: str = ""
    phase: str = ""
    kind: str = ""


class PullRow(Struct):
    number: int
    url: str
    base: str = ""
    status: str = ""
    scope: list[str] = []
    """The tasks that it carries."""


def transitions(state: State) -> list[Transition]:
    workflow = state.workflow
    rows = [Transition(workflow.start, 1, state.records[0].at, "", f"started on the {workflow.name} workflow")]
    visits = Counter([workflow.start])
    for record in state.records:
        if isinstance(move := record.event, records.Moved):
            visits[move.target] += 1
            rows.append(Transition(move.target, visits[move.target], record.at, move.approved_by, move.reason))
    return rows


def rounds(state: State) -> list[RoundRow]:
    rows = []
    for event in state.reviews:
        kind = event.reviewer if event.reviewer in (records.PERSON, records.SELF) else "critic"
        if isinstance(event, records.Absent):
            rows.append(RoundRow(event.topic, event.round, kind, event.reviewer, 0, f"not run: {event.reason}"))
        else:
            outcome = event.verdict + (f", and on to a person: {event.escalated}" if event.escalated else "")
            rows.append(RoundRow(event.topic, event.round, kind, event.by, len(event.findings), outcome))
    return rows


def pull_rows(state: State) -> list[PullRow]:
    if not state.pull:
        return []
    rows: dict[int, PullRow] = {}
    states: dict[int, str] = {}
    unmerged: list[str] = []
    for event in (state.renumbered(record.event) for record in state.records):
        if isinstance(event, records.Landed):
            unmerged = list(dict.fromkeys([*unmerged, event.task]))
            for row in (row for row in rows.values() if states[row.number] == "open"):
                row.scope, row.status = unmerged, "open"
        elif isinstance(event, records.Pulled):
            row = rows.setdefault(event.number, PullRow(event.number, event.url, scope=unmerged))
            if states.get(event.number) != event.state:
                row.status = states[event.number] = event.state
            row.base = event.base
            unmerged = [task for task in unmerged if event.state != "merged" or task not in row.scope]
        elif isinstance(event, records.Decided) and states.get(event.pull) == "open":
            rows[event.pull].status = "approved" if event.verdict == "PASS" else "changes requested"
    return list(rows.values())


def log_entries(state: State, board: Board, commits: Mapping[str, str]) -> Iterator[LogEntry]:
    narrator, unsaid = _Narrator(state, board, commits), defaultdict[str, list[Spend]](list)
    for record in state.records:
        # Tasks run side by side, so a task's calls can be in any record up to its own.
        for spend in record.spent:
            unsaid[spend.payer].append(spend)
        if entry := narrator.tell(state.renumbered(record.event)):
            entry.at, entry.phase, entry.kind = record.at, narrator.phase, record.kind
            flags = getattr(record.event, "flags", ())
            entry.flags = [str(flag) for flag in flags]
            entry.flagged_lines = {str(flag): flag.lines for flag in flags if flag.lines}
            entry.next = entry.next or narrator.next()
            entry.spent = total(spends) if (spends := unsaid.pop(entry.task, None)) else None
            yield entry


class _Narrator:
    """Replays the journal, so that each entry's "next" is what was next at the time."""

    def __init__(self, state: State, board: Board, commits: Mapping[str, str]) -> None:
        self._workflow = state.workflow
        self._board = board
        self._commits = commits
        self._rules = 0
        self.phase = self._workflow.start
        tasks = [task for task in board.tasks.values() if task.id not in board.unproved and task.id not in state.fixes]
        self._waits = {task.id: set(task.after) - board.unproved for task in tasks}
        self._ready = {task: None for task, waits in self._waits.items() if not waits}
        self._needed_by = defaultdict(list)
        for task in tasks:
            for other in task.after:
                self._needed_by[other].append(task.id)

    def next(self) -> str:
        phase = self._workflow.phases[self.phase]
        if phase.do != "tasks":
            return self.phase
        if self._ready:
            return f"{'task' if len(self._ready) == 1 else 'tasks'} {listing(self._ready)}"
        return "a blocked task needs a person" if self._waits else phase.next["pass"]

    def tell(self, event: records.AnyEvent) -> LogEntry | None:
        """Each kind of event is told by the method of its name."""
        entry: LogEntry | None = getattr(self, f"_{event.__struct_config__.tag}")(event)
        return entry

    def _started(self, event: records.Started) -> LogEntry:
        did = [f"Read {event.plan} and started on branch {event.branch}."]
        if event.ticked:
            did.append(f"Already ticked, and so unproved: {listing(event.ticked)}.")
        return LogEntry("Started", did)

    def _planned(self, event: records.Planned) -> LogEntry | None:
        self._rules += 1
        if self._rules == 1:
            return None
        commands = [f"`{check.command}`" for check in event.project_checks]
        return LogEntry("Plan or checks changed", [f"Project checks now: {', '.join(commands) or 'none'}."])

    def _moved(self, event: records.Moved) -> None:
        self.phase = event.target

    def _landed(self, event: records.Landed) -> LogEntry:
        self._settle(event.task)
        change = f"Changed {count(len(event.files), 'file')}: {listing(event.files)}." if event.files else "No change."
        did = [change] if event.attempts else ["Ticked by hand, and checked with no agent."]
        if event.landed_with:
            did = [f"Landed with task {event.landed_with}, from the same agent call."]
        did += _attempts(event.attempts)
        did += [f"Its own review by {critic} passed." for critic in event.passed_by]
        if owed := [str(debt) for debt in event.debts]:
            did.append(f"Still owed: {listing(owed)}.")
        commit = self._commits.get(event.task, "")
        return LogEntry(self._title(event.task, "landed"), did, event.task, commit, event.checks, event.falsified)

    def _blocked(self, event: records.Blocked) -> LogEntry:
        self._ready.pop(event.task, None)
        failure = event.attempts[-1].failure if event.attempts else None
        entry = LogEntry(self._title(event.task, "blocked"), _attempts(event.attempts), event.task)
        entry.blockers, entry.output = [event.reason], failure.output if failure else ""
        return entry

    def _retried(self, event: records.Retried) -> LogEntry:
        self._ready[event.task] = None
        did = f"{event.by} asked for new attempts" + (f", and said: {event.message}" if event.message else ".")
        return LogEntry(self._title(event.task, "reopened"), [did], event.task)

    def _skipped(self, event: records.Skipped) -> LogEntry:
        self._settle(event.task)
        return LogEntry(self._title(event.task, "skipped"), [f"{event.by} skipped it: {event.reason}"], event.task)

    def _undone(self, event: records.Undone) -> LogEntry:
        self._ready[event.task] = None
        did = f"{event.by} reverted {listing(event.files)}." if event.files else f"{event.by} reopened it."
        return LogEntry(self._title(event.task, "undone"), [did], event.task)

    def _noted(self, event: records.Noted) -> LogEntry:
        about = f" on task {event.task}" if event.task else ""
        return LogEntry(f"{event.kind.capitalize()} from {event.by}{about}", [event.text], event.task)

    def _checked(self, event: records.Checked) -> LogEntry:
        failed = [result for result in event.checks if not result.holds]
        title = ("Checks passed" if event.passed else "Checks failed") if event.checks else "No check to run"
        title += f", except {len(failed)} that later work broke" if event.passed and failed else ""
        entry = LogEntry(title, [f"Ran {count(len(event.checks), 'check')} on the whole change."], checks=event.checks)
        entry.did += [f"Mutant {mutant.name}: {mutant.outcome}." for mutant in event.mutants if mutant.listed]
        entry.output = failed[0].output if failed else ""
        entry.next = self._workflow.phases[event.phase].next["pass" if event.passed else "fail"]
        return entry

    def _baselined(self, event: records.Baselined) -> LogEntry:
        red = count(sum(not result.passed for result in event.checks), "check")
        return LogEntry("Baseline", [f"Before any of the work, {red} failed."], checks=event.checks)

    def _accepted(self, event: records.Accepted) -> LogEntry:
        return LogEntry("Baseline accepted", [f"{event.by} let the work go on past checks that were already red."])

    def _added(self, event: records.Added) -> LogEntry:
        self._waits[event.task], self._ready[event.task] = set(), None
        return LogEntry(f"Task {event.task} added", [event.title], event.task, next=f"task {event.task}")

    def _wrote(self, event: records.Wrote) -> LogEntry:
        return LogEntry(f"{event.file} written", [f"By {event.by}, with every required section."])

    def _opened(self, event: records.Opened) -> LogEntry:
        required = count(sum(box.required for box in event.boxes), "required item")
        who = "a person's" if event.for_person else "the reviewing agent's"
        did = f"Wrote the checklist, with {required}." if event.sheet else "Wrote the checklist."
        return LogEntry(f"{_round(event)} opened", [did], next=f"{who} verdict")

    def _decided(self, event: records.Decided) -> LogEntry:
        did = [f"{event.verdict} from {event.by}, with {count(len(event.findings), 'finding')}."]
        passed = self._workflow.phases[event.phase].next["pass"] if event.reviewer == records.PERSON else ""
        entry = LogEntry(f"{_round(event)}: {event.verdict}", did, next=event.returns_to or passed)
        entry.output, entry.blockers = "\n".join(map(str, event.findings)), list(filter(None, [event.escalated]))
        return entry

    def _absent(self, event: records.Absent) -> LogEntry:
        return LogEntry(f"{_round(event)}: {event.reviewer} not run", [f"No verdict: {event.reason}."])

    def _reopened(self, event: records.Reopened) -> LogEntry:
        why = "since the sync shut a gate" if event.synced else "for another round"
        return LogEntry("Reopened", [f"{event.by} brought it back from the archive {why}."], next="a review")

    def _abandoned(self, event: records.Abandoned) -> LogEntry:
        return LogEntry("Abandoned", [f"{event.by} ended it: {event.reason}"], next="nothing")

    def _resumed(self, event: records.Resumed) -> LogEntry:
        return LogEntry("Resumed", [f"{event.by} took it up again."])

    def _synced(self, event: records.Synced) -> LogEntry:
        how = {"merge": "merged in", "rebase": "rebased it onto", "hand": "checked it against"}[event.how]
        did = [f"{event.by} {how} {event.base} at {event.commit[:8]}."]
        did += [f"They conflicted in {listing(event.conflicts)}."] if event.conflicts else []
        return LogEntry("Synced", [*did, *_attempts(event.attempts)], SYNC_TASK, checks=event.checks)

    def _rebased(self, event: records.Rebased) -> LogEntry:
        return LogEntry("Base changed", [f"It builds on {event.base_branch} from now on."])

    def _pulled(self, event: records.Pulled) -> LogEntry:
        return LogEntry(f"Pull request {event.number} is {event.state}", [f"It is to be merged into {event.base}."])

    def _restacked(self, event: records.Restacked) -> LogEntry:
        return LogEntry("Restacked", [f"What it built on was squashed into {event.base_branch}, which was merged in."])

    def _completed(self, event: records.Completed) -> LogEntry:
        return LogEntry("Completed", ["Wrote complete.log and moved the item to the archive."], next="nothing")

    def _title(self, task_id: str, verb: str) -> str:
        task = self._board.tasks.get(task_id)
        return f"Task {task_id} {verb}" + (f": {one_line(task.title, 100)}" if task else "")

    def _settle(self, task: str) -> None:
        self._waits.pop(task, None)
        self._ready.pop(task, None)
        for other in self._needed_by[task]:
            if task in (waits := self._waits.get(other, set())):
                waits.remove(task)
                if not waits:
                    self._ready[other] = None


def _ended(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def _round(event: records.Round) -> str:
    return f"{event.topic.capitalize()} review round {event.round}"


def _attempts(attempts: tuple[Attempt, ...]) -> list[str]:
    lines = []
    for attempt in attempts:
        if attempt.by:
            lines.append(f"Done by {attempt.by}, in their checkout.")
        if attempt.failure:
            lines.append(f"Attempt {attempt.number} did not land: {_ended(attempt.failure.summary)}")
        if attempt.failure and attempt.error:
            lines.append(f"Its agent exited {attempt.exit_code}: {attempt.error}")
        if attempt.dropped:
            lines.append(f"Dropped attempt {attempt.number}'s changes to {listing(attempt.dropped)}.")
        if attempt.refused:
            lines.append(f"Refused attempt {attempt.number}'s call of {listing(attempt.refused)}.")
    return lines
