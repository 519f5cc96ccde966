"""`doctor` finds what would stop a run, and clears only what no task needs."""

import os
import shutil

import pytest

from tests.sandbox import WORKS, task


def troubles(project, expect):
    findings = project.phasegate("doctor", "--json", expect=expect).json["findings"]
    assert all(finding["remedy"] for finding in findings if finding["state"] != "ok")
    return [finding for finding in findings if finding["state"] == "fail"]


def attempts(project):
    refs = project.git("for-each-ref", "--format=%(refname)", "refs/phasegate").split()
    return [ref.split("/")[4].partition("-")[0] for ref in refs]


def test_a_sound_project_passes_with_no_agent_called_and_nothing_left_behind(project, monkeypatch):
    project.hook("claude", f"touch {project.scratch}/called", folder="../bin")
    monkeypatch.setenv("PATH", str(project.root.parent / "bin"), prepend=os.pathsep)
    project.commit({"phasegate.yaml": f"setup: touch {project.scratch}/set-up", ".gitignore": ".env"})
    project.write({".env": ""})
    answer = project.phasegate("doctor")
    assert "Claude Code at" in answer.out
    assert "does not get .env" in answer.out
    assert [path.name for path in project.scratch.iterdir()] == ["set-up"]
    assert (project.git("status", "--porcelain"), project.git("worktree", "list").count("\n")) == ("", 0)


@pytest.mark.parametrize(
    ("files", "name", "words"),
    [
        ({"phasegate.yaml": "stup: x"}, "settings", "stup"),
        ({"phasegate.yaml": "workflow: quik"}, "workflows", "quik"),
        ({"phasegate.yaml": "agents: {mine: A=1 no-such-agent --yes}"}, "agents", "no-such-agent"),
        ({"phasegate.yaml": "agents: {mine: ./agent.sh}"}, "agents", "agent.sh"),
        ({"phasegate.yaml": "setup: echo no network; false"}, "worktree", "no network"),
        ({"templates/brief.md.j2": "{% if %}"}, "templates", "brief.md.j2:1"),
        ({".git/config": "[user]\nuseConfigOnly = true"}, "identity", "no identity"),
    ],
)
def test_each_fault_is_named_with_its_remedy(project, files, name, words):
    project.write(files)
    [finding] = troubles(project, expect=1)
    assert (finding["name"], words in finding["text"]) == (name, True)


def test_an_old_git_and_a_folder_that_is_no_repository(project, monkeypatch):
    shutil.rmtree(project.root / ".git")
    assert troubles(project, expect=1)[0]["name"] == "repository"
    project.hook("git", "echo git version 2.9.5", folder="../bin")
    monkeypatch.setenv("PATH", str(project.root.parent / "bin"), prepend=os.pathsep)
    assert "too old" in troubles(project, expect=1)[0]["text"]


def test_setup_is_really_run_although_a_worktree_has_had_it(project):
    project.write({"phasegate.yaml": f"setup: test ! -f {project.scratch}/offline"})
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    (project.scratch / "offline").touch()
    assert troubles(project, expect=1)[0]["name"] == "worktree"


def test_clean_keeps_the_attempts_of_unfinished_tasks_and_the_users_worktrees(project, sealed):
    project.git("worktree", "add", "-q", "--detach", str(sealed / "mine"))
    shutil.rmtree(sealed / "mine")
    project.plan(task(1), task(2, check="false"))
    project.run(f"[ $PHASEGATE_ATTEMPT = 1 ] || {WORKS}", "--attempts", "2", expect=1)
    assert attempts(project) == ["1", "2", "2"]
    shutil.rmtree(sealed / "home/.cache")
    assert "removed 1 attempt ref" in project.phasegate("doctor", "--clean").out
    assert attempts(project) == ["2", "2"]
    assert [line.split()[0] for line in project.git("worktree", "list").split("\n")[1:]] == [str(sealed / "mine")]
    project.git("switch", "-q", "main")
    project.git("branch", "-qD", "phasegate/plan")
    project.phasegate("doctor", "--clean")
    assert attempts(project) == []
