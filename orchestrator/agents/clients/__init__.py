"""The coding agents that need no settings. One module knows each one's flags and events."""

import shutil

from orchestrator.agents.client import Client
from orchestrator.agents.clients import claude, codex, gemini, opencode, presets

CLIENTS = {
    client.program: client
    for client in (claude.CLIENT, codex.CLIENT, gemini.CLIENT, opencode.CLIENT, presets.AIDER, presets.COPILOT)
}
"""In the order in which one is picked."""


def installed() -> list[Client]:
    """Those on PATH. None of them is run."""
    return [client for client in CLIENTS.values() if shutil.which(client.program)]


def default_client() -> str:
    """The first one installed that is tested, or else nothing."""
    return next((client.program for client in installed() if client.reader), "")
