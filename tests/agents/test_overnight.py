"""Questions, budgets, refused keys, rate limits and notices, with an agent that is a shell command."""

import json
import os
import pty
import subprocess
import sys

import pytest

from orchestrator.agents import calling
from tests.sandbox import WORKS, task, until, wait_for

pytestmark = pytest.mark.scenario

COSTS = """echo '{"input_tokens": 900, "output_tokens": 100, "dollars": 0.5}' > $PHASEGATE_USAGE"""


def settings(project, **values):
    project.write({"phasegate.yaml": json.dumps(values)})


def test_a_question_waits_for_a_person_and_the_answer_carries_on_the_work(project):
    project.plan(task(1), task(2, "After: none"))
    asks = "touch half; echo 'I began.'; echo '**QUESTION:** Redis or memory?'; echo; echo Tell me."
    agent = f"if [ $PHASEGATE_TASK.$PHASEGATE_ATTEMPT = 1.1 ]; then {asks}; else {WORKS}; fi"
    status = project.run(agent, "--json", expect=3).json
    assert status["reason"] == "on task 1, the agent asks: Redis or memory? Tell me."
    assert (status["next"], project.landed()) == ("phasegate retry 1 --item plan -m ANSWER", ["2"])
    project.phasegate("retry", "1", "-m", "Redis.")
    project.run(agent)
    assert "Redis or memory?" in project.brief("1.2")
    assert "Redis.\n" in project.brief("1.2")
    assert "half" in project.files()


@pytest.mark.parametrize("words", ["BLOCKED: none", "The QUESTION: it is settled.", "429: rate limit hit"])
def test_words_in_a_successful_report_stop_nothing(project, words):
    project.plan()
    assert "waiting" not in project.run(f"{WORKS}; printf '{words}'").out


@pytest.mark.parametrize("budget", [{"dollars": 1}, {"tokens": 1500}, {"attempts": 2}])
def test_an_items_budget_pauses_the_run_and_outlives_a_restart(project, budget):
    settings(project, budget={"item": budget})
    project.plan(task(1), task(2), task(3))
    for _ in range(2):
        assert f"budget.item.{next(iter(budget))}" in project.run(f"{WORKS}; {COSTS}", expect=4).err
        assert project.calls() == ["1.1", "2.1"]
    assert project.clone().status()["spending"]["dollars"] == 1
    settings(project)
    assert "3,000 tokens, $1.50" in project.run(f"{WORKS}; {COSTS}").out
    assert "3,000 tokens, \\$1.50" in project.document("complete.log")


def test_a_tasks_budget_holds_that_task_and_lets_the_rest_go_on(project):
    settings(project, budget={"task": {"dollars": "$0.75"}})
    project.plan(task(1, check="false"), task(2, "After: none"))
    for _ in range(2):
        assert "task 1 has used 1.0 of its 0.75 dollars" in project.run(f"{WORKS}; {COSTS}", expect=4).err
    assert sorted(project.calls()) == ["1.1", "1.2", "2.1"]
    assert project.status()["spending"]["dollars"] == 1.5


def test_a_budget_of_seconds_counts_the_time_of_the_calls(project):
    settings(project, budget={"item": {"seconds": 1}})
    project.plan(task(1), task(2))
    assert "of its 1 seconds (budget.item.seconds)" in project.run(f"{WORKS}; sleep 1", expect=4).err
    assert project.calls() == ["1.1"]


def test_where_no_cost_is_reported_none_is_guessed(project):
    settings(project, budget={"item": {"dollars": 5}})
    project.plan()
    assert "the dollar budget cannot count this" in project.run().out
    assert project.status()["spending"]["dollars"] is None
    assert "no cost reported" in project.document("EXECUTION_LOG.md")


def test_a_bad_key_pauses_at_once_keeps_the_work_and_costs_no_attempt(project):
    project.plan()
    assert "key was refused: 401" in project.run("touch half; echo 401 >&2; exit 77", expect=4).err
    project.run(WORKS, "--attempts", "1")
    assert project.calls() == ["1.1", "1.1"]
    assert "half" in project.files()


def test_a_rate_limit_is_sat_out_and_costs_no_attempt(project, monkeypatch):
    monkeypatch.setattr(calling, "_FIRST_WAIT", 1)
    project.plan()
    out = project.run(f"mkdir {project.scratch}/once && exit 75; {WORKS}", "--attempts", "1").out
    assert "is rate-limited; waiting 1 s, until " in out
    assert project.status()["spending"]["attempts"] == 1


def test_a_rate_limit_turns_to_the_fallback_or_pauses(project):
    project.plan(task(1), task(2))
    settings(project, limits={"wait": 0})
    assert "rate-limited for longer" in project.run("exit 75", expect=4).err
    settings(project, agents={"spare": WORKS}, fallback="spare")
    assert project.run("exit 75").out.count("spare takes over") == 2
    assert project.calls() == ["1.1", "1.1"]


def test_an_agent_that_falls_silent_is_stopped(project):
    settings(project, limits={"idle": 1})
    project.plan()
    assert "stopped after 1 s with no output" in project.run("sleep 60", "--attempts", "1", expect=1).out


def test_notify_hears_of_a_block_a_review_and_the_end(project):
    settings(project, notify=f"cat >> {project.scratch}/events; exit 1")
    project.plan()
    assert "the notify command failed" in project.run("true", workflow="reviewed", expect=1).out
    project.phasegate("retry", "1")
    for _ in range(2):
        project.run(workflow="reviewed", expect=3)
    project.phasegate("approve")
    events = [json.loads(line) for line in (project.scratch / "events").read_text().splitlines()]
    assert [(event["event"], event["item"]) for event in events] == [
        (n, "plan") for n in ("blocked", "review", "complete")
    ]


def test_follow_shows_an_agents_output_as_it_comes(project):
    project.plan()
    agent = project.agent(f"echo first; {until(f'test -f {project.scratch}/go')}; printf 'last\\033[2J\\n'; {WORKS}")
    run = project.spawn("run", "plan.md", "--workflow", "quick", "--agent-cmd", agent)
    wait_for(project.calls)
    follower = project.spawn("log", "--task", "1", "--follow")
    assert [follower.stdout.readline() for _ in range(2)] == ["--- attempt 1 ---\n", "first\n"]
    (project.scratch / "go").touch()
    assert follower.communicate()[0] == "last\n"
    run.communicate()


def test_a_terminal_shows_what_each_task_is_doing_and_honours_no_color(project):
    project.plan()
    agent = f"echo reading the code; {until(f'test -f {project.scratch}/go')}; {WORKS}"
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "orchestrator", "run", "plan.md", "--workflow", "quick", "--agent-cmd", agent]
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "1"}
    with subprocess.Popen(command, cwd=project.root, env=env, stdin=theirs, stdout=theirs, stderr=theirs) as run:
        os.close(theirs)
        screen = b""
        while b"reading the code" not in screen or b"0 of 1 done" not in screen:
            screen += os.read(ours, 4096)
        (project.scratch / "go").touch()
        while b"next: " not in screen:
            screen += os.read(ours, 4096)
    os.close(ours)
    assert run.returncode == 0
    assert b"attempt 1" in screen
    assert b"[32m" not in screen


def test_the_idle_limit_is_not_for_notify(project):
    settings(project, notify=f"sleep 1.5; cat > {project.scratch}/event", limits={"idle": 1})
    project.plan()
    project.run()
    assert json.loads((project.scratch / "event").read_text())["event"] == "complete"
