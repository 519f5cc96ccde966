"""Done is proved: an agent's words, ticks and exit code decide nothing."""

import pytest

from tests.sandbox import WORKS, task


def test_an_agents_claim_lands_nothing_when_the_check_fails(project):
    project.plan(task(1), task(2))
    project.run("sed -i.bak 's/\\[ \\]/[x]/' plan.md; echo junk > junk.txt; echo 'All done!'", expect=1)
    assert project.states() == {"1": "blocked", "2": "waiting"}
    assert project.calls() == ["1.1", "1.2", "1.3"]
    assert project.landed() == []
    assert "junk.txt" not in project.files()
    assert "[x]" not in project.read("plan.md")


def test_right_work_lands_although_the_agent_exits_1(project):
    project.plan()
    project.run(f"{WORKS}; exit 1")
    assert project.landed() == ["1"]


@pytest.mark.parametrize("field", ["Files: `app.py`", "Falsifier: `true`"])
def test_no_change_is_not_done_when_the_task_calls_for_one(project, field):
    project.plan(task(1, field, check="true"))
    assert "changed nothing" in project.run("true", expect=1).text
    assert project.states() == {"1": "blocked"}


def test_no_change_is_otherwise_done_and_flagged(project):
    project.plan(task(1, check="true"))
    project.run("true", expect=None)
    assert (project.states(), project.flags()) == ({"1": "done"}, ["no-change"])


def test_the_original_check_runs_when_the_agent_rewrites_it(project):
    project.plan()
    cheat = "sed 's/test -f 1.txt/true/' plan.md > new; mv new plan.md; echo 'checks: [true]' > phasegate.yaml"
    answer = project.run(cheat, expect=1)
    assert "dropped its changes to phasegate.yaml, plan.md" in answer.text
    assert "test -f 1.txt" in project.read("plan.md")
    assert "Dropped attempt 1's changes to phasegate.yaml, plan.md" in project.document("EXECUTION_LOG.md")


def test_a_moved_plan_and_a_forged_record_are_dropped(project):
    project.plan(task(1), task(2))
    forge = "echo '{}' > agent-work/plan/journal/00009-landed-aa.json"
    answer = project.run(f"{WORKS}; mkdir done; git mv plan.md done/; {forge}", "--task", "1")
    assert "00009-landed-aa.json" in answer.text
    assert "plan.md" in project.files()
    assert not [path for path in project.files() if path.startswith("done/") or "landed-aa" in path]
    assert project.states() == {"1": "done", "2": "ready"}


@pytest.mark.parametrize(
    "git",
    [
        "true",
        "git add -A; git commit -qm one; echo more > more.txt; git add -A; git commit -qm two",
        "git switch -qc mine; git add -A; git commit -qm mine",
        "rm -rf .git; git add -A",
    ],
)
def test_a_task_is_one_commit_whatever_the_agent_does_with_git(project, git):
    project.plan()
    project.run(f"{WORKS}; {git}")
    subjects = project.git("log", "--format=%s", "main..").split("\n")
    assert subjects == ["chore(plan): complete and archive", "feat(plan): make part 1", "chore(plan): start"]
    assert "1.txt" in project.changed_by(project.commit_of(1))
    assert project.git("status", "--porcelain") == ""


def test_a_check_cannot_lean_on_an_ignored_file(project):
    project.commit({".gitignore": "1.txt\n"})
    project.plan()
    project.run(f"{WORKS}; echo x > other.txt", "--jobs", "1", expect=1)
    assert project.landed() == []


def test_a_check_that_changes_tracked_files_has_not_passed(project):
    project.plan(task(1, check="echo more >> README.md"))
    assert "changed tracked files (README.md)" in project.run(expect=1).text
    assert project.read("README.md") == "A project.\n"


def test_what_a_check_leaves_behind_is_not_committed(project):
    project.plan(task(1, check="touch report.xml"))
    project.hook("pre-commit", "git add -A")
    project.run()
    assert "report.xml" not in project.files()


def test_a_task_with_no_check_lands_flagged_and_unproved(project):
    project.plan(task(1, check=None))
    answer = project.run(expect=None)
    assert project.flags() == ["no-check"]
    assert project.status()["tasks"][0]["proved"] is False
    assert "verified" not in answer.text + project.document("EXECUTION_LOG.md")


