"""Claude Code."""

import time
from pathlib import Path

from orchestrator.agents.client import Client, ClientEvent, Reader, tokens
from orchestrator.journal.evidence import Usage
from orchestrator.text import duration

_WRITERS = ("Write", "Edit", "NotebookEdit")
_STATUS_OF = {"authentication_failed": 401, "billing_error": 402, "rate_limit": 429, "server_error": 500}
# Without these it would run the hooks and MCP servers that an implementer left in the worktree.
_SEALED = "--setting-sources user --strict-mcp-config"


class ClaudeReader(Reader):
    _message: object = None
    _write: object = None
    _resets_in: float | None = None
    _has_fixed_key = True

    def event(self, event: ClientEvent) -> None:
        match event:
            case {"type": "assistant", "error": str(kind), "message": {"content": [{"text": str(text)}, *_]}}:
                self.failed(text, _STATUS_OF.get(kind) or event.get("api_error_status"), self._resets_in)
            case {"type": "assistant", "message": {"content": list(blocks)} as message}:
                self._count(message)
                for block in blocks:
                    self._block(block)
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    self._tool_result(block)
            case {"type": "system", "subtype": "init", "apiKeySource": source}:
                self._has_fixed_key = source == "ANTHROPIC_API_KEY"
            case {"type": "system", "subtype": "api_retry"}:
                self._retry(event)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": status, "resetsAt": int(at) | float(at)}}:
                self._resets_in = at - time.time() if status == "rejected" and at > time.time() else None
            case {"type": "result"}:
                self._result(event)
                self._totals(event)
                self._denials(event.get("permission_denials"))

    def _block(self, block: object) -> None:
        match block:
            case {"type": "text", "text": str(text)}:
                self.said(text)
            case {"type": "tool_use", "name": str(tool), "id": call, "input": arguments}:
                self.used(tool, arguments)
                self._write = call if tool in _WRITERS else self._write

    def _tool_result(self, block: object) -> None:
        match block:
            case {"type": "tool_result", "tool_use_id": call, "content": output, **rest}:
                self.shown(output)
                if call == self._write and not rest.get("is_error"):
                    self.wrote()

    def _count(self, message: ClientEvent) -> None:
        """For a call that is ended before its result. Each block of a message repeats the message's usage."""
        if message.get("id") != self._message and (counts := message.get("usage")):
            self._message = message.get("id")
            read = tokens(counts, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
            self.spent(read, tokens(counts, "output_tokens"))

    def _retry(self, event: ClientEvent) -> None:
        match event:
            # A login or a key helper gets one retry, in which its token can be renewed.
            case {"error_status": 401, "attempt": number} if self._has_fixed_key or number != 1:
                self.failed("the service answered 401", 401)
            case {
                "error_status": 429 | 500 | 502 | 503 | 504 | 529 as status,
                "retry_delay_ms": int(delay) | float(delay),
            }:
                self.retrying(f"the service answered {status}; trying again in {duration(delay / 1000)}", delay / 1000)

    def _result(self, event: ClientEvent) -> None:
        match event:
            case {"is_error": False, "result": str(text)}:
                self.words = text
            case {"is_error": True, "errors": [_, *_] as errors}:
                self.failed("; ".join(map(str, errors)))
            case {"is_error": True, "result": str(text)} if text != self.failure:
                self.failed(text, event.get("api_error_status"), self._resets_in)

    def _totals(self, event: ClientEvent) -> None:
        match event:
            # Unlike `usage`, this has every model that it called.
            case {"modelUsage": dict(models), "total_cost_usd": int(dollars) | float(dollars)}:
                inputs = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
                read = sum(tokens(counts, *inputs) for counts in models.values())
                written = sum(tokens(counts, "outputTokens") for counts in models.values())
                self.usage = Usage(read, written, dollars or None)

    def _denials(self, denials: object) -> None:
        for denial in denials if isinstance(denials, list) else ():
            if isinstance(denial, dict) and (tool := denial.get("tool_name")) in _WRITERS:
                self.denied(f"its {tool} tool was refused; see the `permissions` in its settings")


CLIENT = Client(
    program="claude",
    title="Claude Code",
    install="npm install -g @anthropic-ai/claude-code",
    keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
    flags="-p --output-format stream-json --verbose --no-session-persistence",
    rights={
        "implementer": "--permission-mode acceptEdits --allowedTools Bash"
        " --disallowedTools 'Bash(git commit *)' 'Bash(git push *)'",
        "reviewer": f"--permission-mode dontAsk --tools Read,Grep,Glob {_SEALED}",
        "planner": f"--permission-mode acceptEdits --tools Read,Grep,Glob,Edit,Write {_SEALED}",
    },
    env={"implementer": {"CLAUDE_ENV_FILE": str(Path(__file__).with_name("claude-shell.sh"))}},
    budget_flag="--max-budget-usd",
    reader=ClaudeReader,
)
