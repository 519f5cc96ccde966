"""What every kind of agent is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from orchestrator.errors import Paused
from orchestrator.journal.evidence import Usage
from orchestrator.process.launcher import NOT_FOUND, Finished, Launcher
from orchestrator.text import one_line

Role = Literal["implementer", "reviewer", "planner"]

_NOT_EXECUTABLE = 126


@dataclass(frozen=True)
class Call:
    item: str
    role: Role
    task: str
    attempt: int
    brief: str
    folder: Path
    transcript: Path
    """The folder for this call's brief and output."""
    files: tuple[str, ...] = ()
    """Those that its task means to change."""
    on_activity: Callable[[str], None] = lambda text: None
    dollars_left: float | None = None
    status: Path | None = None
    """Where its exit code is put the moment that it ends."""
    finished: Finished | None = None
    """How it ended, if the call has been made already and only its transcript is to be read."""


@dataclass(frozen=True)
class Trouble:
    """What kept an agent from the work. It is known from the client's own signals, never from the model's words."""

    kind: Literal["key", "rate-limit", "outage", "credit", "permission"]
    message: str
    retry_after: float | None = None


@dataclass(frozen=True)
class Reply:
    finished: Finished
    report: str
    errors: str
    answer: str
    """Much more of its last words than `report` holds, for a reply that must be parsed."""
    refused: tuple[str, ...]
    """The commands of ours that it called and had no right to."""
    usage: Usage = field(default_factory=Usage)
    trouble: Trouble | None = None

    @property
    def is_served(self) -> bool:
        return not self.trouble or self.trouble.kind == "permission"

    def require_started(self) -> None:
        """For a call that produced nothing: a command that could not start is not an attempt."""
        if self.finished.exit_code in (NOT_FOUND, _NOT_EXECUTABLE):
            raise Paused(
                "no-agent",
                f"the agent command could not start: {one_line(self.errors, 200)}",
                hint="Correct the command. It runs in a worktree, so give a script by its absolute path.",
            )


class AnyAgent(Protocol):
    @property
    def name(self) -> str:
        """For the log. It never holds the command, which may hold a secret or a local path."""

    def command_for(self, role: Role) -> str:
        """That of a first attempt."""

    def call(self, launcher: Launcher, call: Call) -> Reply: ...
