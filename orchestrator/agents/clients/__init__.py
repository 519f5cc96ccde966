"""The coding agents that need no settings. One module knows each one's flags and events."""

import shutil

from orchestrator.agents.client import Client
from orchestrator.agents.clients import claude, codex, gemini, opencode

# These two have their flags from their manuals. No test runs them.
_AIDER = Client(
    program="aider",
    title="aider",
    install="pipx install aider-chat",
    keys=("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY", "DEEPSEEK_API_KEY"),
    flags="--message-file /dev/stdin --yes-always --no-auto-commits --no-dirty-commits --no-gitignore"
    " --no-check-update --no-analytics --no-pretty --chat-history-file /dev/null --input-history-file /dev/null"
    # --yes-always would also agree to fetch each URL in the brief, to install a browser, and to open one.
    " --no-detect-urls --disable-playwright --no-show-model-warnings --no-show-release-notes",
    rights={"implementer": "", "reviewer": "--chat-mode ask --dry-run", "planner": ""},
    litter=".aider.tags.cache.v*",
)

_COPILOT = Client(
    program="copilot",
    title="Copilot CLI",
    install="npm install -g @github/copilot",
    keys=("COPILOT_GITHUB_TOKEN",),
    flags="-s --no-ask-user",
    rights={
        "implementer": "--allow-tool='write, shell' --deny-tool='shell(git push)'",
        "reviewer": "--deny-tool='write, shell'",
        "planner": "--allow-tool=write --deny-tool=shell",
    },
)

_ALL = (claude.CLIENT, codex.CLIENT, gemini.CLIENT, opencode.CLIENT, _AIDER, _COPILOT)
CLIENTS = {client.program: client for client in _ALL}
"""In the order in which one is picked."""


def installed() -> list[Client]:
    """Those on PATH. None of them is run."""
    return [client for client in CLIENTS.values() if shutil.which(client.program)]


def default_client() -> str:
    """The first one installed that is tested, or else nothing."""
    return next((client.program for client in installed() if client.reader), "")
