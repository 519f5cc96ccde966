"""The review asks whether the work was done, and `status` says why a run has stopped."""

import signal

from tests.sandbox import WORKS, task, until, wait_for

LONG = "seq 100 > a.py; echo b > b.py"


def review(project):
    return project.document("CODE_REVIEW.md")


def test_a_task_is_shown_with_what_was_asked_said_and_left_untouched(project):
    project.plan(task(1, "Files: `1.txt`, `docs/parts.md`"), head="## Requirements\n\n- R1: parts\n- R2: a box\n")
    project.commit({"plan.md": project.read("plan.md").replace("Write part 1", "Write part 1, for R1")})
    project.run(f"{WORKS}; echo 'I left the page for later.'", workflow="reviewed", expect=3)
    assert "| Write part 1, for R1 | I left the page for later. |" in review(project)
    assert "Task 1 names docs/parts.md, and never touched that." in review(project)
    assert "no task covers R2" in review(project)


def test_a_finding_is_answered_only_by_a_change_at_its_place(project):
    project.plan(task(1, check="true"))
    project.run(LONG, workflow="reviewed", expect=3)
    findings = ["major: a.py:2 wrong number", "major: a.py:90 too long", "major: b.py:1 unsafe", "minor: a.py:3 odd"]
    project.phasegate("reject", *(word for finding in findings for word in ("-m", finding)), expect=None)
    project.run(
        "perl -pi -e s/^2$/two/ a.py; echo 'Mended a.py. I declined b.py, which is safe.'", workflow=None, expect=3
    )
    rows = {finding: next(line for line in review(project).split("\n") if finding[7:] in line) for finding in findings}
    assert "(task fix-1) | Mended a.py. |" in rows[findings[0]] and "+two" in review(project)
    assert "nothing: a.py was changed, but not near line 90" in rows[findings[1]]
    assert "nothing: b.py was not changed | I declined b.py, which is safe. |" in rows[findings[2]]
    assert review(project).count("- [ ] Put right, or rightly declined") == 3


def test_a_paused_run_says_so_until_the_next_one(project):
    project.plan(task(1, check="no-such-program"))
    project.run(expect=4)
    status = project.status()
    assert (status["standing"], status["next"]) == ("waiting", "phasegate run plan")
    assert "its run paused at 20" in status["reason"] and "no-such-program" in status["reason"]
    project.commit({"plan.md": project.read("plan.md").replace("no-such-program", "true")})
    project.run(WORKS, "--until", "verification", expect=3)
    assert "paused" not in project.status()["reason"]


def test_a_killed_run_says_so(project):
    project.plan(task(1))
    began, go = project.scratch / "began", project.scratch / "go"
    run = project.spawn("run", "plan.md", "--agent-cmd", f"touch {began}; {until(f'[ -f {go} ]')}")
    wait_for(began.exists)
    run.send_signal(signal.SIGKILL)
    run.wait()
    go.touch()
    assert "its run was killed" in project.status()["reason"]
