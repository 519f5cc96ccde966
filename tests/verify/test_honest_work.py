"""Whatever `run` itself does verifies clean."""

import pytest

from tests.evidence.suites import APP, PYTEST, agent_writing
from tests.reviews.desk import FIXES, reviewer, verdict
from tests.sandbox import WORKS, plan_text, task
from tests.verify.auditor import BASE, as_in_ci, verify

pytestmark = pytest.mark.scenario


def assert_proved(project):
    assert verify(project)["items"]
    assert verify(project, *BASE)["result"] == "proved"


def test_an_item_that_has_just_been_archived_is_audited(approved):
    report = verify(approved)
    assert [(item["item"], item["approved_by"]) for item in report["items"]] == [("plan", "Test User")]
    assert [check["command"] for check in report["checks"]] == ["test ! -f broken", "test -f 1.txt", "test -f 2.txt"]
    assert "proved: 1 item complete, 3 checks run again" in approved.phasegate("verify").out


def test_waiting_for_a_person_is_not_failing(waiting):
    report = verify(as_in_ci(waiting), "--base", "origin/main", expect=3)
    assert (report["result"], report["next"]) == ("waiting", "phasegate review plan")


def test_work_that_is_left_is_not_waiting(half_done):
    report = verify(half_done, expect=3)
    assert (report["result"], report["next"]) == ("unfinished", "phasegate run plan")
    assert "test -f 2.txt" not in [check["command"] for check in report["checks"]]


def test_it_changes_nothing_and_needs_no_identity(approved):
    clone = as_in_ci(approved)
    clone.write({"notes.txt": "mine"})
    before = clone.snapshot(), clone.git("worktree", "list")
    for args in ((), BASE, ("plan.md",)):
        assert [item["standing"] for item in verify(clone, *args)["items"]] == ["complete"]
    assert (clone.snapshot(), clone.git("worktree", "list")) == before


def test_reviewed_with_a_rejection_an_undo_a_skip_and_a_reopening(waiting):
    waiting.phasegate("reject", "-m", "too short")
    verify(waiting, expect=3)
    waiting.phasegate("undo", "2")
    verify(waiting, expect=3)
    waiting.phasegate("skip", "2", "--reason", "not needed")
    waiting.run(FIXES, workflow=None, expect=3)
    waiting.phasegate("approve")
    assert_proved(waiting)
    waiting.commit({"1.txt": "second thoughts\n"})
    waiting.phasegate("reopen", "plan", expect=None)
    assert verify(waiting, *BASE, expect=3)["result"] == "waiting"
    waiting.phasegate("approve")
    assert_proved(waiting)


def test_quick_by_group_with_a_task_ticked_before_the_start(project):
    ticked = task(0, check="test -f README.md").replace("[ ]", "[x]")
    project.commit({"plan.md": plan_text(ticked, "## Phase 1: Build\n\n", task(1), task(2))})
    project.run('for n in $(echo $PHASEGATE_TASK | tr , " "); do echo $n > $n.txt; done', "--by-group")
    assert_proved(project)
    shown = project.phasegate("verify").out
    assert "unproved: task 0, ticked before the start" in shown
    assert "`test -f README.md` passed" in shown


def test_pair_with_a_rejected_round(project):
    project.plan()
    critic = reviewer(project, verdict("FAIL", "too short"), verdict("PASS"))
    project.run(FIXES, "--reviewer-cmd", critic, workflow="pair")
    assert_proved(project)


def test_spec_with_a_document_that_is_edited_after_the_archive(project):
    project.phasegate("new", "login", "--workflow", "spec")
    assert verify(project, expect=3)["result"] == "waiting"
    sections = ("Problem", "Requirements", "Acceptance criteria", "Approach", "Alternatives", "Testing")
    text, plan = "".join(f"## {name}\n\nWords.\n\n" for name in sections), "agent-work/login/PLAN.md"
    project.write({"agent-work/login/requirements.md": text, "agent-work/login/design.md": text})
    project.write({plan: project.read(plan) + task(1)})
    project.run(target="login", workflow=None, expect=3)
    project.phasegate("approve")
    assert_proved(project)
    design = f"{project.status('login')['folder']}/design.md"
    project.commit({design: text.replace("Words", "Others", 1)})
    assert [(v["file"], v["line"]) for v in verify(project, expect=1)["violations"]] == [(design, 3)]


def test_cases_that_fail_on_the_base_and_cases_that_are_owed(project):
    project.commit({**APP, "test_old.py": "def test_old():\n    assert False\n"})
    project.commit({"plan.md": "# P\n\n### Task 1: Write failing tests\n- [ ] a\n\n### Task 2: Build\n- [ ] b\n"})
    tests = "import app\n\n\ndef test_new():\n    assert app.new\n"
    agent = agent_writing(project, {"1.1": {"test_new.py": tests}, "2.1": {"app.py": APP["app.py"] + "new = 1\n"}})
    project.run(agent, "--check", PYTEST, "--task", "1")
    assert [debt["case"] for debt in verify(project, expect=3)["items"][0]["owed"]] == ["test_new::test_new"]
    project.run(agent)
    assert verify(project, *BASE)["checks"][0]["excuse"] == "failed only in 1 case that failed before the work"


def test_an_accepted_red_baseline(project):
    project.plan()
    project.run(WORKS, "--check", "false", "--accept-baseline", expect=3)
    project.phasegate("approve")
    assert_proved(project)


@pytest.mark.parametrize(("workflow", "code"), [("quick", 0), ("reviewed", 3)])
def test_an_item_on_the_default_branch(project, workflow, code):
    project.plan()
    project.run(WORKS, "--here", workflow=workflow, expect=code)
    assert len(verify(project, expect=code)["items"]) == 1


def test_with_no_item_there_is_nothing_to_audit(project):
    assert "no item is active" in project.phasegate("verify").out


def test_a_check_that_another_clone_added_meanwhile_is_no_violation(project):
    project.plan()
    project.run(WORKS, "--task", "1", workflow="reviewed")
    other = project.clone()
    other.phasegate("run", "--no-agent", "--task", "1", "--check", "true", expect=None)
    project.run(workflow=None, expect=3)
    project.git("pull", "-q", "--no-rebase", "--no-edit", "-X", "ours", str(other.root), "phasegate/plan")
    project.run(workflow=None, expect=3)
    project.phasegate("approve")
    verify(project, *BASE)
