"""The facts that records are made of."""

from typing import Literal

from msgspec import Struct

from orchestrator.text import one_line


class Fact(Struct, frozen=True, omit_defaults=True):
    pass


class ProjectCheck(Fact, frozen=True):
    command: str
    source: Literal["option", "settings", "plan", "evident"]


class CheckResult(Fact, frozen=True):
    command: str
    exit_code: int
    seconds: float
    output: str
    """The tail of what it printed."""
    code: str
    """The digest of the code tree that it ran on."""
    fault: str = ""
    """Why it has not passed, whatever its exit code."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.fault

    @property
    def last_line(self) -> str:
        """Where test runners put their totals."""
        return one_line(self.output.rpartition("\n")[2], 120)

    @property
    def outcome(self) -> str:
        return self.fault or ("passed" if self.passed else f"failed with exit {self.exit_code}")


class Failure(Fact, frozen=True):
    """Why an attempt did not land. The next attempt is told."""

    kind: Literal["check", "conflict", "hook", "no-change", "timeout"]
    summary: str
    output: str = ""


class Attempt(Fact, frozen=True):
    number: int
    seconds: float
    exit_code: int
    report: str = ""
    """The agent's last words. They decide nothing."""
    dropped: tuple[str, ...] = ()
    """Files that it changed and had no right to."""
    failure: Failure | None = None
    interrupted: bool = False


class Flag(Struct, frozen=True):
    """A fact that needs a person."""

    kind: str
    text: str
    task: str = ""
    check: str = ""

    def __str__(self) -> str:
        return f"task {self.task}: {self.text}" if self.task else self.text
