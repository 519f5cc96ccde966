"""An agent that is a Python function."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orchestrator.agents.command import ERRORS, OUTPUT, begin_transcript, read_reply
from orchestrator.agents.model import Call, Reply, Role
from orchestrator.process.launcher import Finished, Launcher


@dataclass(frozen=True)
class Assignment:
    """What an agent is asked to do."""

    item: str
    task: str
    attempt: int
    role: Role
    brief: str
    folder: Path
    """The worktree to change. It is not the process's working directory."""


Function = Callable[[Assignment], str | None]


@dataclass(frozen=True)
class FunctionAgent:
    function: Function
    name: str = "function"

    def command_for(self, role: Role) -> str:
        return ""

    def call(self, launcher: Launcher, call: Call) -> Reply:
        return read_reply(launcher.secrets, call, call.finished or self._run(call))

    def _run(self, call: Call) -> Finished:
        began, said, errors = time.monotonic(), "", ""
        try:
            answer = self.function(Assignment(call.item, call.task, call.attempt, call.role, call.brief, call.folder))
            said = answer if isinstance(answer, str) else ""
        except Exception as error:
            errors = "".join(traceback.format_exception_only(error))
        begin_transcript(call)
        for name, text in ((OUTPUT, said), (ERRORS, errors)):
            (call.transcript / name).write_text(text, encoding="utf-8", errors="replace")
        return Finished(1 if errors else 0, round(time.monotonic() - began, 2))
