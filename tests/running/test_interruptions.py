"""After a signal or a kill, the same command finishes the job."""

import shutil
import signal

import psutil
import pytest

from tests.sandbox import WORKS, task, wait_for

pytestmark = pytest.mark.scenario


def start_hanging(project, script):
    """A run whose agent hangs in a child that has a process group of its own."""
    pid = project.scratch / "pid"
    child = f"python -c 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)' > {pid}"
    run = project.spawn(
        "run", "plan.md", "--workflow", "quick", "--agent-cmd", project.agent(f"{script}; {child}; true")
    )
    wait_for(lambda: pid.exists() and pid.read_text().endswith("\n"))
    return run, psutil.Process(int(pid.read_text()))


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def kill_at(project, pattern, first=":", script=WORKS):
    """Run with a git that kills phasegate in place of the first call that matches, once the agent has worked."""
    git = f'case "$*" in {pattern}) [ ! -f {project.scratch}/calls ] || {{ {first}; kill -9 $PPID; exit 1; }};; esac'
    project.hook("git", f'{git}\nexec {shutil.which("git")} "$@"', folder="../bin")
    path = f"{project.root.parent}/bin:/usr/bin:/bin"
    run = project.spawn(
        "run", "plan.md", "--workflow", "quick", "--agent-cmd", project.agent(script), env={"PATH": path}
    )
    output, _ = run.communicate()
    assert run.returncode == -signal.SIGKILL, output


def test_sigterm_ends_the_agent_keeps_its_work_and_costs_no_attempt(project):
    project.plan()
    run, child = start_hanging(project, "touch half")
    run.send_signal(signal.SIGTERM)
    run.communicate()
    assert run.returncode == 130
    assert is_gone(child)
    project.run()
    assert project.calls() == ["1.1", "1.1"]
    assert "half" in project.files()


def test_a_second_run_waits_its_turn_and_status_shows_the_first(project):
    project.plan(task(1), task(2))
    run, _ = start_hanging(project, "true")
    try:
        assert "another run is working on plan" in project.run(expect=4).err
        assert project.states() == {"1": "running", "2": "waiting"}
    finally:
        run.terminate()
        run.communicate()


def test_the_agent_of_a_killed_run_is_ended_before_its_worktree_is_used(project):
    project.plan()
    run, child = start_hanging(project, "true")
    run.kill()
    run.communicate()
    project.run()
    assert is_gone(child)
    assert project.landed() == ["1"]


def test_a_child_that_holds_stdout_does_not_hold_up_the_run(project):
    project.plan()
    project.run(f"{WORKS}; sleep 600 & printf '\\377\\376'")
    assert project.landed() == ["1"]


@pytest.mark.parametrize(
    "call",
    ['*"add --all"*', "*read-tree*", '*" commit "*', "*update-ref*refs/heads/*", "*--index-info*", "*checkout-index*"],
)
def test_a_landing_that_is_killed_is_finished_with_no_second_agent_call(project, call):
    project.plan()
    project.write({"README.md": "mine\n"})
    kill_at(project, call)
    project.run()
    assert (project.calls(), project.landed()) == (["1.1"], ["1"])
    assert project.git("status", "--porcelain") == " M README.md"


def test_a_file_that_matches_neither_side_stops_a_cut_off_landing(project):
    project.plan()
    kill_at(project, "*--index-info*")
    project.write({"1.txt": "mine\n"})
    assert "1.txt" in project.run(expect=4).err
    assert project.read("1.txt") == "mine\n"


@pytest.mark.parametrize(("length", "code"), [(0, 0), (4096, 0), (4999, 4)])
def test_a_file_that_a_kill_left_half_written_is_finished_and_one_that_the_user_shortened_is_not(project, length, code):
    project.plan()
    kill_at(project, "*checkout-index*", script="printf %5000s > 1.txt")
    project.write({"1.txt": " " * length})
    project.run(expect=code)
    assert len(project.read("1.txt")) == (length if code else 5000)


def test_a_branch_that_a_killed_start_left_empty_is_used(project):
    project.plan()
    project.git("branch", "phasegate/plan")
    assert project.run(WORKS, "--json").json["item"] == "plan"


def test_a_kill_inside_git_leaves_no_lock_that_stops_the_next_run(project):
    project.plan()
    kill_at(project, "*checkout-index*", first='touch "${GIT_INDEX_FILE:-.git/index}.lock"')
    assert "cut off" in project.status()["reason"]
    project.run()
    assert (project.calls(), project.git("status", "--porcelain")) == (["1.1"], "")
    assert [path.name for path in (project.root / ".git").glob("*index*")] == ["index"]


def test_another_programs_index_lock_is_never_removed(project):
    project.plan()
    kill_at(project, "*checkout-index*")
    project.write({".git/index.lock": ""})
    assert "another git command holds" in project.run(expect=4).err
    assert (project.root / ".git/index.lock").exists()


def test_a_branch_that_a_killed_start_left_on_another_item_is_used(project):
    project.plan(task(1), path="lower.md")
    project.plan(task(2), front="after: lower")
    project.run(target="lower.md")
    project.git("switch", "main")
    kill_at(project, "*' switch '*")
    assert project.run(WORKS, "--json").json["item"] == "plan"
