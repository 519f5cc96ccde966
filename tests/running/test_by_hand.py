"""`start`, `done` and `undo`: a person, or their interactive agent, works in the checkout."""

import json

import pytest

from tests.sandbox import WORKS, plan_text, task, until, wait_for
from tests.syncing.moves import shared

pytestmark = pytest.mark.scenario


@pytest.fixture
def started(project):
    project.plan(task(1), task(2), task(3, "After: none"))
    project.write({"README.md": "My own edit.\n", "notes.txt": "My own notes.\n"})
    project.brief_text = project.phasegate("start", "1", "--item", "plan.md", "--as", "Pat", "--workflow", "quick").out
    return project


def test_start_prints_the_brief_and_holds_the_task(started):
    assert "Write part 1" in started.brief_text
    assert "`phasegate done 1 --item plan`" in started.brief_text
    assert started.states() == {"1": "running", "2": "waiting", "3": "ready"}
    assert "Pat has already started" in started.phasegate("start", "1", expect=4).err
    assert "waits for task 1" in started.phasegate("start", "2", expect=2).err
    started.run(expect=3)
    assert started.calls() == ["3.1"]
    started.phasegate("start", "1", "--release")
    started.run()


def test_a_refused_start_starts_no_item(project):
    project.plan(task(1), task(2))
    before = project.git("for-each-ref")
    project.phasegate("start", "2", "--item", "plan.md", expect=2)
    assert project.git("for-each-ref") == before


def test_done_lands_what_changed_since_the_start_and_nothing_that_was_dirty(started):
    started.write({"1.txt": "done\n", "deep/er.txt": "more\n", "notes.txt": "More notes.\n"})
    assert "notes.txt was already changed" in started.phasegate("done", "1", "-m", "Decisions: plain text").out
    code = [path for path in started.changed_by(started.commit_of("1")) if not path.startswith("agent-work")]
    assert code == ["1.txt", "deep/er.txt", "plan.md"]
    assert started.git("status", "--porcelain") == " M README.md\n?? notes.txt"
    assert "Done by Pat" in started.document("EXECUTION_LOG.md")


def test_a_failing_check_leaves_the_work_where_it_is(project):
    project.plan(task(1, check="cat 1.txt && grep -q right 1.txt"))
    project.phasegate("start", "1", "--item", "plan.md")
    project.write({"1.txt": "wrong answer\n"})
    before = project.git("for-each-ref"), project.git("status", "--porcelain")
    assert "wrong answer" in project.phasegate("done", "1", expect=1).err
    assert (project.git("for-each-ref"), project.git("status", "--porcelain")) == before
    project.write({"1.txt": "right\n"})
    project.phasegate("done", "1")


def test_a_check_cannot_pass_on_a_file_that_stays_out(project):
    project.plan()
    project.write({"1.txt": "there before the start\n"})
    project.phasegate("start", "1", "--item", "plan.md")
    project.phasegate("done", "1", expect=1)
    project.phasegate("done", "1", "1.txt")


def test_with_no_start_done_asks_which_files(project):
    project.plan(task(1), task(2))
    project.write({"1.txt": "one\n", "2.txt": "two\n"})
    assert "--all" in project.phasegate("done", "1", "--item", "plan.md", expect=2).err
    assert "nope.txt has no" in project.phasegate("done", "1", "nope.txt", "--item", "plan.md", expect=2).err
    project.phasegate("done", "1", "1.txt", "--item", "plan.md")
    assert "2.txt" not in project.files()
    project.phasegate("done", "2", "--all")
    assert project.git("status", "--porcelain") == ""


def test_deletions_staged_files_and_a_formatting_hook_all_land(project):
    project.plan()
    project.hook("pre-commit", "[ ! -f 1.txt ] || { echo formatted > 1.txt; git add 1.txt; }")
    project.phasegate("start", "1", "--item", "plan.md")
    project.write({"1.txt": "raw\n"})
    project.git("add", "1.txt")
    project.git("rm", "-q", "README.md")
    project.phasegate("done", "1")
    assert (project.read("1.txt"), project.git("status", "--porcelain")) == ("formatted\n", "")
    assert "README.md" not in project.files()


def test_work_that_was_committed_after_the_start_counts(started):
    started.commit({"1.txt": "done\n"})
    started.phasegate("done", "1")
    assert (started.states()["1"], started.flags()) == ("done", [])


def test_two_claims_in_one_checkout_keep_to_the_files_that_they_name(project):
    project.plan(task(1, "Files: `1.txt`"), task(2, "After: none", "Files: `2.txt`"))
    for number in "12":
        project.phasegate("start", number, "--item", "plan.md")
    project.write({"1.txt": "one\n", "2.txt": "two\n"})
    project.phasegate("done", "1")
    assert project.git("status", "--porcelain") == "?? 2.txt"


def test_of_several_processes_that_claim_one_task_exactly_one_wins(project):
    project.plan()
    racers = [project.spawn("start", "1", "--item", "plan.md", "--as", f"racer {n}") for n in range(4)]
    outputs = [racer.communicate()[0] for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0, 4, 4, 4], outputs


def test_next_start_gives_each_racer_a_task_of_its_own(project):
    project.plan(task(1), task(2, "After: none"), task(3))
    racers = [project.spawn("next", "plan.md", "--start", "--json") for _ in range(3)]
    answers = [json.loads(racer.communicate()[0].splitlines()[-1]) for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0, 0, 3]
    assert sorted(answer["task"]["id"] for answer in answers if "task" in answer) == ["1", "2"]
    assert project.phasegate("next", "--json").json["ready"] == []


