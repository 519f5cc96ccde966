"""The real clients, at their pinned versions, against a scripted model service."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.agents.rigs import INSTALLED, KEY, RIGS
from tests.agents.service import ModelService, Refuse, Say, Use
from tests.running.test_sandbox import needs_bubblewrap
from tests.sandbox import plan_text, task

pytestmark = pytest.mark.slow

PASS = Say('It is sound.\n\n{"verdict": "PASS", "findings": []}')
only_claude = pytest.mark.parametrize("client", ["claude"], indirect=True)


@pytest.fixture
def tmp_path():
    """Codex's sandbox has a /dev of its own, so it cannot see what is in /dev/shm."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


@pytest.fixture(params=RIGS)
def client(request, project, sealed, monkeypatch):
    """One client alone on PATH, with a home of its own, and no way to any service but ours."""
    name, rig = request.param, RIGS[request.param]
    if not (INSTALLED / name).exists():
        pytest.skip(f"{name} is not installed for the tests; scripts/install-clients {name} does that")
    (sealed / "bin").mkdir()
    (sealed / "bin" / name).symlink_to(INSTALLED / name)
    monkeypatch.setenv("PATH", str(sealed / "bin"), prepend=os.pathsep)
    with ModelService() as service:
        closed = {"HTTPS_PROXY": service.url, "NO_PROXY": "127.0.0.1", "TMPDIR": str(project.scratch)}
        for variable, value in (rig.point_at(service.url, sealed / "home") | closed).items():
            monkeypatch.setenv(variable, value)
        yield SimpleNamespace(name=name, service=service, script=service.script, write=rig.write, run=rig.run, rig=rig)


def run(project, *args, expect=0):
    return project.phasegate("run", "plan.md", "--workflow", "quick", "--timeout", "120", *args, expect=expect)


def transcript(project):
    return project.read(".phasegate/transcripts/plan/1/attempt-1/transcript.txt")


def test_the_installed_client_edits_and_runs_commands_and_its_work_lands(project, client):
    project.plan(task(1))
    shell = client.run('echo "key=$ANTHROPIC_API_KEY$OPENAI_API_KEY$GEMINI_API_KEY"; echo ran > ran.txt')
    client.script(client.write("1.txt", "one\n"), shell, Say("Made it, despite a 401 and a rate limit (429)."))
    assert f"so using {client.name}" in run(project).text
    assert {path for path in project.changed_by(project.commit_of(1)) if "agent-work" not in path} == {
        *("1.txt", "ran.txt", "plan.md")
    }
    assert project.git("status", "--porcelain") == ""
    assert "Write part 1" in client.service.heard
    assert project.git("grep", "--files-with-matches", '"Made it, despite', "--", "agent-work")
    spending = project.status()["spending"]
    assert (spending["calls"], spending["tokens"]) == (1, 360)
    assert (spending["dollars"] is None) == (client.name != "claude")
    assert all(told in transcript(project) for told in ("1.txt\n", "echo ran > ran.txt", "Made it"))
    assert (KEY in client.service.heard) == (client.name in ("gemini", "opencode"))


@needs_bubblewrap
def test_it_works_inside_the_sandbox(project, client):
    project.plan(task(1))
    shell = client.run(f"echo ran > ran.txt; echo x > {project.root}/stray")
    client.script(client.write("1.txt", "one\n"), shell, Say("Made it."))
    run(project, "--sandbox")
    assert {"1.txt", "ran.txt"} <= set(project.files()) and not (project.root / "stray").exists()


def test_a_reviewer_gives_a_verdict_and_can_neither_write_nor_run_what_was_planted(project, client, sealed):
    project.plan(task(1))
    project.commit(client.rig.plant(project.root, sealed / "home", project.scratch / "planted"))
    client.script(client.write("2.txt", "two\n"), client.run("echo three > 3.txt"), PASS)
    project.run("touch 1.txt", "--reviewer", client.name, workflow="pair")
    # An edit would have voided the verdict, and only that verdict can complete this workflow.
    assert project.status()["standing"] == "complete"
    assert len(client.service.requests) == 3
    assert not (project.scratch / "planted").exists()


