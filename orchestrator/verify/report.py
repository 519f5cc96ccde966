"""What an audit finds, as values that any surface can present."""

from itertools import zip_longest
from typing import Literal

from msgspec import Struct

from orchestrator.journal.evidence import CheckResult, ExpectedFailure, Flag
from orchestrator.phases.next_step import Standing

Rule = Literal["tick", "record", "history", "phase", "approval", "flag", "uncovered", "require", "check"]
AuditResult = Literal["proved", "waiting", "unfinished", "violated"]


class Violation(Struct, frozen=True):
    rule: Rule
    file: str
    line: int
    message: str
    hint: str
    item: str = ""
    """Empty where it is no one item's."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class Audited(Struct):
    item: str
    title: str
    folder: str
    plan: str
    workflow: str
    phase: str
    standing: Standing
    reason: str
    next: str
    unproved: list[str]
    """The tasks that were ticked before the start."""
    owed: tuple[ExpectedFailure, ...]
    flags: list[Flag]
    approved_by: str | None
    merged_in: str | None
    """The commit that brought it into the base, if that has it. Its code and checks are judged there."""


class AuditReport(Struct):
    result: AuditResult
    commit: str
    base: str | None
    items: list[Audited]
    violations: list[Violation]
    checks: list[CheckResult]
    """Those that were run again."""
    notes: list[str]
    next: str | None


def line_of(data: bytes | None, text: str) -> int:
    """The first line to hold `text`, or else the first of all."""
    return (data or b"").count(b"\n", 0, max((data or b"").find(text.encode()), 0)) + 1


def first_difference(old: bytes | None, new: bytes | None) -> int:
    """As a line of `new`."""
    lines = (new or b"").splitlines()
    pairs = enumerate(zip_longest((old or b"").splitlines(), lines), 1)
    return min(next((number for number, (one, other) in pairs if one != other), 1), len(lines) or 1)
