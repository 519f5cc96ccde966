"""Finished tasks are checked ahead, side by side, and only a tree that was checked lands."""

import random
import shutil

import pytest

from tests.sandbox import WORKS, task, until, wait_for

pytestmark = pytest.mark.scenario


@pytest.fixture(autouse=True)
def every_check_is_slow(monkeypatch):
    monkeypatch.setattr("orchestrator.tasks.queue.WORTHWHILE_SECONDS", 0)


def independent(project, number):
    project.plan(*(task(each, "After: none", check=False) for each in range(1, number + 1)))


def test_checks_run_side_by_side_and_each_runs_once(project):
    independent(project, 3)
    runs = project.scratch / "runs"
    all_began = until(f"[ $(wc -l < {runs}) -ge 3 ]")
    output = project.run(WORKS, "--check", f"ls ?.txt || exit 0; echo >> {runs}; {all_began}").out
    assert len(project.landed()) == runs.read_text().count("\n") == 3
    assert output.count("reused") == 1
    project.phasegate("verify", "--no-rerun")


def test_status_shows_the_queue(project):
    independent(project, 3)
    held = until(f"[ -f {(go := project.scratch / 'go')} ]")
    project.commit({"phasegate.yaml": "limits: {checks: 2}\n", "slow.sh": f"sleep 0.6; ls ?.txt || exit 0; {held}"})
    run = project.spawn("run", "plan.md", "--agent-cmd", WORKS, "--workflow", "quick", "--check", "sh slow.sh")

    def places():
        rows = project.phasegate("status", "plan.md", "--json", expect=None).json.get("tasks", [])
        return sorted(row["detail"][:19] for row in rows)

    wait_for(lambda: places() == ["checking", "checking", "waiting behind task"])
    go.touch()
    assert run.wait(60) == 0


@pytest.mark.skipif(not shutil.which("flock"), reason="flock is not installed")
def test_a_suite_that_cannot_run_twice_at_once_costs_no_attempt(project):
    independent(project, 3)
    port, clash = project.scratch / "port", project.scratch / "clash"
    held = until(f"[ -f {clash} ]")
    lock = f"exec 9> {port}; flock -n 9 || {{ touch {clash}; exit 1; }}"
    project.commit({"suite.sh": f"ls ?.txt || exit 0; {lock}; {held}"})
    output = project.run(WORKS, "--check", "sh suite.sh").text
    assert "passed alone, so checks now run one at a time" in output
    assert sorted(project.calls()) == ["1.1", "2.1", "3.1"]


def test_one_check_at_a_time_is_a_setting(project):
    independent(project, 3)
    port = project.scratch / "port"
    project.commit({"phasegate.yaml": "limits: {checks: 1}\n"})
    assert "alone" not in project.run(WORKS, "--check", f"mkdir {port} && sleep 0.1 && rmdir {port}").text


@pytest.mark.parametrize("seed", range(3))
def test_every_commit_is_green_when_tasks_fail_together_in_pairs(project, seed):
    pick = random.Random(seed)
    pairs = [pick.sample(range(1, 7), 2) for _ in range(2)]
    check = " && ".join(f"! ls {one}.txt {other}.txt" for one, other in pairs)
    independent(project, 6)
    project.run(WORKS, "--check", check, "--jobs", "6", "--attempts", "1", expect=1)
    for commit in project.git("rev-list", "main..HEAD").split():
        assert not any({f"{one}.txt", f"{other}.txt"} <= set(project.files(commit)) for one, other in pairs)
    landed = set(map(int, project.landed()))
    for blocked in set(range(1, 7)) - landed:
        assert any(blocked in pair and landed & set(pair) for pair in pairs)
    assert len(project.calls()) == 6


@pytest.mark.parametrize("landed", [0, 1])
def test_a_kill_with_a_full_queue_loses_no_call_and_lands_nothing_twice(project, landed):
    independent(project, 3)
    held, go = project.scratch / "held", project.scratch / "go"
    waits = f"[ $(ls ?.txt | wc -l) -le {landed} ] || {{ echo >> {held}; {until(f'[ -f {go} ]')}; }}"
    project.commit({"slow.sh": f"sleep 0.6; {waits}"})
    options = ("--agent-cmd", project.agent(WORKS), "--workflow", "quick", "--check", "sh slow.sh")
    run = project.spawn("run", "plan.md", *options)
    wait_for(lambda: held.exists() and held.read_text().count("\n") == 3 - landed and len(project.landed()) == landed)
    run.kill()
    run.wait()
    go.touch()
    project.phasegate("run")
    assert sorted(project.landed()) == ["1", "2", "3"] and len(project.calls()) == 3
    project.phasegate("verify", "--no-rerun")
