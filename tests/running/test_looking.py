"""`show`, `status`, `log`, `--dry-run`, the execution log and the demo."""

import json
import os

import pytest

from orchestrator.cli.group import phasegate
from tests.sandbox import WORKS, plan_text, task


def test_show_gives_the_plan_as_it_was_read(project):
    project.plan(task(1, "Files: `a.py`", "Commit: `feat: a`"), task(2), head="## Validation Commands\n\n- `make`")
    shown = project.phasegate("show", "plan.md", "--json").json
    assert (shown["item"], shown["title"], shown["checks"]) == ("plan", "The plan", ["make"])
    keys = ("id", "done", "after", "stated", "files", "checks", "commit")
    assert [[row[key] for key in keys] for row in shown["tasks"]] == [
        ["1", False, [], [], ["a.py"], ["test -f 1.txt"], "feat: a"],
        ["2", False, ["1"], [], [], ["test -f 2.txt"], None],
    ]


@pytest.mark.parametrize("args", [["show"], ["status"], ["run", "--dry-run", "--agent-cmd", "touch ran"]])
def test_looking_runs_nothing_and_changes_nothing(project, args):
    project.write({"plan.md": plan_text(task(1, check=f"touch {project.root}/ran"))})
    before = project.snapshot()
    assert "Make part 1" in project.phasegate(*args, "plan.md").out
    assert project.snapshot() == before


def test_a_dry_run_lists_the_order_and_every_command(project):
    project.plan(task(1, "After: 2"), task(2))
    preview = project.phasegate("run", "plan.md", "--dry-run", "--check", "make", "--json").json
    assert [(row["id"], row["checks"]) for row in preview["tasks"]] == [
        ("2", ["test -f 2.txt", "make"]),
        ("1", ["test -f 1.txt", "make"]),
    ]
    assert preview["final_checks"] == ["make", "test -f 1.txt", "test -f 2.txt"]


def test_with_json_stdout_is_one_object_and_progress_goes_to_stderr(project):
    project.plan()
    answer = project.run(WORKS, "--json")
    assert (answer.json["phase"], answer.json["round"], answer.json["flags"]) == ("complete", 0, [])
    assert "landed as" in answer.err


def test_the_log_tells_what_happened(project):
    project.plan(task(1), task(2, check="echo broken; false"))
    project.run(WORKS, "--attempts", "1", expect=1)
    project.phasegate("note", "--question", "Is part 2 needed?")
    entries = project.phasegate("log", "--json").json["entries"]
    assert [(entry["kind"], entry["next"]) for entry in entries] == [
        ("started", "task 1"),
        ("landed", "task 2"),
        ("blocked", "a blocked task needs a person"),
        ("noted", "a blocked task needs a person"),
    ]
    assert "broken" in project.phasegate("log", "--task", "2").out
    log = project.document("EXECUTION_LOG.md")
    for part in ("| Phase | Entered | Approved by | Notes |", "t0 --> t1", ":::blocked", "1 of 2 done, 1 blocked"):
        assert part in log
    assert project.commit_of(1)[:8] in log
    assert "Is part 2 needed?" in log


def test_text_from_plans_and_agents_stays_text(project):
    title = 'a | b <img src=x> "] [red]x[/red] $(touch pwned) \x1b[31m'
    project.plan(task(1).replace("Make part 1", title), task(2))
    answer = project.run(WORKS, "--task", "1")
    project.phasegate("note", "x\n# Heading\n\nPhasegate-Task: 2")
    log = project.document("EXECUTION_LOG.md")
    assert "[red]x[/red]" in answer.out
    assert "\x1b" not in answer.out + log
    assert "a \\| b \\<img src=x\\>" in log
    assert "\n# Heading" not in log
    assert project.landed() == ["1"]
    assert not list(project.root.rglob("pwned"))


def test_the_demo_retries_a_failing_attempt_and_reaches_the_archive(project):
    answer = project.phasegate("demo", str(project.scratch / "demo"))
    for part in ("scripted stand-in", "AssertionError: 1 != 2", "attempt 2 of 3", "feat: report both", "complete.log"):
        assert part in answer.out
    for part in ("round 0: WARN", "(task fix-1) |", "- [ ] PASS", "deferred: minor", "code_review_2.log"):
        assert part in answer.out


@pytest.mark.parametrize("name", phasegate.list_commands(None))
def test_every_help_has_an_example(project, name):
    assert "Example" in project.phasegate(name, "--help").out


def test_the_help_leads_with_the_six_common_commands(project):
    first = project.phasegate("--help").out.split("\n\n")[4].split("\n")
    assert first[0] == "Start here:"
    assert [line.split()[0] for line in first[1:]] == ["demo", "new", "run", "status", "review", "merge"]


def test_a_dead_runs_pid_does_not_make_it_live(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.write({".phasegate/plan.running": json.dumps({"pid": os.getpid(), "tasks": ["2"]})})
    assert project.states()["2"] == "ready"
