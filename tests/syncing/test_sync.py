import os
import subprocess

import pytest

from tests.branches import commit_to_main, on_main
from tests.items.verbs import refusal
from tests.reviews.desk import REVIEW, tick
from tests.sandbox import WORKS, plan_text, task
from tests.syncing.moves import (
    EDITS,
    SETTLES,
    approved,
    in_review,
    move_beside,
    move_into_conflict,
    push_to_origin,
    shared,
    subjects,
    sync,
)
from tests.verify.auditor import remove

pytestmark = pytest.mark.scenario

HOW = pytest.mark.parametrize("how", [(), ("--rebase",)], ids=["merge", "rebase"])


def test_with_nothing_new_nothing_changes(project, once):
    once(approved, project)
    before = project.git("for-each-ref")

    assert sync(project, None, "--json").json["synced"] is None
    assert project.git("for-each-ref") == before


@HOW
def test_an_approval_stands_where_the_change_is_the_same(project, once, how):
    once(approved, project)
    move_beside(project)
    before = len(subjects(project))

    answer = sync(project, "false", *how)

    assert "the approval stands" in answer.out
    assert project.read("shared.txt") == shared(n2="ours", n11="theirs")
    assert (project.status()["standing"], project.status()["base"]) == ("complete", None)
    assert (len(subjects(project)), project.calls()) == (before + 1, ["1.1", "2.1"])
    assert bool(project.git("rev-list", "--merges", "main..HEAD")) != bool(how)
    assert project.commit_of(1)[:8] in project.document("complete.log")
    assert project.git("status", "--porcelain") == ""
    project.clone().phasegate("verify", "--base", "origin/main")
    project.phasegate("merge")
    project.git("switch", "-q", "main")
    project.phasegate("verify", "plan")


@HOW
def test_a_review_that_is_under_way_keeps_its_ticks(project, once, how):
    once(in_review, project)
    move_beside(project)
    tick(project, "shared.txt", "PASS")

    sync(project, None, *how)

    assert "[x] shared.txt" in project.read(REVIEW)
    project.phasegate("run", "--no-agent")
    project.phasegate("verify", "--base", "main")


@HOW
def test_a_conflict_is_a_task_and_the_review_shows_only_its_settling(project, once, how):
    once(approved, project)
    move_into_conflict(project)

    sync(project, f"grep -q '^<<<<<<<' shared.txt && {SETTLES}", *how)

    brief = project.brief("sync.1")
    assert all(text in brief for text in ("Make part 1", "+ours", "+theirs", "Reword line two", "It was unclear."))
    assert project.read("shared.txt") == shared(n2="ours and theirs")
    assert (project.status()["phase"], project.status()["standing"]) == ("needs-review", "waiting")
    diff = project.phasegate("review", "--diff").out
    assert ("+ours and theirs" in diff, "-<<<<<<< as it was reviewed" in diff, "1.txt" in diff) == (True, True, False)
    assert "What changed since round 0: 1 file" in project.read(REVIEW)
    assert "<<<<<<<" not in project.git("log", "-p", "-m", "main..HEAD", "--", "shared.txt")
    project.phasegate("verify", "--base", "main", expect=3)
    project.phasegate("approve")
    project.phasegate("verify", "--base", "main")
    project.phasegate("merge")


def test_a_rebase_settles_the_conflict_in_the_commit_that_had_it(project, once):
    once(approved, project)
    move_into_conflict(project)
    sync(project, SETTLES, "--rebase")

    assert project.git("show", f"{project.commit_of(1)}:shared.txt") + "\n" == shared(n2="ours and theirs")


@pytest.mark.parametrize(
    "leaves", ["true", "sed -i.bak '/^[<>|]/d' shared.txt; rm *.bak", f"[ -f old ] || cp shared.txt old; {SETTLES}"]
)
def test_conflict_markers_never_land(project, once, leaves):
    once(approved, project)
    move_into_conflict(project)
    tip = project.git("rev-parse", "HEAD")

    assert "conflict markers are left in" in sync(project, leaves, expect=1).err
    assert (project.git("rev-parse", "HEAD"), project.calls()[2:]) == (tip, ["sync.1", "sync.2", "sync.3"])

    sync(project, f"rm -f old; {SETTLES}")
    assert "conflict markers are left" in project.brief("sync.4")
    assert project.status()["spending"]["calls"] == 6


def test_with_no_agent_it_names_the_files_and_the_way_on(project, once):
    once(approved, project)
    move_into_conflict(project)

    error = refusal(project, "sync", "--no-agent", expect=1)
    assert error["message"] == "main conflicts with plan in shared.txt; nothing was changed"
    assert error["hint"] == "Run `git merge main`, settle that and commit it. Then: phasegate sync plan"

    subprocess.run(["git", "merge", "main"], capture_output=True, check=False)
    project.git("commit", "-qam", "Merge, carelessly")
    assert "markers are left in shared.txt" in refusal(project, "sync", "--no-agent", expect=1)["message"]
    assert refusal(project, "merge")["hint"] == "phasegate sync plan"

    project.commit({"shared.txt": shared(n2="both")})
    assert sync(project, None, "--json").json["synced"]["how"] == "hand"
    project.phasegate("approve")
    project.phasegate("merge")


def test_a_clean_merge_that_fails_a_check_goes_to_the_agent(project):
    project.plan(task(1, check="test -f 1.txt && ! grep -s old uses"))
    project.run()
    commit_to_main(project, {"uses": "the old name\n"})

    assert refusal(project, "sync", "--no-agent", expect=1)["code"] == "check-failed"
    sync(project, "echo the new name > uses")

    assert "failed with exit 1" in project.brief("sync.1")
    assert project.status()["standing"] == "complete"
    project.phasegate("verify", "--base", "main")


