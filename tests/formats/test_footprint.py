"""What an item leaves in its pull request."""

from posixpath import basename

from tests.reviews.desk import find
from tests.sandbox import WORKS, Sandbox, task
from tests.verify.auditor import squash

REPORTS = "echo 'I wrote the part, and ran its check. It passes, and nothing else had to change.'"


def seven_tasks(project, script=WORKS):
    tasks = (task(number, check=f"seq 500; test -f {number}.txt") for number in range(1, 8))
    project.plan(*tasks, head="## Validation Commands\n\n- `seq 500`")
    project.run(f"{script}; {REPORTS}", workflow="reviewed", expect=3)


def bookkeeping(project):
    return {path: project.read(path) for path in project.files() if path.startswith("agent-work/")}


def other_commits(project):
    return int(project.git("rev-list", "--count", "main..HEAD")) - len(project.landed())


def test_seven_flawless_tasks_leave_little(project, once):
    once(seven_tasks, project)

    for step in ("status", "approve"):
        project.phasegate(step)
        files = bookkeeping(project)
        assert len(files) <= 8
        assert sum(len(text.encode()) for text in files.values()) <= 25_000
        assert sum(text.count("\n") for path, text in files.items() if not basename(path).startswith("plan")) <= 300
        assert other_commits(project) <= 3

    marks = project.git("check-attr", "linguist-generated", "--", *files).split("\n")
    assert [basename(line.partition(":")[0]) for line in marks if not line.endswith(": set")] == [
        "complete.log",
        "plan.md",
    ]
    assert project.document("complete.log").count("\n") <= 40


def test_a_round_adds_two_commits_and_a_failed_attempt_none(project, once):
    once(seven_tasks, project)
    project.phasegate("reject", "-m", "major: 1.txt:1 too short")
    script = "if [ $PHASEGATE_ATTEMPT = 1 ]; then exit 1; fi; echo more >> 1.txt"
    project.run(script, workflow=None, expect=3)
    project.phasegate("approve")

    assert (project.calls()[-1], other_commits(project)) == ("fix-1.2", 5)


def test_two_branches_that_each_added_records_merge_with_plain_git(project):
    project.plan(task(1), task(2), task(3))
    project.run(WORKS, "--task", "1")
    other = project.clone()
    other.phasegate("note", "From elsewhere.")
    project.run(WORKS, "--task", "2")

    project.git("pull", "-q", "--no-rebase", "--no-edit", str(other.root))
    project.run()

    assert "From elsewhere." in project.document("EXECUTION_LOG.md")
    project.phasegate("verify", "--base", "main")


def test_a_review_whose_blank_sheet_is_lost_is_written_again(project):
    project.plan()
    project.run(workflow="reviewed", expect=3)
    find(project, "minor: a name")
    project.git("commit", "-qam", "Half a review")
    squash(project)
    project.git("clone", "-q", "--no-local", ".", str(project.root.with_name("clone")))
    (clone := Sandbox(project.root.with_name("clone"))).identify()
    clone.git("branch", "main", "origin/main")

    assert "was written again" in clone.phasegate("run", "--no-agent", expect=3).out
    assert clone.phasegate("approve", "--json").json["standing"] == "complete"
