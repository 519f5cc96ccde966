"""Google's Gemini CLI."""

import re
import shlex
from pathlib import Path

from orchestrator.agents.client import Client, ClientEvent, Reader, tokens
from orchestrator.agents.model import Role, Trouble
from orchestrator.process.launcher import Finished

_WRITERS = ("write_file", "replace")
_REFUSALS = ("tool_not_registered", "policy_violation")
_NO_LOGIN = 41
_RETRY = re.compile(r"Attempt \d+ failed with status 429")
# Without this, a user who has turned folder trust off would run the hooks that an implementer left in `.gemini/`.
_SEALED = {"GEMINI_CLI_TRUST_WORKSPACE": "false"}
# Where either is set, its commands lose all but a few variables, and with them those that point into the worktree.
_AS_OUTSIDE_ACTIONS = {"GITHUB_SHA": "", "SURFACE": ""}


class GeminiReader(Reader):
    _write: object = None

    def event(self, event: ClientEvent) -> None:
        match event:
            case {"type": "message", "role": "assistant", "content": str(text)}:
                self.said(text, is_part=True)
            case {"type": "tool_use", "tool_name": str(tool), "tool_id": call}:
                self.used(tool, event.get("parameters"))
                self._write = call if tool in _WRITERS else self._write
            case {"type": "tool_result", "tool_id": call}:
                self.shown(event.get("output"))
                if call == self._write:
                    self._written(event)
            case {"type": "result"}:
                self._result(event)

    def complaint(self, line: str) -> None:
        if _RETRY.match(line):
            self.retrying("the service answered 429; trying again")

    def trouble(self, finished: Finished) -> Trouble | None:
        """It exits with the HTTP status, of which a byte is left. Google answers 400 to a key that it does not know."""
        code = finished.exit_code
        if code in (_NO_LOGIN, 401 % 256) or (code == 400 % 256 and "API key" in self.failure):
            return Trouble("key", self.failure)
        if code in (status % 256 for status in (500, 502, 503, 504)):
            return Trouble("outage", self.failure)
        return Trouble("rate-limit", self.failure) if code == 429 % 256 else super().trouble(finished)

    def _written(self, event: ClientEvent) -> None:
        match event:
            case {"status": "success"}:
                self.wrote()
            case {"error": {"type": kind, "message": str(text)}} if kind in _REFUSALS:
                self.denied(text)

    def _result(self, event: ClientEvent) -> None:
        match event:
            case {"status": "error", "error": {"message": str(text)}}:
                self.failed(text)
        if counts := event.get("stats"):
            # Only the total has the tokens of its thinking.
            read = tokens(counts, "input_tokens")
            self.spent(read, max(tokens(counts, "output_tokens"), tokens(counts, "total_tokens") - read))


def _rights(role: Role, mode: str) -> str:
    ours = shlex.quote(str(Path(__file__).with_name(f"gemini-{role}.toml")))
    # Any --policy takes the place of the user's own, so those are named again.
    return f'--approval-mode {mode} --policy {ours} --policy "${{GEMINI_CLI_HOME:-$HOME}}/.gemini/policies"'


CLIENT = Client(
    program="gemini",
    title="Gemini CLI",
    install="npm install -g @google/gemini-cli",
    keys=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    flags="--skip-trust --output-format stream-json",
    rights={
        "implementer": _rights("implementer", "auto_edit"),
        "reviewer": _rights("reviewer", "default"),
        "planner": _rights("planner", "auto_edit"),
    },
    env={"implementer": _AS_OUTSIDE_ACTIONS, "reviewer": _SEALED, "planner": _SEALED},
    reader=GeminiReader,
)