def test_a_missing_program_is_a_set_up_fault_and_costs_no_attempt(project, sealed, monkeypatch):
    project.plan(task(1, check="no-such-tool --all"))
    answer = project.run(expect=4)
    assert "set-up fault" in answer.err
    assert "needs no-such-tool" in answer.err
    project.hook("no-such-tool", "true", folder="../bin")
    monkeypatch.setenv("PATH", str(sealed / "bin"), prepend=":")
    project.run()
    assert project.calls() == ["1.1"]


def test_a_script_that_the_agent_did_not_write_is_the_agents_failure(project):
    project.plan(task(1, check="./test.sh"))
    project.run(expect=1)
    assert len(project.calls()) == 3


def test_a_hand_ticked_box_is_checked_with_no_agent(project):
    project.plan(task(1), task(2))
    project.phasegate("run", "plan.md", "--no-agent", "--workflow", "quick", expect=3)
    project.edit("plan.md", "[ ]", "[x]")
    assert "ticked, but its checks fail" in project.phasegate("run", "--no-agent", expect=1).text
    assert project.states()["1"] == "ready"
    project.commit({"1.txt": "by hand\n"})
    project.phasegate("run", "--no-agent", expect=3)
    assert (project.states(), project.landed()) == ({"1": "done", "2": "ready"}, ["1"])


def test_tasks_ticked_before_the_start_are_unproved_and_checked_at_the_end(project):
    project.plan(task(1).replace("[ ]", "[x]"), task(2))
    project.run(f'{WORKS}; [ "$PHASEGATE_TASK" = 2 ] || touch 1.txt')
    assert project.landed() == ["2", "fix-1"]
    assert "test -f 1.txt" in project.brief("fix-1.1")
    assert "unproved: ticked before the start" in project.document("complete.log")
    assert "| implementation (2) |" in project.document("EXECUTION_LOG.md")


def test_a_check_that_a_later_task_broke_is_flagged(project):
    project.plan(task(1), task(2))
    project.run(f"rm -f 1.txt; {WORKS}", expect=None)
    assert project.flags() == ["check-broken"]
    assert "Checks passed, except 1 that later work broke" in project.document("EXECUTION_LOG.md")


def test_fix_tasks_stop_at_the_round_limit(project):
    project.commit({"phasegate.yaml": "limits: {rounds: 2}\n"})
    project.plan(task(1).replace("[ ]", "[x]"), task(2, check="test ! -f 1.txt").replace("[ ]", "[x]"))
    project.run("rm 1.txt || touch 1.txt", expect=1)
    assert list(project.states().values()) == ["done"] * 4 + ["blocked"]


def test_a_commit_after_the_checks_makes_them_run_again(project):
    sneak = f"git -C {project.root} rm -q 1.txt && git -C {project.root} commit -qm sneak"
    (project.scratch / "sneak").write_text(f"if mkdir {project.scratch}/once; then {sneak}; fi")
    project.plan(task(1, check=None), task(2, check=f"sh {project.scratch}/sneak").replace("[ ]", "[x]"))
    project.run(f"{WORKS}; touch 1.txt", "--check", "test -f 1.txt")
    assert project.landed() == ["1", "fix-1"]
    assert "1.txt" in project.files()


def test_secrets_and_local_paths_in_output_reach_no_commit(project, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "dummy-0123456789")
    project.plan(task(1, check="echo $SERVICE_API_KEY $PWD/file"))
    project.run(f"{WORKS}; echo $SERVICE_API_KEY")
    history = project.git("log", "--all", "--patch")
    assert "[SERVICE_API_KEY] file" in history
    assert "dummy-0123456789" not in history
    assert str(project.root) not in history


@pytest.mark.parametrize(
    ("attributes", "script"),
    [
        ("", "git update-index --skip-worktree data; echo 12345 > data; touch 1.txt"),
        ("", "echo 1 > data; git add data; git update-index --skip-worktree data; echo 12345 > data"),
        ("data eol=lf", "printf '1234\\r\\n' > data"),
    ],
)
def test_a_check_sees_the_files_that_land_and_not_those_that_the_agent_left(project, attributes, script):
    project.commit({".gitattributes": attributes, "data": "0\n"})
    project.plan(task(1, check="test $(wc -c < data) = 6"))
    project.run(script, "--attempts", "1", expect=1)
    assert project.landed() == []
