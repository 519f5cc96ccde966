"""An agent that is a Python function."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orchestrator.agents.command import LONGEST_ANSWER
from orchestrator.agents.model import Call, Reply, Role
from orchestrator.shell.output import excerpt
from orchestrator.shell.process import Finished, Shell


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

    def call(self, shell: Shell, call: Call) -> Reply:
        began, said, errors = time.monotonic(), "", ""
        try:
            answer = self.function(Assignment(call.item, call.task, call.attempt, call.role, call.brief, call.folder))
            said = answer if isinstance(answer, str) else ""
        except Exception as error:
            errors = excerpt("".join(traceback.format_exception_only(error)), call.folder)
        finished = Finished(1 if errors else 0, round(time.monotonic() - began, 2))
        return Reply(
            finished, excerpt(said, call.folder), errors, excerpt(said, call.folder, LONGEST_ANSWER), refused=()
        )
