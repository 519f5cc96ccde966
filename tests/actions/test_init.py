import os
import subprocess

import pytest
from ruamel.yaml import YAML

from tests.actions.hub import tool

VERIFY = ".github/workflows/phasegate-verify.yml"


def test_it_never_replaces_a_file(project):
    project.write({VERIFY: "mine\n"})
    for outcome in ("written", "unchanged"):
        files = project.phasegate("init", "--github", "--json").json["files"]
        assert [file["outcome"] for file in files] == [outcome, "kept", outcome]
    assert project.read(VERIFY) == "mine\n"


def test_the_workflows_fit_the_project(project):
    project.git("remote", "add", "origin", "git@example.invalid:acme/shop.git")
    project.write({"phasegate.yaml": "agent: codex\ndefault_branch: trunk\n"})
    assert "acme/phasegate@main`, which is a guess" in project.phasegate("init", "--github").out
    assert '["trunk"]' in project.read(".github/workflows/phasegate-advance.yml")
    assert "CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}" in project.read(".github/workflows/phasegate-waves.yml")


def test_uses_must_name_an_action(project):
    project.phasegate("init", "--github", "--uses", "a/b@c\nrun: x", expect=2)
    assert not (project.root / ".github").exists()


def waves_for(project, agent):
    project.write({"phasegate.yaml": f"agent: {agent}\n"})
    project.phasegate("init", "--github")
    return project.read(".github/workflows/phasegate-waves.yml")


def test_copilot_gets_its_own_key(project):
    assert "secrets.COPILOT_GITHUB_TOKEN" in (waves := waves_for(project, "copilot"))
    assert "sysctl" not in waves


def test_codex_gets_the_namespaces_that_its_sandbox_needs(project):
    assert "kernel.apparmor_restrict_unprivileged_userns=0" in waves_for(project, "codex")
    subprocess.run([tool("actionlint")], check=True)


def test_enterprise_server_gets_the_artifact_actions_that_it_has(project, monkeypatch):
    project.git("remote", "add", "origin", "git@example.invalid:acme/shop.git")
    monkeypatch.setenv("GH_HOST", "example.invalid")
    waves = waves_for(project, "claude")
    assert all(text in waves for text in ("upload-artifact@v3", "download-artifact@v3", "GH_ENTERPRISE_TOKEN"))
    assert not any(text in waves for text in ("overwrite:", "pattern:"))


def test_a_pull_request_that_is_opened_in_the_browser_starts_advance(project):
    project.phasegate("init", "--github")
    events = YAML(typ="safe").load(project.read(".github/workflows/phasegate-advance.yml"))["on"]
    assert "opened" in events["pull_request"]["types"]


@pytest.mark.parametrize(("found", "watched", "is_repeated"), [("7", 1, True), ("7", 0, False), ("", 1, False)])
def test_a_review_that_passes_repeats_the_failed_run_for_the_push(project, found, watched, is_repeated):
    project.phasegate("init", "--github")
    [step] = YAML(typ="safe").load(project.read(VERIFY))["jobs"]["refresh"]["steps"]
    gh = f'case $2 in list) echo {found};; watch) exit {watched};; rerun) echo "$GH_HOST $3";; esac'
    project.hook("gh", gh, folder="bin")
    env = {"PATH": f"{project.root}/bin:{os.environ['PATH']}", "GITHUB_SERVER_URL": "https://example.invalid"}
    said = subprocess.check_output(["bash", "-ec", step["run"]], env=env, text=True)
    assert said == "example.invalid 7\n" * is_repeated
