"""The locks that a killed git of ours leaves are cleared, and nobody else's are."""

import shutil
import subprocess

import pytest

from orchestrator.repo import refs as locks
from tests.sandbox import WORKS, task, until, wait_for

pytestmark = pytest.mark.scenario

BRANCH = "refs/heads/phasegate/plan"
LOCK = f".git/{BRANCH}.lock"


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(locks, "_LEAST_AGE_SECONDS", 0)
    monkeypatch.setattr(locks, "_PATIENCE_SECONDS", 0.2)


def die_moving_the_branch(project, how):
    project.plan()
    die_in_git(project, f"*update-ref*{BRANCH}*", how)


def die_in_git(project, pattern, how):
    """Run with a git that does `how` in place of the first call that matches, once an agent has worked."""
    script = f'case "$*" in {pattern}) [ ! -f {project.scratch}/calls ] || {{ {how}; }};; esac'
    project.hook("git", f'{script}\nexec {shutil.which("git")} "$@"', folder="../bin")
    command = "run", "plan.md", "--workflow", "quick", "--agent-cmd", project.agent(WORKS)
    run = project.spawn(*command, env={"PATH": f"{project.root.parent}/bin:/usr/bin:/bin"})
    output, _ = run.communicate()
    assert run.returncode, output


@pytest.mark.parametrize("victims", ["$PPID $$", "$$"], ids=["both", "git alone"])
def test_the_locks_of_a_killed_git_are_cleared(project, victims):
    die_moving_the_branch(project, f"touch {LOCK} .git/HEAD.lock; kill -9 {victims}")
    project.run()
    assert (project.calls(), project.landed()) == (["1.1"], ["1"])


def test_the_lock_of_a_reftable_is_cleared_too(tabled):
    die_moving_the_branch(tabled, "touch .git/reftable/tables.list.lock; kill -9 $PPID $$")
    tabled.run()
    assert (tabled.calls(), tabled.landed()) == (["1.1"], ["1"])


def test_a_lock_that_a_live_git_holds_is_never_removed(project):
    die_moving_the_branch(project, "kill -9 $PPID $$")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["git", "update-ref", "--stdin"], **pipes) as git:
        git.stdin.write(f"start\nverify {BRANCH} {project.git('rev-parse', BRANCH)}\nprepare\n")
        git.stdin.flush()
        assert [git.stdout.readline(), git.stdout.readline()] == ["start: ok\n", "prepare: ok\n"]
        assert "plan.lock" in project.run(expect=4).err
        assert (project.root / LOCK).exists()
    project.run()
    assert project.calls() == ["1.1"]


def test_a_lock_that_another_live_program_has_open_is_never_removed(project):
    die_moving_the_branch(project, "kill -9 $PPID $$")
    with (project.root / LOCK).open("x"):
        project.run(expect=4)
        assert (project.root / LOCK).exists()


def test_a_lock_that_was_there_before_we_came_is_never_removed(project):
    project.plan()
    project.phasegate("run", "plan.md", "--no-agent", expect=3)
    project.write({LOCK: ""})
    for _ in range(2):
        assert "plan.lock" in project.run(workflow=None, expect=4).err
    assert (project.root / LOCK).exists()


def test_a_half_made_worktree_of_ours_is_dropped_and_the_users_is_not(project, sealed):
    project.git("worktree", "add", "--lock", "--detach", str(sealed / "slot-1"))
    project.write({".git/worktrees/slot-0/locked": "initializing", ".git/worktrees/slot-0/commondir": ""})
    project.plan()
    project.run()
    assert [entry.name for entry in project.root.glob(".git/worktrees/*")] == ["slot-1"]


def test_a_switch_of_branch_that_is_killed_half_way_is_made_again(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.git("switch", "main")
    half = "touch .git/index.lock 1.txt; git show phasegate/plan:plan.md > plan.md"
    die_in_git(project, "*' switch '*", f"{half}; kill -9 $PPID $$")
    project.run()
    assert (project.git("branch", "--show-current"), project.git("status", "--porcelain")) == ("phasegate/plan", "")


@pytest.mark.parametrize("kind", ["project", "tabled"])
def test_a_switch_that_got_to_its_end_is_not_taken_back(request, kind):
    project = request.getfixturevalue(kind)
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.git("switch", "main")
    die_in_git(project, "*' switch '*", f'{shutil.which("git")} "$@"; kill -9 $PPID $$')
    project.git("switch", "main")
    project.write({"1.txt": ""})
    project.phasegate("note", "Later.", "--item", "plan")
    assert project.git("status", "--porcelain") == "?? 1.txt"


def test_the_index_lock_of_a_commit_whose_editor_is_open_is_never_removed(project):
    project.commit({"log": "Named like a command that only reads.\n"})
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.git("switch", "main")
    die_in_git(project, "*' switch '*", "kill -9 $PPID $$")
    project.write({"log": "Edited.\n"})
    editor = f"touch {project.scratch}/editing; {until(f'test -f {project.scratch}/saved')}; echo Mine >"
    with subprocess.Popen(["git", "-c", f"core.editor={editor}", "commit", "--quiet", "log"]) as git:
        wait_for((project.scratch / "editing").exists)
        project.run(expect=4)
        (project.scratch / "saved").touch()
    assert git.returncode == 0
