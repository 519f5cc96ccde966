"""Everything that can happen to an item. A record is written once and never changed."""

from msgspec import Struct

from orchestrator.journal.evidence import Attempt, CheckResult, Flag, ProjectCheck
from orchestrator.workflow.model import Workflow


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


class Planned(Event, frozen=True):
    """The rules as they stand: written at the start, and again whenever they change."""

    digest: str
    project_checks: tuple[ProjectCheck, ...]
    task_checks: dict[str, tuple[str, ...]]
    flags: tuple[Flag, ...] = ()


class Moved(Event, frozen=True):
    source: str
    target: str
    outcome: str
    """An outcome of `source`, or "stale" on the way back to a phase whose evidence no longer holds."""
    reason: str
    approved_by: str = ""


class Landed(Event, frozen=True):
    task: str
    attempts: tuple[Attempt, ...]
    """None at all when a person ticked the task and phasegate only checked it."""
    checks: tuple[CheckResult, ...]
    files: tuple[str, ...]
    flags: tuple[Flag, ...] = ()


class Blocked(Event, frozen=True):
    task: str
    reason: str
    attempts: tuple[Attempt, ...] = ()


class Retried(Event, frozen=True):
    task: str
    by: str
    message: str = ""


class Skipped(Event, frozen=True):
    task: str
    by: str
    reason: str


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


class Added(Event, frozen=True):
    """A fix task. It lives here, and not in the plan."""

    task: str
    title: str
    text: str
    checks: tuple[str, ...] = ()


class Completed(Event, frozen=True):
    code: str
    plan: str
    """The name of the plan's file in the archived folder."""


AnyEvent = Started | Planned | Moved | Landed | Blocked | Retried | Skipped | Noted | Checked | Added | Completed


class Record(Struct, frozen=True):
    format: int
    clock: int
    """Orders the journal, with `id` as the tie-break. `at` is for display."""
    id: str
    at: str
    event: AnyEvent

    @property
    def kind(self) -> str:
        return str(self.event.__struct_config__.tag)
