import pytest

from tests.items.verbs import CLIENT, finish, parts, refusal, run_all, split
from tests.sandbox import WORKS, task


@pytest.mark.parametrize("commit", [True, False])
def test_items_run_in_order_and_each_builds_only_on_what_it_waits_for(project, commit):
    split(project, "2+16_early", "13_x", "16_y", CLIENT, commit=commit)
    summary = run_all(project, "--json").json
    assert (summary["result"], summary["ran"]) == ("done", ["16_y", "2+16_early", "13_x", CLIENT])
    assert [parts(project, f"phasegate/{name}") for name in ("13_x", CLIENT)] == [["13"], ["13", "16", "17"]]
    assert project.git("branch", "--show-current") == "main"
    assert "No item is left to run" in run_all(project).out
    for name in summary["ran"]:
        project.phasegate("merge", name)
    assert parts(project) == ["13", "16", "17", "2"]
    assert not (project.root / "agent-work/net").exists()


def test_it_goes_on_past_a_blocked_item_and_a_broken_one(project):
    split(project, "1_bad", "2+1_held", "3+9_broken", "4_good")
    script = f'[ "$PHASEGATE_TASK" = 1 ] || {WORKS}'
    summary = run_all(project, "--attempts", "1", "--json", script=script, expect=1).json
    assert [row["standing"] for row in summary["items"]] == ["blocked", "waiting", "invalid", "complete"]
    assert (summary["result"], summary["ran"]) == ("failed", ["1_bad", "4_good"])


def test_items_that_wait_for_a_person_exit_3(project):
    split(project, "1_a", "2_b")
    answer = project.phasegate("run", "--all", "--no-agent", expect=3)
    assert answer.out.endswith("0 of 2 items complete\nnext: phasegate start 1 --item 1_a\n")


def test_with_no_agent_it_pauses_and_starts_nothing(project):
    split(project, "1_a", "2_b")
    assert project.phasegate("run", "--all", "--json", expect=4).json["result"] == "paused"
    assert project.git("branch", "--format=%(refname:short)") == "main"


def test_it_resumes_items_on_other_branches(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.git("switch", "-q", "main")
    split(project, "3_new")
    assert sorted(run_all(project, "--json").json["ran"]) == ["3_new", "plan"]


def test_a_draft_left_on_the_base_branch_is_not_run_again(project):
    split(project, "1_a")
    project.edit("agent-work/net/1_a/PLAN.md", "Write part", "Build part")
    finish(project, "1_a")
    assert run_all(project, "--json").json["ran"] == []


def test_items_from_a_feature_branch_go_back_into_it(project):
    project.git("switch", "-qc", "feature")
    project.commit({"feature.txt": "x\n"})
    split(project, "1_a", "2+1_b")
    run_all(project)
    assert [project.phasegate("merge", name, "--json").json["into"] for name in ("1_a", "2+1_b")] == ["feature"] * 2
    assert (parts(project), parts(project, "main")) == (["1", "2", "feature"], [])


def test_here_keeps_every_item_on_this_branch(project):
    split(project, "1_a", "2+1_b")
    run_all(project, "--here")
    assert (parts(project), project.git("branch", "--format=%(refname:short)")) == (["1", "2"], "main")


def test_a_dry_run_and_bad_usage_change_nothing(project):
    split(project, "1+2_a", "2_b")
    before = project.snapshot()
    assert [row["item"] for row in run_all(project, "--dry-run", "--json").json["items"]] == ["2_b", "1+2_a"]
    assert project.snapshot() == before
    for flags in (["2_b"], ["--task", "1"], ["--agent", "nobody"], ["--workflow", "none"]):
        refusal(project, "run", "--all", *flags)
