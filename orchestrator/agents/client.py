"""An agent that is a known client: its command for each role, and its output read as it comes."""

import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from orchestrator import settings
from orchestrator.agents.command import ERRORS, LONGEST_ANSWER, OUTPUT, CommandAgent, launch, program_of
from orchestrator.agents.events import Lines, Reader
from orchestrator.agents.model import Call, Reply, Role
from orchestrator.process.launcher import Launcher

READABLE = "transcript.txt"
"""Where a client's events are retold for people."""
_READING_SECONDS = 0.5
"""At most, between two looks at the time limits."""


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
    budget_flag: str = ""
    litter: str = ""
    """A pattern for the folders that it leaves in a worktree."""
    reader: type[Reader] | None = None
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

    def command_for(self, role: Role, attempt: int = 1, dollars: float | None = None) -> str:
        client, given, model = self.client, self.given, self.given.model_for(attempt)
        env = {name: value for name, value in client.env.get(role, {}).items() if name not in given.env}
        is_capped = client.budget_flag and dollars is not None and dollars > 0
        parts = [
            *(f"{name}={shlex.quote(value)}" for name, value in env.items()),
            given.command or client.program,
            client.flags,
            getattr(given.rights, role) or client.rights[role],
            f"--model {shlex.quote(model)}" if model else "",
            f"{client.budget_flag} {dollars:g}" if is_capped else "",
            given.flags,
        ]
        return " ".join(filter(None, parts))

    def call(self, launcher: Launcher, call: Call) -> Reply:
        command = self.command_for(call.role, call.attempt, call.dollars_left)
        if self.client.reader:
            return self._streamed(launcher, call, command, self.client.reader)
        reply = CommandAgent(self.name, settings.Agent(command, env=self.given.env)).call(launcher, call)
        for folder in call.folder.glob(self.client.litter) if self.client.litter else ():
            shutil.rmtree(folder, ignore_errors=True)
        return reply

    def _streamed(self, launcher: Launcher, call: Call, command: str, kind: type[Reader]) -> Reply:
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
