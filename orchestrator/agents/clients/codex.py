"""OpenAI's Codex CLI."""

import re

from orchestrator.agents.client import Client, ClientEvent, Reader, tokens

_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")
# Its errors have no code. These are its own wordings, which come before any words of the service.
_BAD_KEY = re.compile("unexpected status 401|Missing environment variable|Quota exceeded|Your access token could not")
_LIMITED = re.compile("exceeded retry limit, last status: 429|rate limit exceeded|You.ve hit your usage limit")
_RETRY = re.compile(r"Reconnecting\W+\d+/\d+ \((.*)\)", re.DOTALL)
_REJECTED = re.compile(r"\S+ ERROR codex_core\S+ error=patch rejected: (.*)")
# It trusts a worktree if it trusts the checkout, and would then start what an implementer left in `.codex/`.
_SEALED = r'-c "projects={\"$(pwd -P)\"={trust_level=\"untrusted\"}}"'


class CodexReader(Reader):
    def event(self, event: ClientEvent) -> None:
        match event:
            case {"type": "item.started", "item": dict(item)}:
                self._started(item)
            case {"type": "item.completed", "item": dict(item)}:
                self._completed(item)
            case {"type": "turn.completed", "usage": counts}:
                self.served()
                # Cached and reasoning tokens are parts of these two.
                self.spent(tokens(counts, "input_tokens"), tokens(counts, "output_tokens"))
            case {"type": "turn.failed", "error": {"message": str(text)}}:
                self.failed(text, 401 if _BAD_KEY.match(text) else 429 if _LIMITED.match(text) else None)
            case {"type": "error", "message": str(text)} if retry := _RETRY.fullmatch(text):
                self._retry(retry[1])

    def complaint(self, line: str) -> None:
        # A patch that it refuses outright makes no event.
        if rejected := _REJECTED.match(line):
            self.denied(f"a patch was rejected: {rejected[1]}")

    def _retry(self, cause: str) -> None:
        if _BAD_KEY.match(cause):
            self.failed(cause, 401)
        elif _LIMITED.match(cause):
            self.retrying("the service answered 429; trying again")

    def _started(self, item: ClientEvent) -> None:
        match item:
            case {"type": "command_execution"}:
                self.used("run", item)
            case {"type": "file_change", "changes": list(changes)}:
                for change in changes:
                    self.used("edit", change)
            case {"type": "mcp_tool_call", "tool": str(tool)} | {"type": "web_search" as tool}:
                self.used(tool, item)

    def _completed(self, item: ClientEvent) -> None:
        match item:
            case {"type": "agent_message", "text": str(text)}:
                self.said(text)
            case {"type": "command_execution", "aggregated_output": output}:
                self.shown(output)
            case {"type": "file_change", "status": "completed"}:
                self.wrote()
            case {"type": "file_change", "status": "failed"}:
                self.denied("it could not write in its sandbox")


CLIENT = Client(
    program="codex",
    title="Codex",
    install="npm install -g @openai/codex",
    keys=_KEYS,
    # Setting each key to nothing adds to the user's own policy, where a list to exclude would replace it.
    flags="exec --json --ephemeral -c approval_policy=never "
    + " ".join(f"-c shell_environment_policy.set.{key}=" for key in _KEYS),
    rights={
        "implementer": "--sandbox workspace-write",
        "reviewer": f"--sandbox read-only --ignore-rules {_SEALED}",
        "planner": f"--sandbox workspace-write --ignore-rules {_SEALED}",
    },
    # Its own sandbox cannot start inside another.
    confined=lambda rights: re.sub(r"--sandbox \S+", "--sandbox danger-full-access", rights),
    reader=CodexReader,
)
