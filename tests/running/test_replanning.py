"""A record belongs to the task that it was about, whatever happens to the plan's numbers."""

import pytest

from orchestrator.journal.marks import mark_of, successors
from orchestrator.plan.model import Task
from tests.sandbox import WORKS, plan_text, task

NAMED = 'touch "$(head -1 "$BRIEF" | cut -d" " -f4).txt"'


def named(number, name, *fields, box=" "):
    lines = "".join(f"- {field}\n" for field in fields)
    return f"### Task {number}: {name}\n\n{lines}- Check: `test -f {name}.txt`\n- [{box}] Write {name}\n\n"


def run_named(project, *args, expect=0):
    brief = f'BRIEF="{project.scratch}/brief-$PHASEGATE_TASK.$PHASEGATE_ATTEMPT"'
    return project.run(f"{brief}; {NAMED}", *args, expect=expect)


def by_hand(project, expect):
    return project.phasegate("run", "plan.md", "--no-agent", "--workflow", "quick", "--check", "true", expect=expect)


@pytest.mark.parametrize("save", ["write", "commit"])
def test_an_inserted_task_is_done_and_a_renumbered_one_is_not_done_again(project, save):
    project.plan(named(1, "a"), named(2, "b", "After: 1"), named(3, "c"))
    run_named(project, "--task", "1")
    run_named(project, "--task", "2")
    first = project.commit_of(1)
    tasks = named(1, "new"), named(2, "a", box="x"), named(3, "b", "After: 2", box="x"), named(4, "c")
    getattr(project, save)({"plan.md": plan_text(*tasks)})
    assert project.states() == {"1": "ready", "2": "done", "3": "done", "4": "ready"}
    run_named(project)
    assert sorted(project.calls()) == ["1.1", "1.1", "2.1", "4.1"]
    assert {"new.txt", "c.txt"} <= set(project.files())
    commits = [row["commit"] for row in project.status()["tasks"]]
    assert (commits[1], len(set(commits)), project.flags()) == (first, 4, [])
    log = project.phasegate("log").out
    assert (log.count("Task 2 landed: a"), log.count("Task 1 landed: new")) == (1, 1)


def test_a_skip_and_a_block_follow_their_tasks(project):
    project.plan(named(1, "a"), named(2, "b"))
    project.run(WORKS, "--attempts", "1", expect=1)
    project.phasegate("skip", "1", "--reason", "not needed")
    project.run(WORKS, "--attempts", "1", expect=1)
    project.write({"plan.md": plan_text(named(1, "new"), named(2, "a"), named(3, "b"))})
    assert project.states() == {"1": "ready", "2": "skipped", "3": "blocked"}
    run_named(project, "--attempts", "1", expect=1)
    assert project.states() == {"1": "done", "2": "skipped", "3": "blocked"}


def test_work_that_waits_to_land_is_not_given_to_another_task(project):
    project.plan(task(1, check="true"))
    project.write({"1.txt": "mine\n"})
    project.run(expect=4)
    (project.root / "1.txt").unlink()
    project.edit("plan.md", "Make part 1", "Other")
    run_named(project)
    assert "Other.txt" in project.files()


