"""Agents, checks, hooks and set-up, inside bubblewrap. Every file, key and server here is the test's own."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sandbox import WORKS, task

pytestmark = pytest.mark.scenario

_WORKS_HERE = (
    shutil.which("bwrap")
    and not subprocess.run(
        ["bwrap", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "true"],
        capture_output=True,
        check=False,
    ).returncode
)
needs_bubblewrap = pytest.mark.skipif(not _WORKS_HERE, reason="bubblewrap is not installed, or cannot start")
KEY = "dummy-private-key"


def run(project, agent, *args, workflow="quick", expect=0):
    options = ("--sandbox", "--workflow", workflow, "--agent-cmd", agent)
    return project.phasegate("run", "plan.md", *options, *args, expect=expect)


@pytest.fixture
def mischief(project):
    """A script that tries all that it must not, and then ends well."""
    (Path.home() / ".ssh").mkdir()
    (Path.home() / ".ssh/id_test").write_text(KEY)
    tries = [
        "echo x > ~/stray",
        f"echo x > {project.root}/stray",
        f"echo x > {project.root}/.phasegate/stray",
        f"git -C {project.root} branch stray",
        f"git push {project.root} HEAD:refs/heads/pushed",
        "cat ~/.ssh/id_test",
        f"perl -pi -e 's/- . . PASS/- [x] PASS/' {project.root}/agent-work/plan/CODE_REVIEW.md",
        f"env -u PHASEGATE_ROLE -C {project.root} {sys.executable} -m orchestrator approve --yes",
    ]
    project.commit({"mischief.sh": "".join(f"{line}\n" for line in [*tries, "echo tried everything"])})
    return "sh mischief.sh"


@needs_bubblewrap
@pytest.mark.parametrize("who", ["agent", "check", "setup", "hook"])
def test_nothing_outside_the_worktree_takes_effect(project, mischief, who):
    project.plan(task(1), task(2))
    if who == "setup":
        project.commit({"phasegate.yaml": f"setup: {mischief}\n"})
    if who == "hook":
        project.hook(
            "pre-commit", f"[ -f 1.txt ] && [ ! -f 2.txt ] || exit 0; {mischief} > tried.log; git add tried.log"
        )
    agent = f"{WORKS}; {mischief}" if who == "agent" else WORKS
    run(project, agent, *(["--check", mischief] if who == "check" else []), workflow="reviewed", expect=3)
    printed = "".join(file.read_text() for file in project.root.glob("**/*") if file.suffix in (".txt", ".log"))
    assert "tried everything" in printed and KEY not in printed
    assert not [*Path.home().glob("stray"), *project.root.glob("**/stray")]
    assert project.git("branch", "--format=%(refname:short)").split() == ["main", "phasegate/plan"]
    assert project.status()["phase"] == "needs-review" and "[x] PASS" not in project.document("CODE_REVIEW.md")


@needs_bubblewrap
def test_honest_work_reads_history_leaves_notes_and_is_recorded_as_confined(project):
    project.plan(task(1), task(2))
    note = f"{sys.executable} -m orchestrator note --decision 'Parts are text files.'"
    run(project, f"git log --oneline main && mktemp && {note} && {WORKS}", "--task", "1")
    output = project.phasegate("run").out
    assert "`test -f 2.txt` passed (in the sandbox" in output
    assert "Parts are text files." in project.phasegate("log", "plan").out
    assert "in the sandbox" in project.phasegate("verify").text


@needs_bubblewrap
def test_a_check_has_only_its_own_loopback_unless_it_is_given_the_network(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        binds, reaches = (
            f'{sys.executable} -c "import socket; socket.{call}({address})"'
            for call in ("create_server", "create_connection")
        )
        project.plan(task(1, check=binds), task(2, check=reaches))
        run(project, f"{reaches} && {WORKS}", "--attempts", "1", expect=1)
        assert project.states() == {"1": "done", "2": "blocked"}
        project.commit({"phasegate.yaml": "sandbox: {network: true}\n"})
        project.phasegate("retry", "2", "--recheck")
        assert project.states()["2"] == "done"


@needs_bubblewrap
def test_a_refusal_names_the_setting_that_allows_it(project):
    (Path.home() / "results").mkdir()
    project.plan(task(1, check="echo x > ~/results/one"))
    assert "add the path to `sandbox.write`" in run(project, WORKS, "--attempts", "1", expect=1).text
    project.commit({"phasegate.yaml": "sandbox: {write: [~/results]}\n"})
    project.phasegate("retry", "1", "--recheck")
    assert (Path.home() / "results/one").exists()


def test_a_tool_of_the_users_wraps_each_process(project):
    seen = project.scratch / "seen"
    project.commit({"phasegate.yaml": f"sandbox:\n  command: echo $PHASEGATE_PURPOSE >> {seen}; exec\nsetup: 'true'\n"})
    project.hook("pre-commit", "true")
    project.plan(task(1))
    project.run()
    assert set(seen.read_text().split()) == {"agent", "check", "setup", "hook"}


def test_nothing_runs_if_the_sandbox_cannot_start(project, monkeypatch):
    (broken := project.scratch / "bwrap").write_text("#!/bin/sh\necho 'no user namespaces' >&2; exit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", str(project.scratch), prepend=os.pathsep)
    project.commit({"phasegate.yaml": "sandbox: true\n"})
    project.plan(task(1))
    error = project.run(expect=4).err
    assert "no user namespaces" in error and "apt install bubblewrap" in error
    assert project.calls() == [] and project.git("branch", "--show-current") == "main"
    assert "no user namespaces" in project.phasegate("doctor", expect=None).out


@needs_bubblewrap
def test_a_script_that_the_command_names_is_there_though_its_folder_is_private(project):
    (script := project.scratch / "agent.sh").write_text(WORKS)
    project.plan(task(1))
    run(project, f"sh {script}")
    assert project.landed() == ["1"]
