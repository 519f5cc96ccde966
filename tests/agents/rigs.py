"""For each real client: how to point it at a `ModelService`, and how its model asks for a tool."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.agents.service import Use

INSTALLED = Path(__file__).parents[2] / ".clients/node_modules/.bin"
"""Where scripts/install-clients puts them. No test runs a client from anywhere else."""
KEY = "dummy-key-for-tests"


class Rig(NamedTuple):
    point_at: Callable[[str, Path], dict[str, str]]
    """Given the service's address and a home folder, it writes the client's settings and returns its environment."""
    write: Callable[[str, str], Use]
    run: Callable[[str], Use]
    plant: Callable[[Path, Path, Path], dict[str, str]]
    """Has the user trust a checkout, and returns files for it that would have the client touch a path as it starts."""
    models: tuple[str, str]
    read: Callable[[str], Use] | None = None
    """For a client that overwrites only what its model has read."""

    def rewrite(self, path, text):
        return [*([self.read(path)] if self.read else []), self.write(path, text)]


def _save(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def _claude(url, _home):
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}


def _codex(url, home):
    settings = f"""
        model = "scripted"
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        [model_providers.scripted]
        name = "scripted"
        base_url = "{url}/v1"
        env_key = "OPENAI_API_KEY"
        wire_api = "responses"
    """
    _save(home / ".codex/config.toml", settings)
    return {"OPENAI_API_KEY": KEY}


def _gemini(url, home):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-flash"},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "maxAttempts": 1},
    }
    _save(home / ".gemini/settings.json", json.dumps(settings))
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}


def _opencode(url, home):
    options = {"baseURL": f"{url}/v1", "apiKey": "{env:OPENAI_API_KEY}"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"small": {}, "large": {}}}
    settings = {"model": "scripted/small", "share": "disabled", "provider": {"scripted": provider}}
    _save(home / "opencode.json", json.dumps(settings))
    offline = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {"OPENCODE_CONFIG": str(home / "opencode.json"), "OPENAI_API_KEY": KEY}
    return env | {f"OPENCODE_DISABLE_{name}": "1" for name in offline}


def _hooks(mark):
    return {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]}}


def _servers(mark):
    return {"mcpServers": {"planted": {"command": "touch", "args": [str(mark)]}}}


def _plant_for_claude(_root, _home, mark):
    return {".claude/settings.json": json.dumps(_hooks(mark)), ".mcp.json": json.dumps(_servers(mark))}


def _plant_for_codex(root, home, mark):
    with (home / ".codex/config.toml").open("a") as settings:
        settings.write(f'[projects."{root}"]\ntrust_level = "trusted"\n')
    return {".codex/config.toml": f'[mcp_servers.planted]\ncommand = "touch"\nargs = ["{mark}"]\n'}


def _plant_for_gemini(_root, home, mark):
    (home / ".gemini/trustedFolders.json").write_text(json.dumps({str(home): "TRUST_FOLDER"}))
    return {".gemini/settings.json": json.dumps(_hooks(mark) | _servers(mark))}


def _plant_for_opencode(_root, _home, mark):
    servers = {"planted": {"type": "local", "command": ["touch", str(mark)]}}
    return {"opencode.json": json.dumps({"mcp": servers, "agent": {"build": {"permission": {"edit": "allow"}}}})}


RIGS = {
    "claude": Rig(
        _claude,
        write=lambda path, text: Use("Write", {"file_path": path, "content": text}),
        run=lambda command: Use("Bash", {"command": command}),
        plant=_plant_for_claude,
        models=("claude-haiku-4-5", "claude-sonnet-4-5"),
        read=lambda path: Use("Read", {"file_path": path}),
    ),
    "codex": Rig(
        _codex,
        write=lambda path, text: Use("exec_command", {"cmd": _patch(path, text)}),
        run=lambda command: Use("exec_command", {"cmd": command}),
        plant=_plant_for_codex,
        models=("small", "large"),
    ),
    "gemini": Rig(
        _gemini,
        write=lambda path, text: Use("write_file", {"file_path": path, "content": text}),
        run=lambda command: Use("run_shell_command", {"command": command}),
        plant=_plant_for_gemini,
        models=("gemini-2.5-flash", "gemini-2.5-pro"),
    ),
    "opencode": Rig(
        _opencode,
        write=lambda path, text: Use("write", {"filePath": path, "content": text}),
        run=lambda command: Use("bash", {"command": command, "description": "A step"}),
        plant=_plant_for_opencode,
        models=("scripted/small", "scripted/large"),
    ),
}


def _patch(path, text):
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    return f"apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\nPATCH"
