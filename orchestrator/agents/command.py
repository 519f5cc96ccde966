"""An agent that is a shell command, with its brief on stdin."""

from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import Paused
from orchestrator.shell.output import tail
from orchestrator.shell.process import NOT_FOUND, Finished, Shell, Streams
from orchestrator.text import one_line

_NOT_EXECUTABLE = 126
_LONGEST_ANSWER = 250_000


@dataclass(frozen=True)
class Call:
    item: str
    role: str
    task: str
    attempt: int
    brief: str
    folder: Path
    transcript: Path
    """The folder for this call's brief and output."""


@dataclass(frozen=True)
class Reply:
    finished: Finished
    report: str
    errors: str
    answer: str
    """Much more of its output than `report` holds, for a reply that must be parsed."""
    refused: tuple[str, ...]
    """The commands of ours that it called and had no right to."""

    def require_started(self) -> None:
        """For a call that produced nothing: a command that could not start is not an attempt."""
        if self.finished.exit_code in (NOT_FOUND, _NOT_EXECUTABLE):
            raise Paused(
                "no-agent",
                f"the agent command could not start: {one_line(self.errors, 200)}",
                hint="Correct the command. It runs in a worktree, so give a script by its absolute path.",
            )


@dataclass(frozen=True)
class CommandAgent:
    command: str

    def call(self, shell: Shell, call: Call) -> Reply:
        call.transcript.mkdir(parents=True, exist_ok=True)
        brief, output, errors = (call.transcript / name for name in ("brief.md", "stdout.txt", "stderr.txt"))
        brief.write_text(call.brief, encoding="utf-8")
        refusals = call.transcript / "refused.txt"
        refusals.write_text("")
        env = {
            "PHASEGATE_REFUSALS": str(refusals),
            "PHASEGATE_ITEM": call.item,
            "PHASEGATE_TASK": call.task,
            "PHASEGATE_ATTEMPT": str(call.attempt),
            "PHASEGATE_ROLE": call.role,
        }
        finished = shell.run(self.command, call.folder, Streams(output, errors, brief), env)
        return Reply(
            finished,
            report=tail(output, call.folder),
            errors=tail(errors, call.folder),
            answer=tail(output, call.folder, _LONGEST_ANSWER),
            refused=tuple(dict.fromkeys(tail(refusals, call.folder).splitlines())),
        )
