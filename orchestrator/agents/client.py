"""An agent that is a known client: its command for each role, and its JSON events read as they come."""

import json
import re
import shlex
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from orchestrator import settings
from orchestrator.agents.command import ERRORS, LONGEST_ANSWER, OUTPUT, CommandAgent, launch, program_of
from orchestrator.agents.model import Call, Reply, Role, Trouble
from orchestrator.journal.evidence import Usage
from orchestrator.process.launcher import Finished, Launcher

READABLE = "transcript.txt"
"""Where a client's events are retold for people."""
_READING_SECONDS = 0.5
"""At most, between two looks at the time limits."""
_SUBJECTS = ("command", "file_path", "filePath", "pattern", "path", "dir_path", "url", "query", "description")
_LINES_SHOWN = 12
_OVERLOADED = 529
_PAYMENT_REQUIRED = 402
_SERVER_ERROR = 500
# For errors that have no status, or one that says nothing. These are matched only in why a client gave up.
_SPENT = re.compile(
    r"out of credits|credit balance is too low|spend (?:cap|limit)"
    r"|specified (?:workspace )?API usage limits|insufficient_quota",
    re.IGNORECASE,
)
_DOWN = re.compile(
    r"at capacity|high demand|overloaded|stream disconnected|(?:status:?|API Error:|\"code\":) ?5\d\d\b"
    r"|Internal server error|(?:unable to|cannot) connect"
    r"|connection (?:error|failed|closed|reset)|fetch failed|request timed out|ECONN[A-Z]+",
    re.IGNORECASE,
)
LONGEST_LINE = 4 << 20
TOO_LONG = "(a line of output was too long to read)"

ClientEvent = dict[str, Any]


@dataclass(frozen=True)
class Client:
    program: str
    title: str
    install: str
    keys: tuple[str, ...]
    """The variables that it takes a key from."""
    flags: str
    """Shell text, as `rights` are. With no prompt among them, it reads the brief from stdin."""
    rights: Mapping[Role, str]
    env: Mapping[Role, Mapping[str, str]] = field(default_factory=dict)
    confined: Callable[[str], str] = str
    """What becomes of its rights inside phasegate's sandbox."""
    budget_flag: str = ""
    litter: str = ""
    """A pattern for the folders that it leaves in a worktree."""
    reader: "type[Reader] | None" = None
    """None for a preset, which was written from the client's manual, is untested, and has its output taken as text."""


@dataclass(frozen=True)
class ClientAgent:
    name: str
    client: Client
    given: settings.Agent

    @property
    def program(self) -> str:
        return program_of(self.given.command) or self.client.program

    @property
    def is_installed(self) -> bool:
        return shutil.which(self.program, path=self.given.environment().get("PATH")) is not None

    def command_for(self, role: Role, attempt: int = 1, dollars: float | None = None, *, confined: bool = False) -> str:
        client, given, model = self.client, self.given, self.given.model_for(attempt)
        env = {name: value for name, value in client.env.get(role, {}).items() if name not in given.env}
        is_capped = client.budget_flag and dollars is not None and dollars > 0
        parts = [
            *(f"{name}={shlex.quote(value)}" for name, value in env.items()),
            given.command or client.program,
            client.flags,
            getattr(given.rights, role) or (client.confined(client.rights[role]) if confined else client.rights[role]),
            f"--model {shlex.quote(model)}" if model else "",
            f"{client.budget_flag} {dollars:g}" if is_capped else "",
            given.flags,
        ]
        return " ".join(filter(None, parts))

    def call(self, launcher: Launcher, call: Call) -> Reply:
        command = self.command_for(call.role, call.attempt, call.dollars_left, confined=bool(launcher.sandbox))
        if self.client.reader:
            return self._streamed(launcher, call, command, self.client.reader)
        reply = CommandAgent(self.name, settings.Agent(command, env=self.given.env)).call(launcher, call)
        for folder in call.folder.glob(self.client.litter) if self.client.litter else ():
            shutil.rmtree(folder, ignore_errors=True)
        return reply

    def _streamed(self, launcher: Launcher, call: Call, command: str, kind: "type[Reader]") -> Reply:
        call.transcript.mkdir(parents=True, exist_ok=True)
        secrets = launcher.secrets
        output, errors = Lines(call.transcript / OUTPUT), Lines(call.transcript / ERRORS)
        # It is there before the client starts, so that `log --follow` never falls back on the raw events.
        with (call.transcript / READABLE).open("w", encoding="utf-8") as readable:
            readable.write(secrets.scrub(f"$ {command}", call.folder))
            reader = kind(lambda text: readable.write(secrets.scrub(text, call.folder)))

            def read(seconds: float | None = _READING_SECONDS) -> bool:
                before = reader.activity
                for line in output.more(seconds):
                    reader.output(line)
                for line in errors.more(seconds):
                    reader.complaint(line)
                readable.flush()
                if reader.activity != before:
                    call.on_activity(secrets.scrub(reader.activity, call.folder))
                return reader.is_hopeless

            reply = launch(launcher, command, call, self.given.environment(), read)
            read(None)
            readable.write("\n")
        if trouble := reader.trouble(reply.finished):
            # With a reviewer and fallbacks, a person needs to hear whose trouble it is.
            trouble = replace(
                trouble, message=f"{self.name}: {secrets.excerpt(trouble.message, call.folder) or reply.errors}"
            )
        return replace(
            reply,
            report=secrets.excerpt(reader.words, call.folder),
            answer=secrets.excerpt(reader.words, call.folder, LONGEST_ANSWER),
            errors=secrets.excerpt(reader.failure, call.folder) or reply.errors,
            usage=reader.usage,
            trouble=trouble,
        )


