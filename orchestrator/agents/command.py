"""An agent that is a shell command, with its brief on stdin, or a Python function."""

import os
import re
import shlex
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from orchestrator import settings
from orchestrator.agents.model import Call, Reply, Role, Trouble
from orchestrator.errors import InputError
from orchestrator.items.mailbox import MAILBOX, mailbox_of
from orchestrator.journal.evidence import Usage
from orchestrator.process.launcher import Finished, Launcher, Streams, Watch
from orchestrator.process.secrets import Secrets
from orchestrator.settings import LOCAL
from orchestrator.text import one_line, read_file

OUTPUT, ERRORS = "stdout.txt", "stderr.txt"
_BRIEF, _REFUSALS = "brief.md", "refused.txt"
LONGEST_ANSWER = 250_000


@dataclass(frozen=True)
class CommandAgent:
    name: str
    given: settings.Agent

    def command_for(self, role: Role) -> str:
        return f"{self.given.command} {self.given.flags}".rstrip()

    def call(self, launcher: Launcher, call: Call) -> Reply:
        usage = call.transcript / "usage.json"
        if not call.finished:
            usage.unlink(missing_ok=True)

        def watch() -> bool:
            latest = max((call.transcript / name for name in (ERRORS, OUTPUT)), key=lambda path: path.stat().st_mtime)
            text = launcher.secrets.read_end(latest, 4096)
            call.on_activity(launcher.secrets.scrub(text, call.folder).rstrip().rpartition("\n")[2])
            return False

        env = {"PHASEGATE_USAGE": str(usage), "PHASEGATE_MODEL": self.given.model_for(call.attempt)}
        reply = launch(launcher, self.command_for(call.role), call, self.given.environment() | env, watch)
        with suppress(OSError, InputError, msgspec.DecodeError):
            reply = replace(reply, usage=msgspec.json.decode(read_file(usage, "configuration"), type=Usage))
        said = one_line(reply.errors or reply.report)[-200:]
        troubles = {os.EX_TEMPFAIL: Trouble("rate-limit", said), os.EX_NOPERM: Trouble("key", said)}
        return replace(reply, trouble=troubles.get(reply.finished.exit_code))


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
        return _read_reply(launcher.secrets, call, call.finished or self._run(call))

    def _run(self, call: Call) -> Finished:
        began, said, errors = time.monotonic(), "", ""
        try:
            answer = self.function(Assignment(call.item, call.task, call.attempt, call.role, call.brief, call.folder))
            said = answer if isinstance(answer, str) else ""
        except Exception as error:
            errors = "".join(traceback.format_exception_only(error))
        _begin_transcript(call)
        for name, text in ((OUTPUT, said), (ERRORS, errors)):
            (call.transcript / name).write_text(text, encoding="utf-8", errors="replace")
        return Finished(1 if errors else 0, round(time.monotonic() - began, 2))


def program_of(command: str) -> str:
    """Its first word that sets no variable, as a shell would expand it. Raises ValueError for an open quote."""
    words = (word for word in shlex.split(command) if not re.match(r"\w+=", word))
    return os.path.expandvars(os.path.expanduser(next(words, "")))  # noqa: PTH111


def launch(launcher: Launcher, command: str, call: Call, env: Mapping[str, str], watch: Watch) -> Reply:
    if call.finished:
        return _read_reply(launcher.secrets, call, call.finished)
    _begin_transcript(call)
    ours = {
        "PHASEGATE_ITEM": call.item,
        "PHASEGATE_TASK": call.task,
        "PHASEGATE_ATTEMPT": str(call.attempt),
        "PHASEGATE_ROLE": call.role,
        "PHASEGATE_REFUSALS": str(call.transcript / _REFUSALS),
    }
    shared = [call.transcript / _REFUSALS]
    if launcher.sandbox:
        shared.append(mailbox := mailbox_of(launcher.secrets.checkout / LOCAL, call.item))
        mailbox.mkdir(exist_ok=True)
        ours[MAILBOX] = str(mailbox)
    home = call.transcript
    streams = Streams(home / OUTPUT, home / ERRORS, home / _BRIEF, call.status, tuple(shared))
    finished = launcher.run("agent", command, call.folder, streams, {**env, **ours}, watch)
    return _read_reply(launcher.secrets, call, finished)


def _begin_transcript(call: Call) -> None:
    call.transcript.mkdir(parents=True, exist_ok=True)
    (call.transcript / _BRIEF).write_text(call.brief, encoding="utf-8")
    for name in (OUTPUT, ERRORS, _REFUSALS):
        (call.transcript / name).write_bytes(b"")


def _read_reply(secrets: Secrets, call: Call, finished: Finished) -> Reply:
    """The end of the agent's output is its report."""
    output, errors, refusals = (call.transcript / name for name in (OUTPUT, ERRORS, _REFUSALS))
    return Reply(
        finished,
        report=secrets.tail(output, call.folder),
        errors=secrets.tail(errors, call.folder),
        answer=secrets.tail(output, call.folder, LONGEST_ANSWER),
        refused=tuple(dict.fromkeys(secrets.tail(refusals, call.folder).splitlines())),
    )
