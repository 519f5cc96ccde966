"""`init` writes what is missing, and replaces nothing."""

import json
import tomllib

import pytest

from orchestrator.settings import Settings, read_settings


def settings(project):
    return read_settings(project.read("phasegate.yaml").encode())


def test_it_writes_the_settings_from_what_it_finds_and_nothing_else(project):
    project.commit({"package.json": '{"scripts": {"test": "node --test"}}'})
    config = project.read(".git/config")
    project.phasegate("init")
    assert settings(project) == Settings(checks=("npm test",))
    assert (project.git("status", "--porcelain", "--ignored"), project.read(".git/config")) == (
        "?? phasegate.yaml",
        config,
    )


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
def test_a_second_init_changes_nothing(project, agent):
    assert len(project.phasegate("init", "--agent", agent, "--json").json["files"]) == 3
    assert settings(project) == Settings(agent=agent)
    project.write({"phasegate.yaml": "# Mine.\n"})
    before = project.snapshot()
    assert project.phasegate("init", "--agent", agent).out.count("kept your") == 3
    assert project.snapshot() == before


def test_the_users_own_servers_stay(project):
    project.write({".mcp.json": '\ufeff{"mcpServers": {"mine": {}}}', ".codex/config.toml": "# Mine.\nmodel = 'x'"})
    for agent in ("claude", "codex"):
        project.phasegate("init", "--agent", agent)
    assert list(json.loads(project.read(".mcp.json"))["mcpServers"]) == ["mine", "phasegate"]
    assert project.read(".codex/config.toml").startswith("# Mine.\nmodel = 'x'\n")
    assert tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"]["phasegate"]["args"] == ["mcp"]


@pytest.mark.parametrize("text", ["// Mine.\n{}", "[]"])
def test_settings_that_cannot_be_edited_are_left_with_the_entry_to_add(project, text):
    project.write({"opencode.json": text})
    assert '"type": "local"' in project.phasegate("init", "--agent", "opencode").out
    assert project.read("opencode.json") == text
