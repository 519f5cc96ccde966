import pytest

from tests.branches import commit_to_main, on_main
from tests.items.verbs import parts, refusal
from tests.sandbox import WORKS, plan_text, task
from tests.syncing.moves import (
    approved,
    in_review,
    move_beside,
    move_into_conflict,
    push_to_origin,
    shared,
    subjects,
    sync,
)

pytestmark = pytest.mark.scenario


def test_status_says_how_far_the_base_has_moved_and_whether_it_conflicts(project, once):
    once(approved, project)
    assert project.status()["base"] is None
    move_beside(project)
    assert project.status()["base"] == {"name": "main", "commits": 1, "conflicts": [], "rewritten": False}

    move_into_conflict(project)
    objects = project.git("count-objects")
    assert "base: main has moved by 2 commits, and will conflict in shared.txt" in project.phasegate("status").out
    assert (project.status()["next"], project.git("count-objects")) == ("phasegate sync plan", objects)


def test_status_counts_the_upstream_and_fetches_nothing(project, once):
    once(in_review, project)
    push_to_origin(project, {"theirs.txt": ""})
    project.git("remote", "rename", "origin", "team")
    project.git("branch", "-q", "--set-upstream-to=team/main", "main")
    project.git("remote", "set-url", "team", str(project.scratch / "gone"))

    assert project.status()["base"] == {"name": "team/main", "commits": 1, "conflicts": [], "rewritten": False}


def test_merge_says_that_the_local_base_is_behind(project, once):
    once(approved, project)
    push_to_origin(project, {"theirs.txt": ""})

    assert "main is 1 commit behind origin/main" in project.phasegate("merge").out


def test_a_squash_is_one_commit_that_verifies(project, once):
    once(approved, project)
    move_beside(project)
    folder, before = project.status()["folder"], project.git("rev-parse", "main")

    project.phasegate("merge", "--squash")
    project.git("switch", "-q", "main")
    project.git("branch", "-qD", "phasegate/plan")

    assert project.git("log", "--format=%P%n%B", f"{before}..") == (
        f"{before}\nfeat(plan): the plan\n\nhave all the parts.\n\n- Make part 1\n- Make part 2\n\n"
        f"Approved by Test User, in review round 0.\nThe record is in {folder}.\n\nPhasegate-Item: plan"
    )
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    for args in ((), ("plan",), ("--base", before)):
        assert project.phasegate("verify", *args, "--json").json["items"][0]["standing"] == "complete"
    assert "already has" in project.phasegate("merge", "plan").out

    project.write({"shared.txt": shared(n2="ours", n6="slipped in", n11="theirs")})
    project.git("commit", "-qa", "--amend", "--no-edit")
    project.phasegate("verify", "--base", before, expect=1)


def test_a_squash_that_would_not_verify_asks_for_a_sync(project, once):
    once(approved, project)
    with on_main(project):
        project.git("mv", "shared.txt", "moved.txt")
        project.git("commit", "-qm", "Move it")

    assert refusal(project, "merge", "--squash", expect=1)["hint"] == "phasegate sync plan"
    sync(project)
    project.phasegate("approve")
    project.phasegate("merge", "--squash")


def second_plan(project, *args):
    project.plan(task(1), path="one.md")
    project.run(target="one.md")
    project.write({"two.md": plan_text(task(2))})
    return project.run(WORKS, *args, target="two.md")


def test_a_plan_that_stacks_says_so_and_can_be_moved_off(project):
    said = second_plan(project).out
    assert "two stacks on one" in said
    assert "phasegate sync two --base main" in said

    project.phasegate("sync", "two", "--base", "main")

    assert (parts(project), [each for each in subjects(project) if "(one)" in each]) == (["2"], [])
    project.phasegate("verify", "--base", "main")
    assert "has all of main" in project.phasegate("sync", "two", "--base", "main").out
    project.phasegate("merge", "two")
    project.phasegate("merge", "one")
    assert parts(project, "main") == ["1", "2"]


def test_base_chooses_where_a_plan_starts(project):
    assert "stacks" not in second_plan(project, "--base", "main").out
    assert parts(project) == ["2"]
    project.phasegate("merge", "two")


def test_a_started_item_keeps_its_base(project, once):
    once(in_review, project)
    project.git("branch", "other", "main")

    project.phasegate("run", "--no-agent", "--base", "main", expect=3)
    assert "phasegate sync plan --base other" in refusal(project, "run", "--base", "other")["hint"]
    assert refusal(project, "sync", "--base", "mian")["hint"] == "Did you mean 'main'?"


@pytest.mark.parametrize(("typed", "expected"), [("y", ["1", "2"]), ("", ["2"])])
def test_a_terminal_is_asked_before_a_plan_stacks(project, typing, typed, expected):
    typing(typed)
    assert "Stack this plan on it?" in second_plan(project).err
    assert parts(project) == expected


@pytest.mark.parametrize("how", [(), ("--rebase",)])
def test_a_stack_follows_main_from_the_bottom_up(project, how):
    second_plan(project)
    commit_to_main(project, {"3.txt": ""})

    for item in ("one", "two"):
        project.phasegate("sync", item, *how)

    assert parts(project) == ["1", "2", "3"]
    project.phasegate("verify", "--base", "main")
    for item in ("one", "two"):
        project.phasegate("merge", item)


def test_above_a_rebased_item_only_a_rebase_will_do(project):
    second_plan(project)
    commit_to_main(project, {"3.txt": ""})
    project.phasegate("sync", "one", "--rebase")

    assert refusal(project, "sync", "two")["hint"] == project.status("two")["next"] == "phasegate sync two --rebase"


def test_two_squashes_that_change_one_file_verify_together(project):
    project.commit({"shared.txt": shared()})
    before = project.git("rev-parse", "HEAD")
    for name, line in (("one", 2), ("two", 11)):
        project.write({f"{name}.md": plan_text(task(line))})
        project.run(
            f"{WORKS}; sed '{line} s/$/+/' shared.txt > new; mv new shared.txt", "--base", "main", target=f"{name}.md"
        )
    for name in ("one", "two"):
        project.phasegate("merge", name, "--squash")
    project.git("switch", "-q", "main")

    project.phasegate("verify", "--base", before)
