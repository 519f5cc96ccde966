"""`init` and `init --agent`: settings from what the repository has, and an agent's skill and MCP entry."""

import json
import tomllib
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from orchestrator.agents.clients import default_client
from orchestrator.items.project import Project
from orchestrator.items.rules import detect_check_at
from orchestrator.settings import FILE
from orchestrator.text import decode, read_file

_ENTRY = {"command": "phasegate", "args": ["mcp"]}
_TOML_ENTRY = '[mcp_servers.phasegate]\ncommand = "phasegate"\nargs = ["mcp"]\n'


class Home(NamedTuple):
    """Where a client looks, in a repository."""

    skills: str
    settings: str
    servers: str
    entry: dict[str, object]


HOMES = {
    "claude": Home(".claude/skills", ".mcp.json", "mcpServers", dict(_ENTRY)),
    "codex": Home(".agents/skills", ".codex/config.toml", "mcp_servers", dict(_ENTRY)),
    "gemini": Home(".gemini/skills", ".gemini/settings.json", "mcpServers", dict(_ENTRY)),
    "opencode": Home(".opencode/skills", "opencode.json", "mcp", {"type": "local", "command": ["phasegate", "mcp"]}),
}


class InitFile(Struct):
    path: str
    outcome: Literal["written", "extended", "kept"]
    todo: str = ""
    """What is left for the user to do in a file that was kept."""


def write_settings(project: Project, agent: str | None, *, switch: bool = True) -> InitFile:
    check, agent = detect_check_at(project.repo, project.head()), agent or default_client()
    return _create(project, FILE, project.templates.prompt(FILE, check=check, agent=agent, switch=switch))


def teach(project: Project, agent: str) -> list[InitFile]:
    home = HOMES[agent]
    skill = _create(
        project, f"{home.skills}/phasegate/SKILL.md", project.templates.prompt("SKILL.md", work=project.work)
    )
    return [skill, _add_server(project, home)]


def _create(project: Project, path: str, text: str) -> InitFile:
    file = project.root / path
    if file.exists() or file.is_symlink():
        return InitFile(path, "kept")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    return InitFile(path, "written")


def _add_server(project: Project, home: Home) -> InitFile:
    file = project.root / home.settings
    if not file.is_file():
        return _create(project, home.settings, _with_server(file, "", home) or "")
    try:
        text = _with_server(file, decode(read_file(file, "configuration", home.settings), home.settings), home)
    except (ValueError, AttributeError, TypeError):
        todo = f"phasegate cannot edit it safely. Add this yourself:\n{_with_server(file, '', home)}"
        return InitFile(home.settings, "kept", todo)
    if text:
        file.write_bytes(text.encode())
    return InitFile(home.settings, "extended" if text else "kept")


def _with_server(file: Path, text: str, home: Home) -> str | None:
    """None if it has an entry of our name already."""
    is_toml = file.suffix == ".toml"
    values = tomllib.loads(text) if is_toml else json.loads(text.strip() or "{}")
    if "phasegate" in values.setdefault(home.servers, {}):
        return None
    if is_toml:
        extended = f"{text.rstrip()}\n\n{_TOML_ENTRY}".lstrip()
        tomllib.loads(extended)
        return extended
    values[home.servers]["phasegate"] = home.entry
    return json.dumps(values, indent=2, ensure_ascii=False) + "\n"
