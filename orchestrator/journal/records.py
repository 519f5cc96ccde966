"""Everything that can happen to an item. A record is written once and never changed."""

from typing import Literal

from msgspec import Struct

from orchestrator.journal.evidence import (
    Attempt,
    Box,
    Change,
    CheckResult,
    ExpectedFailure,
    Finding,
    Flag,
    Mark,
    MutantResult,
    ProjectCheck,
    Spend,
    Subject,
    Verdict,
)
from orchestrator.plan.model import HowToRead
from orchestrator.workflow.model import Workflow

PERSON = "person"
SELF = "self"
CODE = "code"
PLANNER = "the planner agent"
SYNC_TASK = "sync"
"""The id under which an agent settles a conflict with the base."""


class Event(Struct, frozen=True, omit_defaults=True, tag_field="type", tag=str.lower):
    pass


class Started(Event, frozen=True):
    item: str
    workflow: Workflow
    plan: str
    """Where the plan is while the item is active."""
    source: str
    """Where the plan came from. It differs from `plan` when the plan had to be copied in."""
    title: str
    branch: str
    base_branch: str
    base: str
    ticked: tuple[str, ...] = ()
    ticked_titles: tuple[str, ...] = ()
    stacked: bool = False
    """Whether it builds on other items, whose changes its reviews leave out."""
    lane: str = ""
    grade: str = ""
    ticked_words: tuple[str, ...] = ()
    """A digest of the text of each task in `ticked`."""
    reading: int = 1
    tasks_under: str = ""

    @property
    def how_to_read(self) -> HowToRead:
        return HowToRead(self.reading, self.tasks_under)


class Planned(Event, frozen=True):
    """The rules as they stand: written at the start, and again whenever they change."""

    digest: str
    project_checks: tuple[ProjectCheck, ...]
    task_checks: dict[str, tuple[str, ...]]
    tier: int
    reviewers: tuple[str, ...] = ()
    """The names of the critics that a run was given. Their commands are never recorded."""
    focus: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()
    infer_parallel: bool = False
    mutants: tuple[str, ...] = ()
    mutate: bool = False

    @property
    def commands(self) -> list[str]:
        """Those of the project checks."""
        return list(dict.fromkeys(check.command for check in self.project_checks))


class Moved(Event, frozen=True):
    source: str
    target: str
    outcome: str
    """An outcome of `source`, or "stale" on the way back to a phase whose evidence no longer holds."""
    reason: str
    approved_by: str = ""


class OnTask(Event, frozen=True, kw_only=True):
    mark: Mark | None = None
    """None for a fix task, whose id never changes."""


class Landed(OnTask, frozen=True):
    task: str
    attempts: tuple[Attempt, ...]
    """None at all when a person ticked the task and phasegate only checked it."""
    checks: tuple[CheckResult, ...]
    files: tuple[str, ...]
    flags: tuple[Flag, ...] = ()
    passed_by: tuple[str, ...] = ()
    """The critics that passed this task alone, where tasks are reviewed one by one."""
    deferred: tuple[Finding, ...] = ()
    falsified: tuple[CheckResult, ...] = ()
    """Each falsifier's result with the task's tests, and without the rest of its change."""
    debts: tuple[ExpectedFailure, ...] = ()
    """All that the item owes once this has landed."""
    landed_with: str = ""
    """The task whose record has the attempts, where one agent call did several."""
    unlanded: tuple[str, ...] = ()
    """Files of its work that the commit lacks, and that no check saw."""
    broke: tuple[str, ...] = ()
    """The old cases that fail on its code, as they were."""
    edited: tuple[str, ...] = ()
    """The tests that it edited, and that were also run as they were: `path: name`."""


class Blocked(OnTask, frozen=True):
    task: str
    reason: str
    attempts: tuple[Attempt, ...] = ()
    flags: tuple[Flag, ...] = ()

    @property
    def cause(self) -> str:
        """The kind of its last failure."""
        failure = self.attempts[-1].failure if self.attempts else None
        return failure.kind if failure else ""


class Retried(OnTask, frozen=True):
    task: str
    by: str
    message: str = ""
    recheck: bool = False
    """Whether its last work is checked again before any agent is called."""


class Skipped(OnTask, frozen=True):
    task: str
    by: str
    reason: str


class Undone(OnTask, frozen=True):
    task: str
    by: str
    files: tuple[str, ...]


class Noted(Event, frozen=True):
    kind: str
    text: str
    by: str
    task: str = ""


class Checked(Event, frozen=True):
    """Every check, run on the whole of the code."""

    phase: str
    code: str
    checks: tuple[CheckResult, ...]
    passed: bool
    flags: tuple[Flag, ...] = ()
    mutants: tuple[MutantResult, ...] = ()
    mutated: bool = False
    """Whether automatic mutants were tried."""
    python: str = ""
    """In the first release, the version that read the tests."""
    edited: tuple[str, ...] = ()
    """The tests that were edited, and that were also run as they were."""
    shortcuts: tuple[str, ...] = ()
    """New suppressions and stubs, and changed settings of linters."""


