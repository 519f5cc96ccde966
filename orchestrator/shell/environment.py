"""The environment of a command in a worktree."""

import os
from pathlib import Path

from orchestrator.shell.private import private

SLOT_PREFIX = "slot-"
AGENT_KEYS = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "COPILOT_GITHUB_TOKEN",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "OPENAI_API_KEY",
    "OPENCODE_API_KEY",
    "OPENROUTER_API_KEY",
)


def agent_keys() -> list[str]:
    """The variables that only agents get. Checks, set-up and hooks run code that an agent wrote."""
    return [name for name in (*AGENT_KEYS, *private().agent_keys()) if name in os.environ]


def worktree_variables(folder: Path) -> dict[str, str]:
    """Whatever points into the checkout, such as an activated `.venv`, points at the worktree's own instead."""
    path = [_moved(entry, folder) for entry in os.get_exec_path()]
    variables = {"PHASEGATE_SLOT": folder.name.removeprefix(SLOT_PREFIX)}
    if checkout := private().checkout:
        variables["PHASEGATE_CHECKOUT"] = str(checkout)
    active = Path(_moved(os.environ.get("VIRTUAL_ENV", ""), folder))
    for venv in (active, folder / ".venv", folder / "venv"):
        if venv.is_relative_to(folder) and (venv / "pyvenv.cfg").is_file():
            return variables | {"VIRTUAL_ENV": str(venv), "PATH": os.pathsep.join([str(venv / "bin"), *path])}
    return variables | {"PATH": os.pathsep.join(path)}


def _moved(entry: str, folder: Path) -> str:
    checkout = private().checkout
    if checkout and entry.startswith(f"{checkout}/") and (own := folder / Path(entry).relative_to(checkout)).exists():
        return str(own)
    return entry
