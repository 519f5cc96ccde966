"""OpenCode."""

import json
import re

from orchestrator.agents.client import Client, ClientEvent, Reader, tokens

_WRITERS = ("write", "edit", "apply_patch")
_DENIAL = re.compile(r"Model tried to call unavailable tool|The user (rejected permission|has specified a rule)")
_DENIED = "an edit was refused; see the `permission` in its settings"
_RETRY = re.compile(r'timestamp=\S+ level=ERROR \S+ message="stream error"')


class OpenCodeReader(Reader):
    def event(self, event: ClientEvent) -> None:
        match event:
            case {"type": "step_start"}:
                self.served()
            case {"type": "text", "part": {"text": str(text)}}:
                self.said(text)
            case {"type": "tool_use", "part": {"tool": str(tool), "state": dict(state)}}:
                self._tool(tool, state)
            case {"type": "step_finish", "part": {"tokens": dict(counts), "cost": int(dollars) | float(dollars)}}:
                read = tokens(counts, "input") + tokens(counts.get("cache"), "read", "write")
                self.spent(read, tokens(counts, "output", "reasoning"), dollars)
            case {"type": "error", "error": {"name": str(name), "data": dict(data)}}:
                status = 401 if name == "ProviderAuthError" else data.get("statusCode")
                self.failed(str(data.get("message", name)), status, _retry_after(data))

    def complaint(self, line: str) -> None:
        # It sleeps for as long as the service asks, and only its log shows that.
        if _RETRY.match(line) and not self.failure:
            self.retrying("the service refused a request")

    def _tool(self, tool: str, state: ClientEvent) -> None:
        self.used(tool, state.get("input"))
        self.shown(state.get("output") or state.get("error"))
        match state:
            case {"status": "completed"} if tool in _WRITERS:
                self.wrote()
            case {"error": str(text)} if tool in _WRITERS and _DENIAL.match(text):
                self.denied(_DENIED)
            # A tool that is denied outright is not offered, and a call on it is turned into this one.
            case {"input": {"tool": meant, "error": str(text)}} if tool == "invalid" and meant in _WRITERS:
                if _DENIAL.match(text):
                    self.denied(_DENIED)


def _retry_after(error: ClientEvent) -> float | None:
    match error:
        case {"responseHeaders": {"retry-after": str(seconds)}} if seconds.isdecimal():
            return float(seconds)
    return None


def _without(*tools: str) -> dict[str, str]:
    """The worktree's own settings are ignored, since they could give the tools back or start an MCP server."""
    denied = json.dumps(dict.fromkeys((*tools, "task", "webfetch"), "deny"), separators=(",", ":"))
    return {"OPENCODE_PERMISSION": denied, "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}


CLIENT = Client(
    program="opencode",
    title="OpenCode",
    install="npm install -g opencode-ai",
    keys=("OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"),
    # With no title, it would spend a request on making one up.
    flags='run --format json --print-logs --log-level ERROR --title phasegate --dir "$PWD"',
    rights={"implementer": "--pure", "reviewer": "--pure", "planner": "--pure"},
    env={"reviewer": _without("edit", "bash"), "planner": _without("bash")},
    reader=OpenCodeReader,
)
