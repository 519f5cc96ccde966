"""Plans of every dialect, on real git."""

import pytest

from orchestrator.commands.run import run_item
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.plan.model import HowToRead
from orchestrator.plan.reader import read_plan
from tests.plan.samples import COPILOT, CURSOR, GSD, RALPH, STEPS, TWO_LISTS
from tests.sandbox import WORKS

pytestmark = pytest.mark.scenario

PLANS = {
    "phasegate": "### Task 1: A\n- Check: `test -f 1.txt`\n- [ ] a\n### Task 2: B\n- [ ] b\n",
    "superpowers": "### Task 1: A\n- [ ] **Step 1: a**\n\nRun: `test -f 1.txt`\nExpected: PASS\n",
    "ralphex": "## Implementation Steps\n### Task 1: A\n- [ ] a\n### Task 2: B\n- [ ] b\n",
    "speckit": "## Phase 1\n- [ ] T001 [P] A\n- [ ] T002 [P] B\n## Phase 2\n- [ ] T003 C (depends on T001)\n",
    "kiro": "- [ ] 1. A\n  - Keep it small\n  - [ ] 1.1 a\n  - [ ] 1.2 b\n- [ ] 2. B\n  - [ ]* 2.1 c\n",
    "openspec": "## 1. Core\n- [ ] 1.1 A\n  - [ ] detail\n- [ ] 1.2 B\n",
    "the-loop": "---\nworkItem: a\n---\n- [ ] 1. A\n  - _Test:_ `test -f 1.txt`\n- [ ] 2. B\n  - _Depends on:_ 1\n",
    "checklist": "- [ ] A\n- [ ] B\n",
}
SPEC = "specs/login/tasks.md"


@pytest.mark.parametrize("dialect", PLANS)
def test_a_plan_is_added_to_and_run_to_the_archive_with_only_its_boxes_changed(project, dialect):
    project.commit({SPEC: PLANS[dialect]})
    project.phasegate("add", "One more", "--item", SPEC, "--check", "test -f README.md")
    written, shown = project.read(SPEC), project.phasegate("show", SPEC, "--json").json
    assert shown["dialect"] == dialect
    project.run(WORKS, "--check", "true", target=SPEC)
    assert sorted(project.landed()) == sorted(task["id"] for task in shown["tasks"])
    assert "/archive/" in project.status("login")["folder"]
    assert project.read(SPEC) == written.replace("[ ]", "[x]")


def test_a_child_is_told_what_its_parent_says(project):
    project.commit({"plan.md": PLANS["kiro"]})
    project.run(WORKS, "--task", "1.1")
    assert "It is part of: 1. A\n\n- Keep it small" in project.brief("1.1.1")


def test_add_replaces_the_placeholder_of_a_new_plan(project):
    project.phasegate("new", "login")
    project.phasegate("add", "First")
    project.phasegate("add", "Second", "--after", "none", "--files", "a.py,b.py")
    tasks = project.phasegate("show", "--json").json["tasks"]
    assert [(t["id"], t["title"], t["after"], t["files"]) for t in tasks] == [
        ("1", "First", [], []),
        ("2", "Second", [], ["a.py", "b.py"]),
    ]


def test_a_refused_task_changes_nothing(project):
    project.commit({"plan.md": PLANS["speckit"]})
    before = project.snapshot()
    assert "T003" in project.phasegate("add", "D", "--item", "plan.md", "--after", "T033", expect=2).text
    assert project.snapshot() == before


@pytest.mark.parametrize("edit", ["  - Check: `true`\n", ""])
def test_an_edit_mid_run_is_recorded_and_a_lost_check_flagged(project, edit):
    check = "  - Check: `test -f T2.txt`\n"
    project.commit({"plan.md": f"- [ ] T1 A\n- [ ] T2 B\n{check}"})
    project.run(WORKS, "--task", "T1", "--check", "test -f README.md")
    project.edit("plan.md", check, edit)
    added = project.phasegate("add", "C", "--json").json
    assert (added["task"]["id"], len(added["flags"]), project.flags()) == ("T3", 1, ["check-changed"])
    assert project.git("status", "--porcelain") == ""
    assert "Plan or checks changed" in project.document("EXECUTION_LOG.md")
    assert project.states() == {"T1": "done", "T2": "ready", "T3": "waiting"}


def test_a_task_with_no_id_stays_done_when_another_is_put_above_it(project):
    project.commit({"plan.md": PLANS["checklist"]})
    project.run(WORKS, "--task", "1")
    project.write({"plan.md": "- [ ] Sooner\n" + project.read("plan.md")})
    assert [state == "done" for state in project.states().values()] == [False, True, False]


def test_inferred_order_stays_with_the_item(project):
    project.commit({"plan.md": "- [ ] T1 Write a.py\n- [ ] T2 Write b.py\n- [ ] T3 Write c.py\n- [ ] T4 Fix b.py\n"})
    assert "T2  (both name b.py)" in project.phasegate("show", "plan.md", "--infer-parallel").out
    project.run(WORKS, "--infer-parallel", "--task", "T3")
    assert project.clone().states() == {"T1": "ready", "T2": "ready", "T3": "done", "T4": "waiting"}
    project.run(WORKS, "--task", "T2")
    assert project.states()["T4"] == "ready"


