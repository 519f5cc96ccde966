"""Whatever ends a command ends all that it started, and nothing else."""

import json
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from orchestrator.process.tree import Recorded, is_alive
from tests.sandbox import WORKS, task, until, wait_for

pytestmark = pytest.mark.scenario

ESCAPES = {
    "a group of its own": "python -c 'import os, sys; os.setpgid(0, 0); os.execvp(\"sh\", sys.argv[1:])' {}",
    "a daemon": "(python -c 'import os, sys; os.setsid(); os.execvp(\"sh\", sys.argv[1:])' {} > /dev/null 2>&1 &)",
    "no environment": "(env -i {} > /dev/null 2>&1 &)",
    "only our output": "(python -c 'import os, sys; os.setsid(); os.execve(\"/bin/sh\", sys.argv[1:], {{}})' {} &)",
}


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as process:
        yield psutil.Process(process.pid)
        process.kill()


def brood(project, escapes=ESCAPES):
    """Shell code that starts a child in each of those ways, and waits until all are there."""
    child = f"sh -c 'echo $$ >> {project.scratch}/pids; exec sleep 600'"
    there = until(f"[ $(wc -l < {project.scratch}/pids) = {len(escapes)} ]")
    return f": > {project.scratch}/pids; {' & '.join(way.format(child) for way in escapes.values())} & {there}"


def living(project):
    found = []
    for pid in (project.scratch / "pids").read_text().split():
        with suppress(psutil.NoSuchProcess):
            found.append(psutil.Process(int(pid)))
    return list(filter(is_alive, found))


def start(project, script, *args, signals=signal.SIG_DFL):
    """A run that has got as far as the end of `script`, and hangs there."""
    ready = project.scratch / "ready"
    agent = project.agent(f"{script}; touch {ready}; {until(f'[ ! -f {ready} ]')}")
    arguments = ("run", "plan.md", "--workflow", "quick", "--agent-cmd", agent, *args)
    run = project.spawn(*arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signals))
    wait_for(ready.exists)
    return run


def kill(run, sealed):
    """Returns the note of the agent that is left."""
    run.kill()
    run.communicate()
    return next(sealed.glob("home/.cache/phasegate/worktrees/*/*.pid"))


@pytest.mark.parametrize("limit", ["timeout", "idle"])
def test_a_time_limit_ends_every_child_and_keeps_the_work(project, bystander, limit):
    project.plan()
    project.write({"phasegate.yaml": f"limits: {{{limit}: 4}}"})
    project.run(f"[ $PHASEGATE_ATTEMPT = 2 ] && mv half 1.txt || {{ touch half; {brood(project)}; sleep 600; }}")
    assert "Its agent had been stopped after 4 s" in project.brief("1.2")
    assert (living(project), is_alive(bystander), project.landed()) == ([], True, ["1"])


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_every_child_and_leaves_the_run_resumable(project, bystander, signum):
    project.plan()
    run = start(project, f"touch half; trap '' TERM; {brood(project)}")
    run.send_signal(signum)
    run.communicate()
    assert (run.returncode, living(project), is_alive(bystander)) == (130, [], True)
    project.run()
    assert (project.calls(), "half" in project.files()) == (["1.1", "1.1"], True)


@pytest.mark.parametrize("where", ["check", "hook"])
def test_sigterm_ends_the_children_of_a_check_or_a_hook(project, where):
    escapes = {name: way for name, way in ESCAPES.items() if name != "only our output"}
    hang = f"test -f 1.txt || exit 0; {brood(project, escapes)}; touch {project.scratch}/ready; sleep 600"
    if where == "hook":
        hang = hang.replace("env -i", "env")
    project.hook("pre-commit" if where == "hook" else "check", hang)
    project.plan(task(1, check=f"{project.root}/.git/hooks/check" if where == "check" else True))
    run = project.spawn("run", "plan.md", "--workflow", "quick", "--agent-cmd", WORKS)
    wait_for((project.scratch / "ready").exists)
    run.terminate()
    run.communicate()
    assert (run.returncode, living(project)) == (130, [])


