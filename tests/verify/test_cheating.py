"""A false tick, an altered record, a skipped gate or a failing check is named, with its file and line."""

import json

import pytest

from orchestrator.journal.records import Completed, Moved
from tests.sandbox import WORKS, task
from tests.verify.auditor import BASE, forge, record, remove, replace_line, rewrite, said, squash, verify, violations


def test_a_box_ticked_by_hand_fails_whether_saved_or_committed(half_done):
    half_done.edit("plan.md", "[ ] Write part 2", "[x] Write part 2")
    line = half_done.read("plan.md").split("\n").index("- [x] Write part 2") + 1
    expected = [f"plan.md:{line}: task 2 is ticked, and no record shows that it was done"]
    assert violations(half_done) == expected
    assert "uncommitted edits to plan.md" in half_done.phasegate("verify", expect=1).out
    half_done.commit({"plan.md": half_done.read("plan.md"), "2.txt": "by hand"})
    assert violations(half_done, *BASE) == expected
    half_done.phasegate("run", "--no-agent", expect=3)
    verify(half_done, expect=3)


def test_an_edited_record_fails_until_it_is_put_back(approved):
    path, line = record(approved, "decided")
    approved.edit(path, '"by":"Test User"', '"by":"Someone else"')
    assert violations(approved) == [f"{path}:{line}: this record was edited in the checkout"]
    approved.commit({path: approved.read(path)})
    assert violations(approved) == violations(approved, *BASE) == [f"{path}:{line}: this record was edited"]
    approved.git("revert", "--no-edit", "HEAD")
    verify(approved)


def test_a_record_that_is_only_laid_out_again_is_the_same(approved):
    replace_line(
        approved, record(approved, "landed"), lambda line: json.dumps(json.loads(line), sort_keys=True) + "\r\n"
    )
    verify(approved, *BASE)


def test_a_removed_record_fails_even_after_a_squash(approved):
    path, line = record(approved, "checked")
    replace_line(approved, (path, line), lambda _: "")
    assert said(approved, "removed", *BASE) == f"{path}:{line}: this record was removed"
    squash(approved)
    said(approved, "is missing before this one", *BASE)


def test_a_merge_cannot_drop_a_record(half_done):
    half_done.git("branch", "side")
    half_done.phasegate("note", "--question", "Is it safe?")
    path, line = record(half_done, "noted")
    half_done.git("switch", "-q", "side")
    half_done.git("merge", "-q", "--no-ff", "-s", "ours", "-m", "Merge", "phasegate/plan")
    assert violations(half_done, *BASE) == [f"{path}:{line}: this record was removed"]


def test_an_item_cannot_vanish(half_done):
    remove(half_done, "agent-work/plan")
    assert "the item plan has vanished" in said(half_done, "agent-work/plan/journal/")


@pytest.mark.parametrize("kind", ["started", "landed"])
def test_a_damaged_record_is_a_violation(half_done, kind):
    path, line = record(half_done, kind)
    replace_line(half_done, (path, line), lambda _: "<<<<<<< HEAD\n")
    assert said(half_done, "cannot be read").startswith(f"{path}:{line}:")


def test_a_missing_plan_is_a_violation(half_done):
    remove(half_done, "plan.md")
    assert violations(half_done, *BASE) == ["plan.md:1: the item's plan is gone"]


@pytest.mark.parametrize(
    ("kind", "change", "text"),
    [
        (
            "landed",
            lambda event: event["checks"][0].update(command="true"),
            "task 1 landed without its check `test -f 1.txt`",
        ),
        ("landed", lambda event: event["checks"][1].update(exit_code=1, excuse="old"), "task 1 landed, though"),
        ("planned", lambda event: event["task_checks"].pop("2"), "the plan's check `test -f 2.txt` was left out"),
        ("planned", lambda event: event.update(tier=2), "the risk tier is 2"),
        ("checked", lambda event: event["checks"][0].update(exit_code=1), "the checks count as passed"),
        ("decided", lambda event: event.update(reviewer="critic"), "had no evidence: a person reviews all work"),
        ("completed", lambda event: event.update(files=[["1.txt", "", "0" * 40]]), "it changed after it was approved"),
    ],
)
def test_a_record_must_bear_itself_out_where_history_cannot(approved, kind, change, text):
    rewrite(approved, record(approved, kind), change)
    squash(approved)
    said(approved, text, *BASE, "--no-rerun")


@pytest.mark.parametrize(
    ("event", "text"),
    [
        (Moved("implementation", "complete", "pass", ""), "is not in the reviewed workflow"),
        (Moved("implementation", "complete", "stale", ""), "skips a gate"),
        (Moved("implementation", "verification", "pass", ""), "had no evidence: task 2 had not landed"),
        (Moved("needs-review", "complete", "pass", ""), "was made while the item was in implementation"),
        (Completed("", "plan.md"), "completed while it was in implementation"),
    ],
)
def test_a_phase_change_must_be_legal(half_done, event, text):
    half_done.commit({"agent-work/plan/plan.md": half_done.read("plan.md")})
    forge(half_done, event)
    assert "/journal/" in said(half_done, text, "--no-rerun")


def test_moving_the_folder_does_not_archive_an_item(waiting):
    (waiting.root / "agent-work/archive/2020/01").mkdir(parents=True)
    waiting.git("mv", "agent-work/plan", "agent-work/archive/2020/01/plan")
    waiting.git("commit", "-qm", "Archive it")
    said(waiting, "though it is not complete", *BASE)


def test_the_checks_run_again_with_no_earlier_result(project):
    (service := project.scratch / "up").touch()
    project.plan(task(1, check=f"test -f {service}"))
    project.run(workflow="reviewed", expect=3)
    service.unlink()
    assert violations(project) == [f"plan.md:9: run again, `test -f {service}` failed with exit 1"]
    assert verify(project, "--no-rerun", expect=3)["checks"] == []


def test_a_failure_is_old_only_if_the_base_really_has_it(project):
    project.plan()
    check = f"test -f {project.scratch}/up && test ! -f 1.txt"
    project.run(WORKS, "--check", check, "--accept-baseline", expect=3)
    project.phasegate("approve")
    (project.scratch / "up").touch()
    said(project, f"run again, `{check}` failed", *BASE)


def test_a_task_ticked_before_the_start_answers_to_its_check(project):
    project.plan(task(1).replace("[ ]", "[x]"), task(2), task(3))
    project.run(WORKS, "--task", "2")
    said(project, "`test -f 1.txt` failed")