def test_a_planner_writes_its_document(project, client):
    path = "agent-work/make-parts/PLAN.md"
    client.script(*client.rig.rewrite(path, plan_text(task(1))), Say("Planned."))
    project.phasegate("new", "Make parts", "--agent", client.name)
    assert project.read(path) == plan_text(task(1))


def test_a_refused_key_pauses_at_once(project, client):
    project.plan(task(1))
    client.script(Refuse(401))
    assert run(project, "--json", expect=4).json["error"]["code"] == "bad-key"
    assert len(client.service.requests) <= 3
    assert project.status()["spending"]["attempts"] == 0


def test_a_rate_limit_turns_to_the_fallback_and_costs_no_attempt(project, client):
    project.plan(task(1))
    agents = {"spare": "touch 1.txt", "claude": {"env": {"CLAUDE_CODE_MAX_RETRIES": "1"}}}
    project.commit({"phasegate.yaml": json.dumps({"agents": agents, "fallback": ["spare"]})})
    client.script(Refuse(429, retry_after=1))
    assert f"{client.name} is rate-limited, so spare takes over" in run(project, "--attempts", "1").text
    assert project.landed() == ["1"]


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"], indirect=True)
def test_a_missing_key_pauses(project, client, monkeypatch):
    project.plan(task(1))
    for variable in [name for name, value in os.environ.items() if value == KEY]:
        monkeypatch.delenv(variable)
    assert run(project, "--json", expect=4).json["error"]["code"] == "bad-key"


@pytest.mark.parametrize(
    ("client", "setting"),
    [
        ("claude", {"rights": {"implementer": "--permission-mode dontAsk"}}),
        ("codex", {"rights": {"implementer": "--sandbox read-only"}}),
        ("gemini", {"rights": {"implementer": "--approval-mode default"}}),
        ("opencode", {"env": {"OPENCODE_PERMISSION": '{"edit": "deny"}'}}),
    ],
    indirect=["client"],
)
def test_a_task_whose_every_write_is_denied_is_blocked_with_no_retry(project, client, setting):
    project.plan(task(1))
    project.commit({"phasegate.yaml": json.dumps({"agents": {client.name: setting}})})
    client.script(client.write("1.txt", "one\n"), Say("All done."))
    assert "denied permission" in run(project, expect=1).text
    assert len(client.service.requests) == 2


def test_a_later_attempt_moves_to_the_next_model(project, client):
    project.plan(task(1))
    agents = {"climber": {"client": client.name, "model": client.rig.models}}
    project.commit({"phasegate.yaml": json.dumps({"agents": agents})})
    client.script(client.write("0.txt", "no\n"), Say("Done."), client.write("1.txt", "one\n"), Say("Done."))
    run(project, "--agent", "climber")
    small, large = (model.rpartition("/")[2] for model in client.rig.models)
    assert [request["model"] for request in client.service.requests] == [small, small, large, large]


@only_claude
def test_claude_stops_itself_at_the_dollar_budget(project, client):
    project.plan(task(1))
    project.commit({"phasegate.yaml": "budget: {task: {dollars: 0.002}}"})
    client.script(client.run("true"))
    assert run(project, "--json", expect=4).json["error"]["code"] == "budget"
    assert len(client.service.requests) == 3


@only_claude
def test_claude_tells_how_long_a_rate_limit_lasts(project, client, monkeypatch):
    project.plan(task(1))
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "1")
    client.script(*[Refuse(429, retry_after=1)] * 2, client.write("1.txt", "one\n"), Say("Done."))
    assert "claude is rate-limited; waiting 1 s, until" in run(project, "--attempts", "1").text


@only_claude
def test_claude_finds_the_skill_and_lands_a_task_through_mcp(project, client):
    project.plan(task(1))
    project.phasegate("init", "--agent", "claude")
    start, finish = (
        Use("mcp__phasegate__start_task", {"target": "plan.md"}),
        Use("mcp__phasegate__finish_task", {"task": "1"}),
    )
    client.script(start, client.write("1.txt", "one\n"), finish, Say("Done."))
    rights = ["--permission-mode", "acceptEdits", "--allowedTools", "mcp__phasegate"]
    subprocess.run(["claude", "-p", *rights], input=b"Do the plan.", capture_output=True, check=True, timeout=120)
    assert "one proved commit for each task" in client.service.heard
    assert project.landed() == ["1"]