class Reader(ABC):
    """Takes a client's output a line at a time. It keeps the outcome, and retells the rest for people."""

    def __init__(self, tell: Callable[[str], object]) -> None:
        self._tell = tell
        self._is_speaking = False
        self._has_written = False
        self._denial = ""
        self._retrying: Trouble | None = None
        self._refusal: Trouble | None = None
        self.activity = ""
        self.words = ""
        """The model's latest message."""
        self.failure = ""
        """Why the client gave up."""
        self.usage = Usage()

    @abstractmethod
    def event(self, event: ClientEvent) -> None:
        """An event of a type or shape that it does not know is passed over."""

    def output(self, line: str) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        if isinstance(event, dict):
            self.event(event)
        else:
            self.shown(line)

    def complaint(self, line: str) -> None:  # noqa: B027
        """A line of stderr, for a client that says some things only there."""

    @property
    def is_hopeless(self) -> bool:
        """Clients retry a refused key for minutes."""
        return self._refusal is not None and self._refusal.kind == "key"

    def trouble(self, finished: Finished) -> Trouble | None:
        if self._refusal:
            return self._refusal
        if self._retrying and finished.expired:
            return self._retrying
        return Trouble("permission", self._denial) if self._denial and not self._has_written else None

    def served(self) -> None:
        """The model has answered, so whatever held it up is over."""
        self._retrying = self._refusal = None
        self.failure = ""

    def said(self, text: str, *, is_part: bool = False) -> None:
        self.served()
        goes_on = is_part and self._is_speaking
        # Twice what an answer holds, so that its cut falls after the scrub and cannot leave half a secret.
        self.words = (self.words + text if goes_on else text)[-2 * LONGEST_ANSWER :]
        self.activity = self.words[-2000:].rstrip().rpartition("\n")[2]
        self._tell(text if goes_on else f"\n\n{text}")
        self._is_speaking = True

    def used(self, tool: str, arguments: object) -> None:
        self.served()
        given = arguments if isinstance(arguments, dict) else {}
        subject = next((given[key] for key in _SUBJECTS if key in given), "")
        self._note(f"{tool} {subject}".rstrip(), "\n\n> ")

    def shown(self, output: object) -> None:
        """The start of what a tool gave back."""
        if isinstance(output, str) and output.strip():
            lines = output.rstrip().split("\n", _LINES_SHOWN)
            lines[_LINES_SHOWN:] = ["..."] if len(lines) > _LINES_SHOWN else []
            self._tell("".join(f"\n  {line}" for line in lines))
            self._is_speaking = False

    def wrote(self) -> None:
        self._has_written = True

    def denied(self, message: str) -> None:
        """The client refused its model a write."""
        self._denial = message

    def retrying(self, message: str, seconds: float | None = None) -> None:
        """The client sits out a rate limit by itself. That keeps its conversation, so it is left to."""
        self._retrying = Trouble("rate-limit", message, seconds)
        self._note(message, "\n\n! ")

    def failed(self, message: str, status: object = None, retry_after: float | None = None) -> None:
        """`status` is that of the service's HTTP reply."""
        self.failure = message
        self._note(message, "\n\n! ")
        last_wait = self._retrying.retry_after if self._retrying else None
        if status == _PAYMENT_REQUIRED or _SPENT.search(message):
            self._refusal = Trouble("credit", message)
        elif status == 401:
            self._refusal = Trouble("key", message)
        elif status in (429, _OVERLOADED):
            self._refusal = Trouble("rate-limit", message, retry_after or last_wait)
        elif (isinstance(status, int) and status >= _SERVER_ERROR) or _DOWN.search(message):
            self._refusal = Trouble("outage", message, retry_after)

    def spent(self, input_tokens: int, output_tokens: int, dollars: float = 0) -> None:
        """Adds to the usage. A cost of 0 is what clients report for a model that they have no price for."""
        before = self.usage
        self.usage = Usage(
            (before.input_tokens or 0) + input_tokens,
            (before.output_tokens or 0) + output_tokens,
            (before.dollars or 0) + dollars or None,
        )

    def _note(self, text: str, mark: str) -> None:
        self.activity = text[:2000].partition("\n")[0]
        self._tell(mark + text)
        self._is_speaking = False


def tokens(counts: object, *names: str) -> int:
    """The sum of those of `names` that are counts."""
    return sum(n for name in names if isinstance(n := counts.get(name), int)) if isinstance(counts, dict) else 0


class Lines:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._is_skipping = False

    def more(self, seconds: float | None = None) -> Iterator[str]:
        """The whole lines that can be read within `seconds`. With no limit, the writer is gone: all that is left."""
        began = time.monotonic()
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._offset)
            while data := file.readline(LONGEST_LINE):
                is_whole = data.endswith(b"\n")
                is_cut = not is_whole and len(data) == LONGEST_LINE
                if not (is_whole or is_cut or seconds is None):
                    return
                self._offset += len(data)
                if not self._is_skipping:
                    yield TOO_LONG if is_cut else data.decode(errors="replace").rstrip()
                self._is_skipping = is_cut
                if seconds is not None and time.monotonic() - began > seconds:
                    return