def test_no_agent_is_called_for_a_base_that_is_red(project, once):
    once(approved, project)
    commit_to_main(project, {"broken": ""})

    assert "is red on main itself" in sync(project, "rm broken", expect=1).err
    sync(project, "rm broken", "--accept-baseline")
    assert (project.calls(), project.flags()) == (["1.1", "2.1"], ["baseline"])


@HOW
def test_an_item_that_is_half_done_carries_on(project, how):
    project.commit({"shared.txt": shared()})
    project.plan(task(1), task(2, "Check: `test -f from-main`"))
    project.run(EDITS, "--task", "1")
    commit_to_main(project, {"from-main": "", "shared.txt": shared(n2="theirs")})

    sync(project, SETTLES, *how)
    project.run()

    assert project.calls() == ["1.1", "sync.1", "2.1"]
    project.phasegate("verify", "--base", "main")


def test_a_task_that_main_adds_to_the_plan_reopens_the_item(project):
    project.plan(task(1), task(2))
    project.run()
    commit_to_main(
        project,
        {"plan.md": plan_text(task(1), task(2), head="").replace("### Task 1", task(0, "After: none") + "### Task 1")},
    )

    sync(project)

    assert project.states() == {"0": "ready", "1": "done", "2": "done"}
    project.run()
    project.phasegate("verify", "--base", "main")


def test_a_conflict_in_the_plan_is_for_a_person(project, once):
    once(in_review, project)
    commit_to_main(project, {"plan.md": project.git("show", "main:plan.md").replace("Write part 1", "Write it")})

    assert "in plan.md" in sync(project, "true", expect=1).err
    assert project.calls() == ["1.1", "2.1"]


def test_a_file_that_main_deleted_is_the_agents_to_settle(project, once):
    once(approved, project)
    with on_main(project):
        remove(project, "shared.txt")

    sync(project, "rm shared.txt", "--rebase")

    assert "shared.txt" not in project.files()


def lock_conflict(project, monkeypatch, tool):
    (project.scratch / "npm").write_text(f"#!/bin/sh\ncase $* in *--package-lock-only*) {tool};; esac\n")
    (project.scratch / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.scratch}:{os.environ['PATH']}")
    project.commit({"web/package.json": shared(), "web/package-lock.json": "old\n"})
    project.plan()
    project.run(f"{WORKS}; echo ours >> web/package.json; echo ours > web/package-lock.json")
    commit_to_main(project, {"web/package.json": shared(n1="theirs"), "web/package-lock.json": "theirs\n"})


def test_a_lock_file_is_made_again_by_its_tool_and_no_agent(project, monkeypatch):
    lock_conflict(project, monkeypatch, "grep -v ^line package.json >> package-lock.json; touch litter")

    sync(project, "false")

    assert (project.read("web/package-lock.json"), project.calls()) == ("theirs\ntheirs\nours\n", ["1.1"])
    assert "web/litter" not in project.files()


def test_a_lock_tool_that_cannot_run_pauses(project, monkeypatch):
    lock_conflict(project, monkeypatch, "echo no network; exit 1")

    assert "no network" in sync(project, "false", expect=4).err
    assert project.calls() == ["1.1"]


def test_work_that_a_hook_refuses_is_not_paid_for_again(project, once):
    once(approved, project)
    move_into_conflict(project)
    project.hook("commit-msg", "exit 1")
    sync(project, SETTLES, expect=4)
    project.hook("commit-msg", "true")

    sync(project, SETTLES)
    assert project.calls()[2:] == ["sync.1"]


def test_the_fetched_upstream_is_what_is_brought_in(project, once):
    once(approved, project)
    push_to_origin(project, {"theirs.txt": ""})

    assert sync(project, None, "--json").json["synced"]["base"] == "origin/main"
    assert project.phasegate("merge", "--json").json["behind"] == 0
    project.git("push", "-q", "origin", "main")


def test_a_rebased_branch_is_not_merged_with_its_old_self(project, once):
    once(in_review, project)
    push_to_origin(project, {"theirs.txt": ""})

    command = sync(project, None, "--rebase", "--json").json["next"]
    assert command == "git push --force-with-lease origin phasegate/plan"
    assert refusal(project, "run", "--no-agent", "--remote", "origin", expect=4)["hint"] == command
    project.git(*command.split()[1:])
    project.phasegate("run", "--no-agent", "--remote", "origin", expect=3)


def test_dropping_mains_change_is_not_the_same_change(project, once):
    once(approved, project)
    move_beside(project)
    project.git("merge", "-q", "--strategy=ours", "-m", "Merge", "main")

    sync(project)

    assert project.status()["phase"] == "needs-review"
    assert "-theirs" in project.phasegate("review", "--diff").out


def test_a_conflict_that_has_no_markers_is_not_settled_in_silence(project):
    project.commit({"image": b"old\0"})
    project.plan()
    project.run(f"{WORKS}; printf 'ours\\0' > image")
    commit_to_main(project, {"image": b"theirs\0"})

    assert "exited 1 and changed nothing" in sync(project, "exit 1", expect=1).err
    sync(project, "true")

    assert (project.flags(), project.status()["standing"]) == (["base-dropped"], "waiting")


def test_the_review_shows_a_deletion_that_the_settling_took_back(project, once):
    once(approved, project)
    with on_main(project):
        remove(project, "shared.txt")
    sync(project, "true")

    assert "new file mode" in project.phasegate("review", "--diff").out