def test_a_task_that_a_run_is_doing_cannot_be_claimed(project):
    project.plan()
    agent = project.agent(f"{until(f'test -f {project.scratch}/go')}; {WORKS}")
    run = project.spawn("run", "plan.md", "--workflow", "quick", "--agent-cmd", agent)
    wait_for(project.calls)
    assert "a run is working on task 1" in project.phasegate("start", "1", expect=4).err
    (project.scratch / "go").touch()
    run.communicate()
    assert run.returncode == 0


def test_undo_reverts_the_code_reopens_the_task_and_names_its_dependents(project):
    project.plan(task(1, "Manual: look at it"), task(2), task(3))
    project.run(workflow="reviewed", expect=3)
    answer = project.phasegate("undo", "1", "--json").json
    assert (answer["reverted"], answer["dependents"], answer["flags"]) == (["1.txt"], ["2", "3"], [])
    assert (answer["phase"], project.states()["1"], project.landed()) == ("implementation", "ready", ["1", "2", "3"])
    assert "- [ ] Write part 1" in project.read("plan.md")
    assert not (project.root / "1.txt").exists()
    project.run(workflow="reviewed", expect=3)
    assert project.calls()[-1] == "1.2"
    assert project.status()["tasks"][0]["commit"] == project.commit_of("1").split()[0]


def test_undo_that_conflicts_changes_nothing(project):
    project.plan(task(1), task(2), task(3, check="false"))
    project.run(f"{WORKS}; echo $PHASEGATE_TASK > README.md", "--attempts", "1", expect=1)
    before = project.git("rev-parse", "HEAD")
    assert "phasegate undo 2" in project.phasegate("undo", "1", expect=1).err
    assert "has not landed" in project.phasegate("undo", "3", expect=2).err
    assert project.git("rev-parse", "HEAD") == before
    for number in "21":
        project.phasegate("undo", number)
    assert project.read("README.md") == "A project.\n"


GROUPS = plan_text("## Phase 1: Set up\n\n", task(1), task(2), task(3), "## Phase 2: Build\n\n", task(4), task(5))
EACH = 'for n in $(echo $PHASEGATE_TASK | tr , " "); do echo $n > $n.txt; done'


def test_by_group_makes_one_call_and_one_commit_for_each_group(project):
    project.commit({"plan.md": GROUPS})
    status = json.loads(project.run(EACH, "--by-group", "--json").out)
    assert project.calls() == ["1,2,3.1", "4,5.1"]
    assert "Write part 3" in project.brief("1,2,3.1")
    assert project.landed() == list("12345")
    assert len({row["commit"] for row in status["tasks"]}) == 2
    assert all(row["proved"] for row in status["tasks"])


def test_a_group_is_given_out_twenty_tasks_at_a_time(project):
    project.plan("## Phase 1: All\n\n", *(task(number, check=False) for number in range(1, 23)))
    project.run(EACH, "--by-group", "--check", "true")
    assert [len(call.split(",")) for call in project.calls()] == [20, 2]


def test_a_group_that_fails_together_goes_on_one_task_at_a_time(project):
    project.commit({"plan.md": GROUPS})
    project.run(f"{EACH}; rm -f 2.txt", "--by-group", "--attempts", "1", expect=1)
    assert project.calls() == ["1,2,3.1", "1.1", "2.1"]
    assert list(project.states().values()) == ["done", "blocked", "waiting", "waiting", "waiting"]


def with_new_files(project):
    project.plan(task(1, "Files: `1.txt`"), task(2))
    project.phasegate("start", "1", "--item", "plan.md")
    project.write({"1.txt": "", "README.md": "Changed.\n", "notes.tmp": "", "helper.py": ""})


def test_done_lists_its_new_files_and_a_dry_run_changes_nothing(project):
    with_new_files(project)
    before = project.snapshot()

    preview = project.phasegate("done", "1", "--dry-run", "--json").json
    assert (preview["new"], preview["unnamed"]) == (["1.txt", "helper.py", "notes.tmp"], ["helper.py", "notes.tmp"])
    assert "changed  README.md" in project.phasegate("done", "1", "--dry-run").out
    assert project.snapshot() == before
    assert "3 new files: 1.txt, helper.py, notes.tmp" in project.phasegate("done", "1").out


def test_in_a_terminal_done_asks_about_files_that_the_task_does_not_name(project, typing):
    with_new_files(project)
    typing("n", "y", "n")

    assert "1.txt is new" not in project.phasegate("done", "1").err
    assert project.git("status", "--porcelain") == "?? notes.tmp"


def test_undo_names_the_work_that_really_conflicts(project):
    project.commit({"shared.txt": shared()})
    project.plan(task(1), task(2), task(3))
    lines = "case $PHASEGATE_TASK in 3) n=11;; *) n=2;; esac"
    project.run(f'{WORKS}; {lines}; sed "$n s/$/+/" shared.txt > new; mv new shared.txt', workflow="reviewed", expect=3)

    assert project.phasegate("undo", "1", "--json", expect=1).json["error"]["hint"].endswith("undo 2 --item plan")

    project.commit({"3.txt": "By hand.\n"}, "Polish it")
    assert "(Polish it), which is no task's" in project.phasegate("undo", "3", expect=1).err