def test_children_do_not_outlive_an_agent_that_finishes(project):
    project.plan()
    project.run(f"{WORKS}; {brood(project)}")
    assert living(project) == []


def test_a_process_that_may_be_the_users_gets_no_signal_and_its_worktree_is_not_reused(project):
    project.plan(task(1, check="test $PHASEGATE_SLOT = 1"))
    run = start(project, f"{WORKS}; pwd > {project.scratch}/where")
    with subprocess.Popen(["sleep", "600"], cwd=(project.scratch / "where").read_text().strip()) as visitor:
        (project.scratch / "ready").unlink()
        output, _ = run.communicate()
        has_ended = visitor.poll()
        visitor.kill()
    assert (run.returncode, has_ended) == (0, None), output


def test_the_agents_of_a_killed_run_are_ended_in_every_worktree(project, sealed):
    project.plan(task(1, "After: none"), task(2, "After: none"))
    escapes = {"a daemon": ESCAPES["a daemon"]}
    kill(start(project, f"[ $PHASEGATE_SLOT = 1 ] || sleep 600; {brood(project, escapes)}"), sealed)
    project.run(WORKS, "--task", "1")
    assert living(project) == []


def test_a_recorded_pid_that_is_now_another_programs_gets_no_signal(project, sealed, bystander):
    project.plan()
    note = kill(start(project, "true"), sealed)
    leader = {"pid": bystander.pid, "started": Recorded.of(bystander).started - 1}
    note.write_text(json.dumps(json.loads(note.read_text()) | {"leader": leader}))
    project.run()
    assert is_alive(bystander)


@pytest.mark.parametrize("damage", [lambda text: text.replace('"started":', '"started":1'), lambda text: text[:20]])
def test_a_pid_that_is_in_doubt_stops_the_run_and_no_second_agent_starts(project, sealed, damage):
    project.plan()
    run = start(project, "true")
    # On a busy machine the agent is ready before its pid is noted.
    wait_for(lambda: any('"pid"' in note.read_text() for note in sealed.glob("home/.cache/*/worktrees/*/*.pid")))
    note = kill(run, sealed)
    agent = psutil.Process(json.loads(note.read_text())["leader"]["pid"])
    note.write_text(damage(note.read_text()))
    assert f"ps -fp {agent.pid}" in project.run(expect=4).err
    assert (is_alive(agent), project.calls()) == (True, ["1.1"])
    (project.scratch / "ready").unlink()
    wait_for(lambda: not is_alive(agent))
    project.run()


def test_the_item_stays_locked_when_the_local_folder_is_deleted(project):
    project.plan()
    run = start(project, f"{WORKS}; rm -r {project.root}/.phasegate")
    assert "another run is working on plan" in project.run(expect=4).err
    (project.scratch / "ready").unlink()
    run.communicate()
    assert run.returncode == 0


def test_lines_reach_a_pipe_as_they_happen_and_an_ignored_sigint_stays_ignored(project):
    project.plan()
    run = start(project, WORKS, signals=signal.SIG_IGN)
    assert any("task 1: started" in line for line in run.stdout)
    run.send_signal(signal.SIGINT)
    (project.scratch / "ready").unlink()
    run.communicate()
    assert (run.returncode, project.calls()) == (0, ["1.1"])


def test_a_huge_brief_and_a_flood_of_bytes_that_are_not_text(project):
    project.plan(task(1) + "A long line of the task's own text.\n" * 9000)
    project.run(f"{WORKS}; head -c 20000000 /dev/zero | tr '\\0' '\\377'; echo; echo the end")
    assert len(project.brief("1.1")) > 300_000
    assert "the end" in project.git("show", project.commit_of(1))
    assert len(project.git("show", project.commit_of(1))) < 50_000
