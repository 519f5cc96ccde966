import pytest

from tests.items.verbs import listed, parts, refusal, run_all
from tests.sandbox import WORKS, plan_text, task
from tests.syncing.moves import approved, in_review

WHY = "--reason", "The proxy does this now."


@pytest.mark.parametrize("stage", [in_review, approved])
def test_an_abandoned_item_goes_no_further_until_it_is_reopened(project, once, stage):
    once(stage, project)
    before = project.status()["standing"]

    assert project.phasegate("abandon", "plan", *WHY, "--json").json["next"] == "git switch main"

    status = project.clone().status()
    assert (status["standing"], status["completion"]) == ("abandoned", None)
    assert status["reason"] == "Test User ended it: The proxy does this now."
    for command in ("run", "approve", "merge", "sync", "pr"):
        assert "phasegate reopen plan" in refusal(project, command, "plan")["hint"]
    assert project.phasegate("verify", "--base", "main", "--json", expect=3).json["result"] == "unfinished"
    project.phasegate("verify", "plan", expect=3)
    project.phasegate("report")
    project.git("switch", "-q", "main")
    assert listed(project)["plan"]["standing"] == "abandoned"
    assert run_all(project, "--json").json["ran"] == []
    assert parts(project, "phasegate/plan") == ["1", "2", "shared"]

    assert project.phasegate("reopen", "plan", "--json").json["standing"] == before
    project.phasegate("verify", "--base", "main", expect=0 if before == "complete" else 3)


def test_it_leaves_the_active_list(project, once):
    once(in_review, project)
    project.phasegate("abandon", *WHY)
    project.git("switch", "-q", "main")
    project.plan(task(3), task(4), path="other.md")
    project.run(WORKS, "--task", "3", target="other.md")
    project.git("switch", "-q", "main")

    assert project.phasegate("status", "--json").json["item"] == "other"
    assert "1 abandoned: plan" in project.phasegate("status").out


def test_what_waits_for_it_says_how_to_go_on(project, once):
    once(approved, project)
    project.phasegate("abandon", *WHY)
    project.write({"next.md": plan_text(task(3), front="after: plan")})

    assert refusal(project, "run", "next.md", "--no-agent", expect=3)["hint"] == "phasegate reopen plan"


def test_a_merged_item_cannot_be_abandoned(project, once):
    once(approved, project)
    project.phasegate("merge")

    assert refusal(project, "abandon", "plan", *WHY)["code"] == "already-merged"
