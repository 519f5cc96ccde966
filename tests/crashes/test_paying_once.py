"""An agent call that has finished is never made again."""

import json
import signal

import pytest

from tests.reviews.desk import reviewer, reviews, verdict
from tests.sandbox import WORKS, task, until, wait_for

pytestmark = pytest.mark.scenario

KILL = "kill -9 $PPID"
"""An agent's own shell is a child of phasegate."""


def once(project, script):
    return f"[ -f {project.scratch}/did ] || {{ touch {project.scratch}/did; {script}; }}"


def die_and_let_the_agent_finish(project, sealed, *args):
    run = project.spawn("run", "plan.md", *args)
    run.communicate()
    assert run.returncode == -signal.SIGKILL
    notes = sealed.glob("home/.cache/phasegate/worktrees/*/*.call")
    for status in [note.with_suffix(".exit") for note in notes]:
        wait_for(lambda status=status: status.read_text().strip())


def test_work_that_an_agent_finishes_after_the_kill_is_used(project, sealed):
    project.plan()
    script = f"""{KILL}; {WORKS}; echo '{{"dollars": 0.5}}' > $PHASEGATE_USAGE; exit 1"""
    die_and_let_the_agent_finish(project, sealed, "--workflow", "quick", "--agent-cmd", project.agent(script))
    assert "had already finished" in project.run(script).text
    assert (project.calls(), project.landed(), project.status()["spending"]["dollars"]) == (["1.1"], ["1"], 0.5)


def test_finished_work_is_put_on_top_of_what_has_landed_since(project, sealed):
    project.plan(task(1), task(2, "After: none"))
    wait = until("git -C $PHASEGATE_CHECKOUT cat-file -e phasegate/plan:1.txt 2>/dev/null")
    script = f"{WORKS}; [ $PHASEGATE_TASK = 1 ] || {{ {wait}; {KILL}; }}"
    die_and_let_the_agent_finish(project, sealed, "--workflow", "quick", "--agent-cmd", project.agent(script))
    project.run(script)
    assert (sorted(project.calls()), project.landed()) == (["1.1", "2.1"], ["1", "2"])
    assert {"1.txt", "2.txt"} <= set(project.files())


def test_another_item_that_takes_the_worktree_first_keeps_that_work(project, sealed):
    project.plan(task(1))
    project.plan(task(7), path="other.md")
    script = f"{WORKS}; {once(project, KILL)}"
    die_and_let_the_agent_finish(project, sealed, "--workflow", "quick", "--agent-cmd", project.agent(script))
    project.git("switch", "main")
    project.run(script, target="other.md")
    project.run(script)
    assert (project.calls(), project.landed("phasegate/plan")) == (["1.1", "7.1"], ["1"])


def test_a_call_that_failed_and_did_nothing_is_made_again_and_costs_no_attempt(project, sealed):
    project.plan()
    script = f"{once(project, f'{KILL}; exit 1')}; {WORKS}"
    die_and_let_the_agent_finish(project, sealed, "--workflow", "quick", "--agent-cmd", project.agent(script))
    project.run(script)
    assert project.calls() == ["1.1", "1.1"]


def test_work_on_a_task_that_has_been_reworded_since_is_not_used(project, sealed):
    project.plan()
    script = f"{WORKS}; {once(project, KILL)}"
    die_and_let_the_agent_finish(project, sealed, "--workflow", "quick", "--agent-cmd", project.agent(script))
    project.edit("plan.md", "Write part 1", "Write part -1")
    project.run(script)
    assert project.calls() == ["1.1", "1.1"]


def test_a_verdict_that_could_not_be_committed_holds_for_that_code_alone(project):
    project.plan(front="tier: 2")
    critic = "--reviewer-cmd", reviewer(project, verdict("PASS"))
    project.hook("pre-commit", f"[ ! -f {project.scratch}/reviews ] || [ -f {project.scratch}/mended ]")
    for _ in range(2):
        project.run(WORKS, *critic, workflow="reviewed", expect=4)
    assert reviews(project) == 1
    (project.scratch / "mended").touch()
    project.commit({"1.txt": "Other code.\n"})
    project.run(WORKS, *critic, workflow="reviewed")
    assert reviews(project) == 2


def test_a_document_that_could_not_be_committed_is_not_written_twice(project):
    phases = {
        "notes": {"do": "document", "file": "notes.md", "sections": ["Why"], "next": {"pass": "work"}},
        "work": {"do": "tasks", "next": {"pass": "end"}},
        "end": {"do": "archive"},
    }
    project.commit({"workflows/mine.yaml": json.dumps({"name": "mine", "start": "notes", "phases": phases})})
    project.plan()
    script = f"[ $PHASEGATE_ROLE = planner ] && printf '## Why\\n\\nBecause.\\n' > agent-work/plan/notes.md || {WORKS}"
    project.hook("pre-commit", f"[ ! -f {project.scratch}/calls ] || [ -f {project.scratch}/mended ]")
    project.run(script, workflow="mine", expect=4)
    (project.scratch / "mended").touch()
    project.run(script, workflow="mine")
    assert project.calls() == ["notes.1", "1.1"]
    assert "Because." in project.document("notes.md")


def test_a_tasks_review_is_asked_for_again_once_the_task_is_reworded(project):
    project.commit({"phasegate.yaml": "review: {each_task: true}\n"})
    project.plan()
    project.write({"1.txt": "In the way.\n"})
    critic = "--reviewer-cmd", reviewer(project, verdict("PASS"), verdict("FAIL", "not as asked")), "--attempts", "1"
    project.run(WORKS, *critic, expect=4)
    project.edit("plan.md", "Write part 1", "Write no file")
    (project.root / "1.txt").unlink()
    project.run(WORKS, *critic, expect=1)
    assert (reviews(project), project.landed()) == (2, [])


def test_work_that_is_used_after_a_kill_has_the_agents_own_commit_and_not_the_users_stash(project, sealed):
    project.plan()
    project.write({"README.md": "Stashed.\n"})
    project.git("stash")
    script = f"{KILL}; git stash pop; {WORKS}; git add .; git commit -qm mine"
    die_and_let_the_agent_finish(project, sealed, "--workflow", "quick", "--agent-cmd", project.agent(script))
    project.run(script)
    assert (project.calls(), project.flags(), project.read("README.md")) == (["1.1"], [], "A project.\n")
    assert project.git("stash", "list")
