"""The environment of a command in a worktree."""

import os
import shutil
from pathlib import Path

from orchestrator.shell.private import private

SLOT_PREFIX = "slot-"
LAYER = ".phasegate-venv"
"""In a worktree, what stands in for the `outside_venv`."""
_NAME_A_VENV = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON", "PIP_PYTHON")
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


def outside_venv(checkout: Path | None) -> Path | None:
    """The virtual environment that is activated, or else the one that `python` is from, unless the checkout has it."""
    programs = filter(None, map(shutil.which, ("python", "python3")))
    for venv in [Path(os.environ.get("VIRTUAL_ENV", "")), *(Path(program).parent.parent for program in programs)]:
        if venv.is_absolute() and (venv / "pyvenv.cfg").is_file():
            return None if checkout and venv.is_relative_to(checkout) else venv
    return None


def worktree_variables(folder: Path) -> dict[str, str]:
    """Whatever points into the checkout, such as an activated `.venv`, points at the worktree's own instead.

    So does what points into a virtual environment outside it.
    """
    variables = {"PHASEGATE_SLOT": folder.name.removeprefix(SLOT_PREFIX)}
    moves = {}
    if checkout := private().checkout:
        variables["PHASEGATE_CHECKOUT"] = str(checkout)
        moves[checkout] = folder
    if outside := outside_venv(checkout):
        moves[outside] = folder / LAYER
    path = [_moved(entry, moves) for entry in os.get_exec_path()]
    variables |= {name: _moved(os.environ[name], moves) for name in _NAME_A_VENV if name in os.environ}
    active = Path(variables.get("VIRTUAL_ENV", ""))
    for venv in (active, folder / ".venv", folder / "venv"):
        if venv.is_relative_to(folder) and venv.name != LAYER and (venv / "pyvenv.cfg").is_file():
            return variables | {"VIRTUAL_ENV": str(venv), "PATH": os.pathsep.join([str(venv / "bin"), *path])}
    return variables | {"PATH": os.pathsep.join(path)}


def _moved(entry: str, moves: dict[Path, Path]) -> str:
    for old, new in moves.items():
        if Path(entry).is_relative_to(old) and (own := new / Path(entry).relative_to(old)).exists():
            return str(own)
    return entry
