"""An approval is of blobs. It outlives rebases, squashes and later items, and no commit that nobody reviewed."""

import pytest

from orchestrator.verify.coverage import FileStep, broken
from tests.branches import commit_to_main
from tests.sandbox import WORKS, plan_text, task
from tests.verify.auditor import BASE, LINES, as_in_ci, record, rewrite, said, squash, verify, violations

pytestmark = pytest.mark.scenario

ELSEWHERE = {"shared.txt": LINES.replace("line 1\n", "line one\n")}


def test_a_rebase_and_then_a_squash_in_a_fresh_clone(stacked):
    commit_to_main(stacked, {"other.txt": "theirs\n"})
    stacked.git("rebase", "-q", "main")
    assert len(verify(stacked, *BASE)["items"]) == 2
    squash(stacked)
    stacked.git("branch", "-D", "phasegate/plan")
    stacked.git("clone", "-q", "--no-local", ".", "../fresh")
    assert len(verify(type(stacked)(stacked.root.parent / "fresh"), *BASE)["items"]) == 2


def test_what_git_rebases_unaided_stands_and_an_edit_in_the_rebase_does_not(approved):
    commit_to_main(approved, ELSEWHERE)
    approved.git("rebase", "-q", "main")
    verify(approved, *BASE)

    approved.edit("shared.txt", "line 5", "slipped in")
    approved.git("commit", "-qa", "--amend", "--no-edit")
    assert violations(approved, *BASE) == ["shared.txt:1: this file is not as it was when plan was approved"]
    approved.phasegate("reopen", expect=None)
    approved.phasegate("approve")
    verify(approved, *BASE)


def test_what_git_merges_unaided_stands_and_an_edit_in_the_merge_does_not(approved):
    commit_to_main(approved, ELSEWHERE)
    clone = as_in_ci(approved)
    verify(clone, *BASE)
    clone.identify()
    clone.edit("shared.txt", "line 5", "line five")
    clone.git("commit", "-qa", "--amend", "--no-edit")
    said(clone, "shared.txt:", *BASE)


def test_a_merge_cannot_drop_what_the_base_did(approved):
    commit_to_main(approved, ELSEWHERE)
    approved.git("merge", "-q", "-s", "ours", "-m", "Merge", "main")
    said(approved, "shared.txt:1: this file has a change that was not part of plan", *BASE)


@pytest.mark.parametrize("args", [(), BASE])
def test_a_commit_after_the_archive_is_a_violation(stacked, args):
    stacked.commit({"1.txt": "work of 1\nmore\n", "3.txt": "other\n", "new.txt": "new\n"})
    assert violations(stacked, *args) == [
        "1.txt:2: this file is not as it was when plan was approved",
        "3.txt:1: this file is not as it was when upper was completed",
        "new.txt:1: this change is no part of upper as it was completed, nor of another item",
    ]


def test_a_commit_between_two_items_is_a_violation(approved):
    approved.commit({"shared.txt": f"slipped in\n{approved.read('shared.txt')}"})
    approved.plan(task(3), path="upper.md")
    approved.run("touch 3.txt; echo 3 >> shared.txt", target="upper.md")
    said(approved, "shared.txt:1:", *BASE)


def test_a_later_item_may_outdate_an_earlier_ones_file_and_check(approved):
    approved.plan(task(3), path="upper.md")
    approved.run("mv 1.txt 3.txt", target="upper.md", workflow="reviewed", expect=3)
    assert "upper builds on that" in verify(approved, *BASE, expect=3)["notes"][0]
    approved.phasegate("approve")
    verify(approved, *BASE)
    assert [item["item"] for item in verify(approved, "--base", "phasegate/plan")["items"]] == ["upper"]


@pytest.mark.parametrize("how", ["--squash", "--no-ff", "--ff-only"])
def test_a_merged_item_is_judged_where_it_came_in(stacked, how):
    stacked.git("switch", "-q", "main")
    before = stacked.git("rev-parse", "HEAD")
    stacked.git("merge", "-q", how, "--no-edit", "phasegate/upper")
    if how == "--squash":
        stacked.git("commit", "-qm", "Squashed")
    assert len(verify(stacked, "--base", before)["items"]) == 2
    assert verify(stacked)["items"]
    stacked.commit({"shared.txt": "years later\n", "broken": "", "phasegate.yaml": "require: {tier: 5}\n"})
    assert verify(stacked)["items"] == verify(stacked, "--base", "HEAD^")["items"] == []
    assert verify(stacked, "plan")["items"][0]["merged_in"]
    rewrite(stacked, record(stacked, "decided"), lambda event: event.update(by="Someone else"))
    said(stacked, "this record was edited", "--base", "HEAD^")
    stacked.commit({"later.txt": ""})
    said(stacked, "this record was edited", "plan")


def test_a_merged_item_that_is_reopened(approved):
    approved.git("switch", "-q", "main")
    approved.git("merge", "-q", "--no-ff", "--no-edit", "phasegate/plan")
    approved.phasegate("reopen", "plan", expect=None)
    approved.commit({"shared.txt": LINES, "1.txt": "again\n"})
    approved.phasegate("run", "--no-agent", expect=3)
    approved.phasegate("approve")
    assert verify(approved, *BASE)["items"][0]["merged_in"] is None


def test_a_file_cannot_go_back_to_what_an_earlier_item_made_it():
    none, made = ("", ""), ("a", "100644")
    steps = [FileStep((none,), made, 1, "adds"), FileStep((made,), none, 2, "deletes")]
    assert broken(steps, none, none) is None
    assert broken(steps, none, made) == steps[1:]


def test_a_shallow_clone_is_told_how_to_deepen(approved):
    approved.git("clone", "-q", "--depth=1", f"file://{approved.root}", "../shallow")
    error = verify(type(approved)(approved.root.parent / "shallow"), expect=2)["error"]
    assert error["hint"].startswith("git fetch --unshallow")


def test_an_unknown_base_or_target_is_bad_usage(approved):
    assert verify(approved, "--base", "mian", expect=2)["error"]["code"] == "unknown-base"
    assert verify(approved, "plna", expect=2)["error"]["hint"] == "Did you mean 'plan'?"


def test_an_item_that_is_bound_for_a_feature_branch_does_not_answer_for_it(project):
    project.git("switch", "-qc", "feature")
    project.commit({"feature.txt": "x\n", "agent-work/a/PLAN.md": plan_text()})
    project.phasegate("run", "--all", "--workflow", "quick", "--agent-cmd", WORKS)
    project.git("switch", "-q", "phasegate/a")
    assert verify(project)["items"]
    said(project, "feature.txt:1:", *BASE)