def test_a_plan_of_steps_runs_to_its_archive_untouched(project):
    project.commit({"plan.md": STEPS})
    assert 'read as the tasks: 2 steps under "Changes"' in project.run(WORKS, "--dry-run").text
    project.run(WORKS, "--check", "true")
    assert project.landed() == ["1", "2"] and project.document("plan.md") == STEPS
    assert "Apples rot." in project.brief("2.1")
    project.phasegate("verify")


@pytest.mark.parametrize(
    ("path", "text", "item", "landed"),
    [
        ("apples.plan.md", CURSOR, "apples", ["pack", "pick"]),
        ("ralph/prd.json", RALPH, "prd", ["US-1", "US-3"]),
        ("docs/TODO.md", "- [ ] Pick\n", "TODO", ["1"]),
        ("tracks/apples/plan.md", COPILOT, "apples", ["TASK-002", "TASK-003"]),
    ],
    ids=["cursor", "ralph", "todo", "beside a spec"],
)
def test_the_archive_leaves_a_file_where_it_is_looked_for(project, path, text, item, landed):
    project.commit({path: text, "tracks/apples/spec.md": "# Apples\n"})
    project.run(WORKS, "--check", "true", target=path)
    assert sorted(project.landed()) == landed
    assert project.document(path.rpartition("/")[2], item) == project.read(path) != text
    assert all(task.done for task in read_plan(project.read(path).encode(), path).tasks)
    project.phasegate("verify")
    project.run(WORKS, target=path)
    assert len(project.calls()) == len(landed)


def test_no_agent_takes_what_is_for_a_person(project):
    project.commit({"01-PLAN.md": GSD})
    waiting = project.run(WORKS, target="01-PLAN.md", expect=3)
    assert "task 3 is for a person to do" in waiting.text and "phasegate done 3" in waiting.text
    project.phasegate("done", "3")
    assert project.calls() == ["1.1"] and project.flags("01-PLAN") == ["manual"]


def test_a_manual_box_is_ticked_only_once_a_person_has_confirmed_it(project):
    text = "## Step 1: Pick\n#### Manual verification\n- [ ] It is ripe\n"
    text += "## Step 2: Manually check the scale\n- [ ] It is level\n## Step 3: Pack\n"
    project.commit({"TODO.md": text})
    project.run(WORKS, "--check", "true", target="TODO.md", workflow="reviewed", expect=3)
    assert project.calls() == ["1.1", "3.1"] and project.read("TODO.md") == text
    project.phasegate("approve")
    project.run(WORKS, target="TODO.md", workflow=None)
    assert project.read("TODO.md") == text.replace("[ ]", "[x]")
    project.phasegate("verify")


def test_the_list_that_was_chosen_stays_with_the_item(project):
    project.commit({"plan.md": TWO_LISTS})
    project.run(expect=2)
    assert "Left out: 2 steps" in project.phasegate("show", "plan.md", "--tasks", "Migration plan").out
    project.run(WORKS, "--tasks", "Migration plan", "--task", "1")
    assert "keeps the list" in project.run(WORKS, "--tasks", "Changes", expect=2).err
    project.phasegate("lint", "plan.md")
    project.run(WORKS, "--task", "2")
    assert "Switch" in project.brief("2.1")


def test_an_item_keeps_the_reading_that_it_started_with(project):
    project.commit({"plan.md": "- [ ] 1.0 Harvest\n  - [ ] 1.1 Pick\n"})
    earlier = Project(project.root, how_to_read=HowToRead(version=1))
    run_item(earlier, str(project.root / "plan.md"), Options(no_agent=True, workflow="quick"), lambda update: None)
    project.run(WORKS, "--check", "true")
    assert project.landed() == ["1.0", "1.1"]


def test_a_plan_is_drafted_from_any_other_file(project):
    project.write({"notes.txt": "Somebody should pick the apples."})
    assert "new NAME --from notes.txt" in project.phasegate("show", "notes.txt", expect=2).err
    draft = "printf '# Apples\\n### Task 1: Pick\\n- Check: `true`\\n- [ ] Pick\\n' > agent-work/apples/PLAN.md"
    project.phasegate("new", "apples", "--from", "notes.txt", "--agent-cmd", project.agent(draft))
    assert "Somebody should pick the apples." in project.brief(project.calls()[0])
    assert [task["title"] for task in project.phasegate("show", "apples", "--json").json["tasks"]] == ["Pick"]


def test_a_fix_is_held_to_what_verifies_the_whole_plan(project):
    project.commit({"plan.md": STEPS})
    project.run(WORKS, "--check", "true", workflow="reviewed", expect=3)
    project.phasegate("reject", "-m", "major: 1.txt:1 wrong", expect=None)
    assert "`test -f 1.txt` failed" in project.run("rm 1.txt", "--attempts", "1", workflow=None, expect=1).text
