import pytest

from tests.items.verbs import finish, parts, refusal, split
from tests.sandbox import WORKS, task


def complete(project):
    project.plan()
    project.run()


@pytest.fixture
def done(project, once):
    """One completed item, with its branch checked out."""
    return once(complete, project)


def test_merge_is_named_next_brings_the_item_and_is_safe_to_repeat(done):
    assert done.status()["next"] == "phasegate merge plan"
    merged = done.phasegate("merge", "--json").json
    assert (merged["commit"], merged["next"]) == (done.git("rev-parse", "main"), "git switch main")
    assert [check["command"] for check in merged["checks"]] == ["test -f 1.txt"]
    assert (parts(done, "main"), done.status()["next"]) == (["1"], "phasegate log plan")
    before = done.snapshot()
    assert "main already has plan" in done.phasegate("merge", "plan").out
    assert done.snapshot() == before


@pytest.mark.parametrize("by", ["git", "phasegate"])
def test_two_branches_that_each_finish_an_item_merge_without_conflict(project, by):
    project.plan(task(1), path="a.md")
    project.plan(task(2), path="b.md")
    finish(project, "a.md", "b.md")
    assert refusal(project, "merge")["message"] == "there are several items to merge: a, b"
    for name in "ab":
        project.git("merge", "--no-edit", f"phasegate/{name}") if by == "git" else project.phasegate("merge", name)
    assert [project.status(name)["standing"] for name in "ab"] == ["complete"] * 2
    assert (parts(project), project.git("status", "--porcelain")) == (["1", "2"], "")


def test_a_new_plan_beside_an_archived_one_stays_where_it_is(project):
    project.plan(path="plans/a.md")
    finish(project, "plans/a.md")
    project.plan(task(2), path="plans/b.md")
    project.phasegate("merge")
    assert "plans/b.md" in project.files()


def test_uncommitted_files_are_untouched(done):
    done.git("switch", "-q", "main")
    done.write({"README.md": "edited\n", "staged": "s\n", "1.txt": "mine\n"})
    done.git("add", "staged")
    assert refusal(done, "merge", expect=4)["code"] == "in-the-way"
    (done.root / "1.txt").unlink()
    done.phasegate("merge")
    assert (done.git("status", "--porcelain"), parts(done)) == (" M README.md\nA  staged", ["1"])


def test_the_users_hooks_and_signer_have_their_say(done):
    done.hook("commit-msg", "echo not today; exit 1")
    assert "not today" in refusal(done, "merge", expect=4)["message"]
    done.hook("commit-msg", 'printf "\\nSeen-by: hook\\n" >> "$1"')
    done.git("config", "commit.gpgsign", "true")
    done.git("config", "gpg.program", "false")
    assert refusal(done, "merge", expect=4)["code"] == "commit-failed"
    done.git("config", "commit.gpgsign", "false")
    done.phasegate("merge")
    assert done.git("log", "-1", "--format=%B", "main") == "chore(plan): merge into main\n\nSeen-by: hook"


def test_an_incomplete_item_is_refused(project):
    project.plan(task(1), task(2))
    assert refusal(project, "merge", "plan.md")["hint"] == "phasegate run plan.md"
    project.run(WORKS, "--task", "1")
    assert refusal(project, "merge")["code"] == "not-complete"


def test_an_agent_is_refused(done, monkeypatch):
    monkeypatch.setenv("PHASEGATE_ROLE", "implementer")
    assert refusal(done, "merge")["code"] == "not-for-agents"


@pytest.mark.parametrize("amend", [False, True])
def test_code_that_came_after_completion_is_refused(done, amend):
    done.write({"1.txt": "changed\n"})
    done.git("commit", "-qa", *(["--amend", "--no-edit"] if amend else ["-m", "One more thing"]))
    assert refusal(done, "merge")["hint"] == "phasegate reopen plan"


def test_a_conflict_is_refused(done):
    done.git("switch", "-q", "main")
    done.commit({"1.txt": "other\n"})
    assert refusal(done, "merge", expect=1)["message"] == "plan conflicts with main in 1.txt"


def test_a_check_that_fails_only_on_the_merged_tree_is_refused(project):
    project.plan(task(1, check="test -f 1.txt && test -f README.md"))
    finish(project, "plan.md")
    project.git("rm", "-q", "README.md")
    project.git("commit", "-qm", "Remove the README")
    project.write({"README.md": "Only in the checkout.\n"})
    assert refusal(project, "merge", expect=1)["code"] == "check-failed"


def test_a_commit_to_the_base_during_the_checks_is_merged_and_checked_too(project):
    go = project.scratch / "go"
    race = f"! rm {go} || (cd {project.root} && touch late.txt && git add late.txt && git commit -qm Late)"
    project.plan()
    project.run(WORKS, "--check", race)
    project.git("switch", "-q", "main")
    go.touch()
    assert project.phasegate("merge").out.count("`test -f 1.txt` passed") == 2
    assert parts(project) == ["1", "late"]


@pytest.mark.parametrize("squash", [False, True])
def test_a_stack_is_merged_from_the_bottom(project, squash):
    split(project, "1_a", "2+1_b")
    finish(project, "1_a", "2+1_b")
    assert refusal(project, "merge", "2+1_b")["hint"] == "phasegate merge 1_a"
    if squash:
        project.git("merge", "--squash", "phasegate/1_a")
        project.git("commit", "-qm", "Squashed")
    else:
        project.phasegate("merge", "1_a")
        assert parts(project) == ["1"]
    project.git("branch", "-D", "phasegate/1_a")
    assert project.phasegate("merge", "--json").json["items"] == ["2+1_b"]
    assert parts(project) == ["1", "2"]


def test_a_commit_between_two_items_of_a_stack_is_refused(done):
    done.phasegate("merge")
    done.commit({"stray.py": "x = 1\n"})
    done.plan(task(2), path="b.md")
    done.run(target="b.md")
    error = refusal(done, "merge", "b")
    assert "changes to stray.py," in error["message"] and error["hint"] == "phasegate reopen plan"


def test_items_that_share_a_branch_merge_together_once_all_are_complete(done):
    done.plan(task(2), task(3), path="b.md")
    done.run(WORKS, "--here", "--task", "2", target="b.md")
    assert "also bring b, which is not complete" in refusal(done, "merge", "plan")["message"]
    done.run(target="b")
    assert "merged plan, b into main" in done.phasegate("merge", "plan").out


@pytest.mark.parametrize("edited", [False, True])
def test_items_whose_commits_interleave_are_merged_together(project, edited):
    project.plan(task(1), task(2), path="a.md")
    project.plan(task(3), path="b.md")
    project.run(WORKS, "--task", "1", target="a.md")
    project.run(WORKS, "--here", target="b.md")
    project.run(target="a.md")
    if edited:
        project.commit({"3.txt": "changed afterwards"})
        assert refusal(project, "merge", "a")["code"] == "changed-since-complete"
    else:
        assert project.phasegate("merge", "a", "--json").json["items"] == ["a", "b"]
        assert parts(project, "main") == ["1", "2", "3"]