def test_a_landed_task_that_is_unticked_and_reworded_is_done_again(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.edit("plan.md", "[x] Write part 1", "[ ] Write part 1 in French")
    assert project.states()["1"] == "ready"
    project.run(f'{WORKS}; echo bonjour >> "$PHASEGATE_TASK.txt"')
    assert project.calls() == ["1.1", "1.2", "2.1"]


def test_an_editor_that_saves_over_the_ticks_undoes_nothing(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.edit("plan.md", "[x]", "[ ]")
    project.run()
    assert project.calls() == ["1.1", "2.1"]


@pytest.mark.parametrize("words", ["Make part 1", "Write part 1"])
def test_a_typo_fix_in_a_landed_task_needs_no_agent_and_keeps_its_flags(project, words):
    project.plan(task(1, "Files: `1.txt`", "Manual: look at it", check=None), task(2))
    project.run(WORKS, "--task", "1", "--check", "true")
    project.edit("plan.md", words, words.replace("part", "the part"))
    assert project.flags() == ["manual"]
    project.run(expect=None)
    assert (project.calls(), project.flags()) == (["1.1", "2.1"], ["manual"])
    assert project.states() == {"1": "done", "2": "done"}


def test_a_task_ticked_before_the_start_can_be_renumbered(project):
    project.plan(named(1, "a", box="x"), named(2, "b"))
    by_hand(project, expect=3)
    project.write({"plan.md": plan_text(named(1, "new"), named(2, "a", box="x"), named(3, "b"))})
    assert project.states() == {"1": "ready", "2": "done", "3": "ready"}


@pytest.mark.parametrize("files", ["src/app.py", "src/", "src/*.py", "app.py"])
def test_a_hand_tick_needs_a_commit_of_the_files_that_the_task_names(project, files):
    project.plan(task(1, f"Files: `{files}`", check=None))
    by_hand(project, expect=3)
    project.edit("plan.md", "[ ]", "[x]")
    project.write({"src/app.py": "pass\n"})
    assert f"no commit of yours changes {files}" in by_hand(project, expect=1).text
    project.commit({"src/app.py": "pass\n"})
    by_hand(project, expect=0)
    assert project.flags() == []


def test_another_tasks_change_does_not_bear_out_a_hand_tick(project):
    project.plan(task(1), task(2, "Files: `1.txt`", check=None), task(3, "After: 1", "Files: `1.txt`", check="ls"))
    project.run(WORKS, "--task", "1")
    project.write({"plan.md": project.read("plan.md").replace("[ ]", "[x]")})
    by_hand(project, expect=1)
    assert (project.landed(), project.flags()) == (["1", "3"], ["no-change"])


@pytest.mark.parametrize("committed", [False, True])
def test_a_moved_plan_does_not_start_a_second_item(project, committed):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.git("mv", "plan.md", "moved.md")
    if committed:
        project.git("commit", "-qm", "Move the plan")
    before = project.git("for-each-ref")
    assert "git mv moved.md plan.md" in project.run(target="moved.md", expect=2).err
    assert project.git("for-each-ref") == before


def test_a_step_that_reads_like_an_order_line_is_not_reworded_by_its_tick(project):
    project.plan(task(1, "[ ] Dependencies: add the parser"), task(2))
    project.run(WORKS, "--task", "1")
    assert [row["state"] for row in project.status()["tasks"]] == ["done", "ready"]


@pytest.mark.parametrize(
    ("now", "unproved"),
    [
        ([(1, "a", "old"), (2, "a", "new")], {"1"}),
        ([(1, "b", "new"), (2, "a", "old"), (3, "a", "new")], {"2"}),
        ([(1, "retitled", "old"), (2, "a", "new")], {"1"}),
        ([(1, "a", "reworded")], {"1"}),
        ([(2, "a", "new")], set()),
        ([(1, "b", "new")], set()),
    ],
)
def test_a_tick_from_before_the_start_stands_for_one_task(now, unproved):
    tasks = [Task(str(number), title, text=text) for number, title, text in now]
    assert successors(tasks, ["1"], ["a"], [mark_of(Task("1", "a", text="old")).words]) == unproved
    assert len(successors(tasks, ["1"], ["a"], [])) == 1


def test_a_hand_tick_is_checked_though_a_namesake_was_ticked_before_the_start(project):
    project.plan(named(1, "a", box="x"), named(2, "a", "Manual: look at it"))
    by_hand(project, expect=None)
    project.commit({"plan.md": project.read("plan.md").replace("[ ]", "[x]"), "a.txt": ""})
    assert "task 2 is ticked, and no record" in project.phasegate("verify", "--base", "main", expect=1).out
    by_hand(project, expect=3)
    assert (project.landed(), project.flags()) == (["2"], ["manual"])


@pytest.mark.parametrize(("line", "calls"), [("- [ ] Write more", 2), ("Use tabs.", 2), ("- Check: \\`true\\`", 1)])
def test_a_task_that_grows_while_its_agent_works_goes_back_at_no_cost(project, line, calls):
    project.plan()
    edit = f'echo "{line}" >> "{project.root}/plan.md"'
    project.run(f"if [ -f 1.txt ]; then touch 2.txt; else {WORKS}; {edit}; fi", "--attempts", "1", expect=None)
    assert (project.calls(), project.landed()) == (["1.1"] * calls, ["1"])
    assert calls == 1 or (line in project.brief("1.1") and "2.txt" in project.files())
