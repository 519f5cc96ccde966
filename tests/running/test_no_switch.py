import re

import pytest

from tests.items.verbs import parts
from tests.reviews.desk import FIXES, find, tick
from tests.sandbox import WORKS, plan_text, task
from tests.syncing.moves import sync

pytestmark = pytest.mark.scenario


def at_work(project):
    """All that a person who keeps working would notice."""
    files = {path: data for path, data in project.snapshot()[1].items() if ".phasegate" not in path.parts}
    return (
        project.git("branch", "--show-current"),
        project.git("rev-parse", "HEAD"),
        project.git("ls-files", "-s"),
        files,
    )


@pytest.mark.parametrize("by_setting", [False, True])
@pytest.mark.parametrize("plan", ["untracked", "edited", "committed"])
def test_a_whole_item_goes_by_while_the_checkout_stays_as_it_is(project, by_setting, plan):
    project.commit({"phasegate.yaml": f"switch: {not by_setting}\n"})
    if plan != "untracked":
        project.plan(task(1), *([task(2)] if plan == "committed" else []))
    project.write({"plan.md": plan_text(task(1), task(2)), "README.md": "Mine.\n", "staged": "Mine too.\n"})
    project.git("add", "staged")
    before = at_work(project)

    project.run(FIXES, *([] if by_setting else ["--no-switch"]), workflow="reviewed", expect=3)
    assert project.phasegate("status", "--json").json["standing"] == "waiting"
    project.phasegate("reject", "-m", "major: 1.txt:1 too short")
    project.run(FIXES, workflow=None, expect=3)
    project.phasegate("approve")
    assert at_work(project) == before

    project.commit({"mine.txt": ""})
    before = at_work(project)
    sync(project)
    assert at_work(project) == before

    project.phasegate("merge")
    assert project.git("status", "--porcelain").split("\n") == [" M README.md", "A  staged"]
    assert parts(project) == ["1", "2", "mine"]


def test_the_review_is_edited_in_a_draft_that_survives_a_switch(project):
    project.plan()
    project.run(WORKS, "--no-switch", workflow="reviewed", expect=3)
    draft = re.search(r"is in (\S+)\. ", project.phasegate("review").out)[1]
    assert draft.startswith(".phasegate/")
    tick(project, "WARN", "FAIL", path=draft)
    assert project.status()["reason"].startswith(f"{draft}:")

    project.git("switch", "-q", "phasegate/plan")
    project.edit(draft, "[x] FAIL", "[ ] FAIL")
    find(project, "major: say more", path=draft)
    project.run(FIXES, workflow=None, expect=3)

    assert "say more" in project.brief("fix-1.1")


def test_from_a_feature_branch_the_work_is_bound_for_that_branch(project):
    project.git("switch", "-qc", "feature")
    project.commit({"early.txt": ""})
    project.plan()
    tip = project.git("rev-parse", "HEAD")

    project.run(WORKS, "--no-switch")

    assert project.git("rev-parse", "HEAD") == tip
    assert project.phasegate("merge", "--json").json["into"] == "feature"


def test_an_edit_to_the_checkouts_plan_is_named_and_kept(project):
    project.write({"plan.md": plan_text(task(1), task(2))})
    project.run(WORKS, "--no-switch", "--task", "1")
    project.write({"plan.md": (edited := plan_text(task(1), task(2), task(3)))})

    assert "your edit to plan.md does not count" in project.run().out
    project.phasegate("merge", "plan")
    assert project.read("plan.md") == edited


def test_switch_takes_back_no_switch(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--no-switch", "--task", "1")
    project.run(WORKS, "--switch")

    assert project.git("branch", "--show-current") == "phasegate/plan"


@pytest.mark.parametrize(("typed", "is_set"), [("y", True), ("", False)])
def test_init_offers_it_in_a_terminal(project, typing, typed, is_set):
    typing(typed)
    project.phasegate("init")

    assert ("\nswitch: false\n" in project.read("phasegate.yaml")) == is_set
