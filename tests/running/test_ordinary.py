"""An agent is never called again for something that it cannot change."""

import pytest

from orchestrator.items.messages import _conventional
from tests.reviews.desk import reviewer, reviews, verdict
from tests.sandbox import WORKS, plan_text, task, until, wait_for


def checked_by(project, command):
    project.plan(head=f"## Validation Commands\n\n- `{command}`")


@pytest.mark.parametrize(
    ("title", "summary"),
    [
        ("Add a note.", "add a note"),
        ("CSV writer", "`CSV` writer"),
        ("Login.tsx too", "`Login.tsx` too"),
        ("2FA", "2FA"),
    ],
)
def test_a_default_subject_is_conventional(title, summary):
    assert _conventional(title) == summary


def test_a_refused_message_pauses_and_names_the_setting(project):
    project.plan()
    project.hook("commit-msg", 'grep -q "^chore\\|^ABC-1" "$1"')

    assert "`commits:` in phasegate.yaml" in project.run(expect=4).err
    project.commit({"phasegate.yaml": 'commits: {task: "ABC-1 {summary}"}\n'}, "chore: settings")
    project.phasegate("run")

    assert project.calls() == ["1.1"]
    assert "ABC-1 Make part 1" in project.git("log", "--format=%s")


def test_a_check_that_trips_only_on_our_files_pauses(project):
    project.commit({"lint.sh": '! git grep -l "Execution log" -- . ":!lint.sh" $(cat ignored 2>/dev/null)\n'})
    checked_by(project, "sh lint.sh")

    assert "fails only on agent-work" in project.run(expect=4).err
    project.commit({"ignored": ":!agent-work"})
    project.phasegate("run")
    assert project.calls() == ["1.1"]


def test_a_missing_sibling_is_named_before_any_agent_and_its_remedy_works(project):
    (project.root.parent / "common").mkdir()
    (project.root.parent / "common/vars").touch()
    checked_by(project, "cat ../common/vars")

    remedy = project.run(WORKS, "--json", expect=4).json["error"]["hint"].partition("with: ")[2].partition("\n")[0]
    assert project.calls() == []
    project.commit({"phasegate.yaml": f"setup: {remedy}\n"})
    project.phasegate("run")


def test_an_ignored_file_that_the_base_needs_is_named(project):
    project.commit({".gitignore": "local.conf\n", "test.sh": "cat local.conf\n"})
    project.write({"local.conf": ""})
    checked_by(project, "sh test.sh")

    assert ".worktreeinclude" in project.run(expect=4).err
    assert project.calls() == []


def test_checks_know_that_nobody_is_watching(project):
    project.plan(task(1, check='test -f 1.txt && test -n "$CI"'))
    project.run(f'test -z "$CI" && {WORKS}')


def test_a_check_that_watches_anyway_pauses(project):
    project.commit({"phasegate.yaml": "limits: {idle: 1}\n"})
    project.plan(task(1, check="echo Watching for file changes; sleep 30"))

    assert "watches for changes" in project.run(expect=4).err
    assert project.calls() == ["1.1"]


def test_the_work_of_an_agent_that_never_exits_is_checked_and_flagged(project):
    project.commit({"phasegate.yaml": "limits: {idle: 1}\n"})
    project.plan()
    project.run(f"{WORKS}; sleep 30", expect=3)

    assert (project.calls(), project.landed(), project.flags()) == (["1.1"], ["1"], ["stopped"])


def test_what_tools_leave_is_not_committed_though_nothing_ignores_it(project):
    project.plan(task(1), task(2))
    litter = "mkdir -p web/node_modules/a __pycache__; touch web/node_modules/a/x.js __pycache__/x.pyc web/app.js"
    project.run(f"{WORKS}; {litter}; git add -A", "--task", "1")
    project.write({"2.txt": "", "node_modules/b.js": ""})
    project.phasegate("done", "2", "--all")

    assert [path for path in project.files() if path.endswith((".js", ".pyc"))] == ["web/app.js"]


def test_the_checkout_remembers_the_agents_and_a_clone_does_not(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1", "--reviewer-cmd", reviewer(project, verdict("PASS")), workflow="reviewed")
    assert project.clone().phasegate("run", "--json", expect=4).json["error"]["code"] == "no-agent"
    project.phasegate("run", "--no-agent", expect=3)
    assert project.calls() == ["1.1"]

    said = project.phasegate("run", expect=3).out

    assert ("using --agent-cmd" in said, "using --reviewer-cmd" in said) == (True, True)
    assert (project.calls(), reviews(project)) == (["1.1", "2.1"], 1)


def test_recheck_lands_the_kept_work_with_no_agent(project):
    project.plan(task(1, check=f"test -f 1.txt && grep -q up {project.scratch}/database"))
    (project.scratch / "database").write_text("down")
    project.run(WORKS, "--attempts", "1", expect=1)

    project.phasegate("retry", "1", "--recheck", expect=1)
    (project.scratch / "database").write_text("up")
    project.phasegate("run")

    assert (project.calls(), project.landed()) == (["1.1"], ["1"])
    project.phasegate("verify", "--base", "main")


def test_settings_that_are_committed_during_a_run_apply_to_it(project):
    project.commit({".gitignore": "tool\n"})
    project.plan(task(1, check="test -f 1.txt && test -f tool"))
    run = project.spawn(
        "run",
        "plan.md",
        "--workflow",
        "quick",
        "--agent-cmd",
        project.agent(f"{until(f'[ -e {project.scratch}/go ]')}; {WORKS}"),
    )
    wait_for(project.calls)
    assert "Task 1 is being worked on" in project.phasegate("log", "--task", "1").out
    project.commit({"phasegate.yaml": "setup: touch tool\n"})
    (project.scratch / "go").touch()

    assert "applies from now on" in run.communicate()[0]
    assert (run.returncode, project.calls()) == (0, ["1.1"])


@pytest.mark.parametrize(("tasks", "jobs"), [(5, 1), (5, 4), (2, 4)])
def test_an_agent_that_fails_at_once_on_several_tasks_pauses_the_run(project, tasks, jobs):
    project.plan(*(task(number, "After: none") for number in range(1, tasks + 1)))

    assert (
        "the service is down" in project.run("echo the service is down >&2; exit 1", "--jobs", str(jobs), expect=4).err
    )
    project.run()

    assert {row["attempts"] for row in project.status()["tasks"]} == {1}


def test_one_task_that_crashes_its_agent_is_blocked_and_the_rest_go_on(project):
    project.plan(*(task(number, "After: none") for number in (1, 2, 3)))
    project.run(f"[ $PHASEGATE_TASK != 1 ] && {WORKS}", expect=1)

    assert project.states() == {"1": "blocked", "2": "done", "3": "done"}


def test_until_stops_before_a_phase(project):
    project.plan()
    assert "Did you mean 'verification'" in project.run(WORKS, "--until", "verificaton", expect=2).err
    project.run(WORKS, "--until", "implementation", expect=3)
    assert project.calls() == []

    status = project.run(WORKS, "--until", "verification", "--json", expect=3).json

    assert status["phase"] == "verification" and status["next"].startswith("phasegate run plan ")
    project.phasegate("run")


def test_a_skip_comes_back_as_the_persons_own(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.phasegate("skip", "2", "--reason", "Later.")

    assert "your own skip of task 2" in project.run(expect=3).out


def test_one_suite_is_listed_once(project):
    project.commit({"test_it.py": ""})
    project.write({"plan.md": plan_text(task(1, check="python -m pytest"))})

    assert project.run(WORKS, "--dry-run", "--json").json["tasks"][0]["checks"] == ["python -m pytest"]
