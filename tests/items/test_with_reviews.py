"""Several items, each behind a review."""

import pytest

from tests.items.verbs import CLIENT, parts, refusal, run_all, split
from tests.sandbox import WORKS

pytestmark = pytest.mark.scenario


def test_a_stacked_items_review_covers_only_its_own_change(project):
    split(project, "13_x", "16_y", CLIENT)
    summary = run_all(project, "--workflow", "reviewed", "--json", expect=3).json
    assert (summary["ran"], summary["next"]) == (["13_x", "16_y"], "phasegate review 13_x")
    for name in summary["ran"]:
        project.phasegate("approve", name, "--yes")
    assert run_all(project, "--workflow", "reviewed", "--json", expect=3).json["ran"] == [CLIENT]
    diff = project.phasegate("review", CLIENT, "--diff").out
    assert [name for name in ("13.txt", "16.txt", "17.txt") if name in diff] == ["17.txt"]
    project.phasegate("approve", CLIENT, "--yes")
    for name in ("16_y", "13_x", CLIENT):
        project.phasegate("merge", name)
    assert parts(project, "main") == ["13", "16", "17"]


def test_a_settled_conflict_is_merged_once_it_has_been_reviewed(project):
    project.plan()
    project.run(WORKS)
    project.git("switch", "-q", "main")
    project.commit({"1.txt": "other\n"})
    assert refusal(project, "merge", expect=1)["hint"] == "phasegate sync plan"
    project.git("switch", "-q", "phasegate/plan")
    project.git("merge", "--no-edit", "--strategy-option=ours", "main")
    project.commit({"1.txt": "both\n"})
    assert refusal(project, "merge")["code"] == "changed-since-complete"
    project.phasegate("reopen", expect=None)
    assert refusal(project, "merge")["code"] == "not-complete"
    project.phasegate("approve", "--yes")
    project.phasegate("merge")
    assert project.git("show", "main:1.txt") == "both"


def test_the_lower_item_of_a_stack_reopens_on_its_own_branch(project):
    split(project, "1_a", "2+1_b")
    run_all(project)
    project.git("switch", "-q", "phasegate/2+1_b")
    upper = project.git("rev-parse", "HEAD")
    project.phasegate("reopen", "1_a", expect=None)
    assert (project.status("1_a")["branch"], project.git("rev-parse", "phasegate/2+1_b")) == ("phasegate/1_a", upper)
    assert refusal(project, "merge", "2+1_b")["message"].endswith("1_a, which is not complete")
