import pytest

from tests.branches import commit_to_main
from tests.pulls.verbs import advance, merge_on_github, phase, squash
from tests.sandbox import plan_text, task

pytestmark = pytest.mark.scenario

WRITES = 'echo "$PHASEGATE_ITEM" >> shared.txt; touch "$PHASEGATE_TASK.txt"'
UPPER = "phasegate/upper"


def stack(project, workflow, expect, between=None):
    plans = {"lower.md": plan_text(task(1)), "upper.md": plan_text(task(2), front="after: lower")}
    project.commit(plans | {"shared.txt": "top\n\n\n\n\nend\n"})
    project.run(WRITES, target="lower.md")
    if between:
        project.commit(between)
    project.run(WRITES, target="upper.md", workflow=workflow, expect=expect)


def carried(project, base="main"):
    paths = project.git("diff", "--name-only", "--no-renames", f"{base}...{UPPER}").split("\n")
    return [path for path in paths if "upper" not in path]


def approve(project):
    project.edit("agent-work/upper/CODE_REVIEW.md", "- [ ] PASS", "- [x] PASS")
    project.git("commit", "-q", "-am", "Approve")


def resume(project, expect):
    return project.phasegate("run", "upper", "--no-agent", expect=expect).text


def test_a_squash_below_is_merged_in_and_the_review_holds(project):
    stack(project, "reviewed", 3)
    approve(project)
    tip = project.git("rev-parse", "HEAD")
    squash(project, "phasegate/lower")
    commit_to_main(project, {"other.txt": "unrelated\n"})
    assert "only its own change is left" in resume(project, 0)
    project.git("merge-base", "--is-ancestor", tip, "HEAD")
    assert carried(project) == ["2.txt", "shared.txt"]
    assert project.read("shared.txt").endswith("end\nlower\nupper\n")
    project.phasegate("verify", "--base", "main")
    project.phasegate("merge", "upper")


def test_an_approval_holds_where_the_base_changed_other_lines_of_the_same_file(project):
    stack(project, "reviewed", 3)
    approve(project)
    squash(project, "phasegate/lower")
    commit_to_main(project, {"shared.txt": "TOP\n\n\n\n\nend\nlower\n"})
    assert "main also changed shared.txt" in resume(project, 0)
    assert project.read("shared.txt") == "TOP\n\n\n\n\nend\nlower\nupper\n"


def test_an_archived_item_is_restacked_once(project):
    stack(project, "quick", 0)
    squash(project, "phasegate/lower")
    resume(project, 0)
    assert carried(project) == ["2.txt", "shared.txt"]
    tip = project.git("rev-parse", "HEAD")
    resume(project, 0)
    assert project.git("rev-parse", "HEAD") == tip
    project.phasegate("verify", "--base", "main")
    project.phasegate("merge", "upper")


@pytest.mark.parametrize("trouble", ["conflict", "stray commit"])
def test_what_git_cannot_settle_is_left_to_a_person(project, trouble):
    stack(project, "reviewed", 3, between={"stray.txt": "mine\n"} if trouble == "stray commit" else None)
    squash(project, "phasegate/lower^" if trouble == "stray commit" else "phasegate/lower")
    if trouble == "conflict":
        commit_to_main(project, {"shared.txt": "top\n\n\n\n\nend\nlower\nrival\n"})
    tip = project.git("rev-parse", "HEAD")
    assert ("conflict in shared.txt" if trouble == "conflict" else "stray.txt that main lacks") in resume(project, 1)
    assert project.git("rev-parse", "HEAD") == tip
    project.git("merge", "-q", "-X", "ours", "main")
    resume(project, 3)
    assert "1.txt (new" not in (review := project.document("CODE_REVIEW.md", "upper"))
    assert ("stray.txt" in review) == (trouble == "stray commit")


def test_a_stacked_pull_request_moves_to_the_base_and_keeps_its_approval(project, hub):
    stack(project, "pull-request", 3)
    project.git("push", "-q", "origin", "main")
    assert "phasegate/lower, which origin does not have" in project.phasegate("pr", "upper", expect=2).text
    project.phasegate("pr", "lower")
    project.phasegate("pr", "upper")
    assert hub.pulls[1]["base"]["ref"] == "phasegate/lower"
    hub.review("maintainer", "APPROVED")
    merge_on_github(project, hub, 1)
    advance(project, "upper")
    assert (phase(project, "upper"), hub.pulls[1]["base"]["ref"]) == ("complete", "main")
    assert carried(project, "origin/main") == ["2.txt", "shared.txt"]
    project.phasegate("verify", "--base", "origin/main")
