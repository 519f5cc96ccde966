"""Which agent a run uses, and with what command. A script stands in for each client's program."""

import json
import os
import shutil
import subprocess

import pytest

from orchestrator.agents.clients import CLIENTS, installed
from orchestrator.errors import InputError
from orchestrator.settings import CLIENT_NAMES, read_settings
from tests.agents.path import path_without_clients
from tests.sandbox import WORKS, task


@pytest.fixture
def install(project, sealed, monkeypatch):
    monkeypatch.setenv("PATH", str(sealed / "bin"), prepend=os.pathsep)
    project.plan(task(1))
    return lambda name, script=WORKS: project.hook(name, project.agent(script), folder="../bin")


def run(project, *args, expect=0):
    return project.phasegate("run", "plan.md", "--workflow", "quick", *args, expect=expect)


def test_no_test_can_find_a_client_of_the_machine(project, sealed, install):
    assert (tuple(CLIENTS), installed()) == (CLIENT_NAMES, [])
    install("claude")
    install("tool", "echo hello")
    path = path_without_clients([sealed / "bin"], project.scratch)
    assert not shutil.which("claude", path=path)
    assert subprocess.check_output(["tool"], env={"PATH": f"{path}:{os.environ['PATH']}"}, input=b"") == b"hello\n"


def test_the_first_installed_client_is_used_and_named(project, install):
    for name in ("aider", "gemini", "codex"):
        install(name, f"{WORKS}; touch by-{name}")
    assert "Agent: codex exec --json" in run(project, "--dry-run").out
    assert "so using codex" in run(project).out
    assert "by-codex" in project.files()


def test_a_preset_must_be_named_and_says_that_it_is_untested(project, install):
    install("aider", f"{WORKS}; mkdir .aider.tags.cache.v4; touch .aider.tags.cache.v4/cache.db")
    assert "none was given or is installed" in run(project, expect=4).err
    assert "the preset for aider is untested" in run(project, "--agent", "aider").out
    assert not any(".aider" in path for path in project.files())


def test_commands_that_call_no_agent_neither_use_nor_need_one(project, install):
    install("claude")
    run(project, "--no-agent", expect=3)
    project.commit({"phasegate.yaml": "agent: codex\nfallback: [gemini]\n"})
    project.phasegate("start", "1")
    project.write({"1.txt": "by hand\n"})
    project.phasegate("done", "1")
    assert (project.landed(), project.calls()) == (["1"], [])


@pytest.mark.parametrize(
    "args", [("run", "plan.md", "--agent"), ("run", "plan.md", "--reviewer"), ("new", "a b", "--agent")]
)
def test_a_named_client_that_is_missing_pauses_before_anything_starts(project, install, args):
    install("claude")
    before = project.snapshot()
    error = project.phasegate(*args, "codex", "--json", expect=4).json["error"]
    assert (error["code"], error["hint"]) == ("no-agent", "npm install -g @openai/codex")
    assert project.snapshot() == before


def test_settings_change_the_program_model_flags_and_environment(project, install, monkeypatch):
    install("wrapper", 'echo "$WHO $*" >> seen; [ "$PHASEGATE_ATTEMPT" != 3 ] || touch 1.txt')
    monkeypatch.setenv("MINE", "me")
    mine = {"client": "codex", "command": "wrapper x", "model": ["a", "b c"], "flags": "--oss", "env": {"WHO": "$MINE"}}
    project.commit({"phasegate.yaml": json.dumps({"agents": {"mine": mine}, "agent": "mine"})})
    run(project)
    seen = project.read("seen").splitlines()
    assert all(line.startswith("me x exec --json") for line in seen)
    assert [line.partition("--model ")[2] for line in seen] == ["a --oss", "b c --oss", "b c --oss"]


def test_a_plain_command_gets_its_model_and_may_take_a_clients_name(project, install):
    agents = {"claude": "touch 1.txt", "mine": {"command": 'echo "$PHASEGATE_MODEL" > 1.txt', "model": "big"}}
    project.commit({"phasegate.yaml": json.dumps({"agents": agents})})
    assert run(project, "--agent", "claude", "--dry-run", "--json").json["agent"] == "touch 1.txt"
    run(project, "--agent", "mine")
    assert project.read("1.txt") == "big\n"


def test_a_report_is_scrubbed_and_survives_noise(project, install, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "a-secret-value")
    result = r'{"type":"result","is_error":false,"result":"Saw %s in %s/1.txt \\ud83d"}\n'
    install("claude", rf"""{WORKS}; printf '\377\n'; printf '{result}' a-secret-value "$PWD" """)
    run(project)
    assert project.git("grep", "--fixed-strings", "Saw [SOME_TOKEN] in 1.txt", "--", "agent-work")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("client: cluade", ":3: there is no client 'cluade'"),
        ("model: big", ":2: the agent 'mine' has no command"),
        ("{command: x, rights: {reviewer: -r}}", ":3: the agent 'mine' has rights, but no client"),
        ('{client: codex, flags: "-c \'x"}', ":2: the agent 'mine' has a quote that is not closed"),
        ("{client: codex, env: {A=b: c}}", ":3: 'A=b' cannot name a variable"),
    ],
)
def test_a_bad_agent_is_refused_with_its_line(text, said):
    with pytest.raises(InputError) as error:
        read_settings(f"agents:\n  mine:\n    {text}".encode())
    assert f"phasegate.yaml{said}" in error.value.message