class Baselined(Event, frozen=True):
    """The project checks on the code that the item builds on. A first run that is all green is not recorded."""

    code: str
    checks: tuple[CheckResult, ...]


class Accepted(Event, frozen=True):
    """A person lets the work go on past checks that were red before it."""

    commands: tuple[str, ...]
    by: str
    flags: tuple[Flag, ...]


class Added(Event, frozen=True):
    """A fix task. It lives here, and not in the plan."""

    task: str
    title: str
    text: str
    code: str
    """The digest of the code that needs the fix."""
    checks: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    """The failed runs of the pull request's checks that it answers."""


class Wrote(Event, frozen=True):
    """A document has all its required sections."""

    phase: str
    file: str
    digest: str
    by: str


class Round(Event, frozen=True):
    phase: str
    topic: str
    """What is reviewed: "code", or a document's name. Each topic counts its own rounds."""

    round: int

    @property
    def name(self) -> str:
        return f"{'' if self.topic == CODE else f'{self.topic} '}review round {self.round}"


class Opened(Round, frozen=True):
    """A review file was written. Edits to it are read against `sheet`, which is empty once it is no longer kept."""

    subject: Subject
    sheet: str
    boxes: tuple[Box, ...]
    for_person: bool
    flags: tuple[Flag, ...] = ()
    mutated: bool = False
    blob: str = ""
    """The review file's, where that was committed blank. The sheet is then read from git's history."""


class Decided(Round, frozen=True):
    """A verdict, which closes its round."""

    subject: Subject
    verdict: Verdict
    reviewer: str
    """One of "person", "self", or a critic's name."""
    by: str
    findings: tuple[Finding, ...] = ()
    confirmed: dict[str, str] = {}
    """The stamp of each box that a person ticked, in this round or in one that it narrows."""
    cleared: tuple[Flag, ...] = ()
    notes: dict[str, list[str]] = {}
    """What a person typed into the implementer's sections."""
    returns_to: str = ""
    """The phase that must answer the findings."""
    escalated: str = ""
    """Why a person is asked next, in place of a fix."""
    closes_file: bool = True
    """False for an agent's verdict while a person is part of the way through the review file."""
    signature: str = ""
    pull: int = 0
    pull_reviews: tuple[int, ...] = ()
    """GitHub's ids of the reviews that gave the verdict, where it was given on a pull request."""


class Absent(Round, frozen=True):
    """A reviewer was not run, or gave no verdict."""

    reviewer: str
    reason: str


class Completed(Event, frozen=True):
    code: str
    plan: str
    """The name of the plan's file in the archived folder."""
    files: tuple[Change, ...] = ()
    """The item's own change. Unlike `code`, it outlives a rebase, and is there even if no review was needed."""


class Reopened(Event, frozen=True):
    by: str
    plan: str
    """Where the plan is again."""
    synced: bool = False
    """Whether a sync brought it back, and no person who wants another round. Its earlier rounds then still count."""


class Abandoned(Event, frozen=True):
    by: str
    reason: str


class Resumed(Event, frozen=True):
    """It is abandoned no longer."""

    by: str


class Pulled(Event, frozen=True):
    """The item's pull request, as it was last seen. Nothing here decides where a request is sent."""

    number: int
    url: str
    base: str
    state: str
    confirms: tuple[Flag, ...] = ()
    """The flags that its briefing asks an approver to sign off."""


class Restacked(Event, frozen=True):
    """The items below were squashed into `base_branch`, which has been merged in their place."""

    base_branch: str


class Synced(Event, frozen=True):
    """The base was brought in, and the checks held on the result."""

    by: str
    base: str
    """The branch's name, for display."""
    commit: str
    how: Literal["merge", "rebase", "hand"]
    conflicts: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    checks: tuple[CheckResult, ...] = ()
    flags: tuple[Flag, ...] = ()


class Rebased(Event, frozen=True):
    """The item has another base from now on. These take the place of the fields that it was started with."""

    base_branch: str
    base: str
    stacked: bool = False


MarkedEvent = Landed | Blocked | Retried | Skipped | Undone
TaskEvent = Added | MarkedEvent
ReviewEvent = Wrote | Opened | Decided | Absent
CheckEvent = Checked | Baselined | Accepted
BranchEvent = Pulled | Restacked | Synced | Rebased | Abandoned | Resumed
AnyEvent = BranchEvent | Started | Planned | Moved | Noted | CheckEvent | Completed | Reopened | TaskEvent | ReviewEvent


class Record(Struct, frozen=True, omit_defaults=True):
    format: int
    clock: int
    """Orders the journal, with `id` as the tie-break. `at` is for display."""
    id: str
    at: str
    event: AnyEvent
    spent: tuple[Spend, ...] = ()
    """The agent calls that no earlier record has."""

    @property
    def kind(self) -> str:
        return str(self.event.__struct_config__.tag)
