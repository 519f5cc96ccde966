"""Nothing of the user's is lost: not their files, their index, their commits or their worktrees."""

import shutil

import pytest

from tests.sandbox import WORKS, Sandbox, plan_text, task

pytestmark = pytest.mark.scenario


def test_the_users_uncommitted_files_stay_exactly_as_they_were(project):
    project.commit({"staged": "1\n", "unstaged": "1\n", ".gitignore": "ignored\n"})
    project.plan()
    project.write({"staged": "2\n", "added": "2\n"})
    project.git("add", "staged", "added")
    mine = {"staged": "3\n", "unstaged": "3\r\n", "untracked": "3\n", "ignored": "3\n"}
    project.write(mine)
    before = project.git("status", "--porcelain"), project.git("diff", "--cached")
    project.run()
    assert (project.git("status", "--porcelain"), project.git("diff", "--cached")) == before
    assert {path: (project.root / path).read_bytes().decode() for path in mine} == mine
    assert project.git("stash", "list") == ""
    assert not {"added", "untracked", "ignored"} & set(project.files())


@pytest.mark.parametrize("how", ["untracked", "ignored", "unstaged", "staged", "hidden", "folder"])
def test_a_landing_stops_at_a_file_of_the_users_and_then_lands_without_the_agent(project, how):
    tracked = how in ("unstaged", "staged", "hidden")
    project.plan()
    if tracked:
        project.commit({"1.txt": "old\n"})
    path = "1.txt/inside" if how == "folder" else "1.txt"
    project.write({path: "mine\n", ".git/info/exclude": "1.txt\n" if how == "ignored" else ""})
    if how == "staged":
        project.git("add", "1.txt")
        project.write({"1.txt": "old\n"})
    if how == "hidden":
        project.git("update-index", "--assume-unchanged", "1.txt")
    assert f"your uncommitted work in {path}" in project.run(f"{WORKS}; git add -f 1.txt", expect=4).err
    assert (project.git("show", ":1.txt") if how == "staged" else project.read(path)).strip() == "mine"
    (project.root / path).unlink()
    project.git("reset", "-q")
    project.phasegate("run", "plan.md")
    assert (project.calls(), project.read("1.txt")) == (["1.1"], "work of 1\n")


def test_work_lands_on_top_of_a_commit_that_the_user_makes_meanwhile(project):
    project.plan()
    project.run(f"{WORKS}; cd {project.root}; touch theirs; git add theirs; git commit -qm theirs")
    assert project.git("log", "-1", "--format=%s", f"{project.commit_of(1)}^") == "theirs"


def test_a_commit_made_while_the_checks_run_is_checked_too(project):
    theirs = f"cd {project.root}; test -f theirs || (touch theirs; git add theirs; git commit -qm theirs)"
    project.plan()
    project.run(WORKS, "--task", "1", "--check", f"ls >> {project.scratch}/seen; {theirs}")
    assert "theirs" in (project.scratch / "seen").read_text()
    assert (project.calls(), project.landed()) == (["1.1"], ["1"])


def test_work_lands_on_the_items_branch_when_the_user_switches_away(project):
    project.plan(task(1), task(2))
    project.run(f"{WORKS}; git -C {project.root} switch -q main")
    assert project.git("branch", "--show-current") == "main"
    assert (project.landed("main"), project.landed("phasegate/plan")) == ([], ["1", "2"])
    assert project.git("status", "--porcelain") == ""


def test_the_users_worktrees_are_never_touched(project):
    project.plan()
    for name in ("mine", "unmounted"):
        project.git("worktree", "add", "-q", str(project.scratch / name))
    (project.scratch / "mine" / "draft").write_text("draft")
    shutil.rmtree(project.scratch / "unmounted")
    before = project.git("worktree", "list", "--porcelain").partition("\n\n")[2]
    project.run()
    assert project.git("worktree", "list", "--porcelain").partition("\n\n")[2] == before
    assert (project.scratch / "mine" / "draft").read_text() == "draft"


def test_a_branch_that_is_checked_out_elsewhere_does_not_move(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.git("switch", "-q", "main")
    project.git("worktree", "add", "-q", str(project.scratch / "mine"), "phasegate/plan")
    assert "checked out in your worktree" in project.run(expect=4).err
    assert project.landed("phasegate/plan") == ["1"]


def test_deletions_modes_links_and_odd_names_reach_the_checkout(project):
    project.commit({"gone/file": "x\n", "becomes-folder": "x\n", "tool": "x\n"})
    project.plan(task(1, "Files: `becomes-folder`, `gone/file`"))
    swap = "rm -r gone becomes-folder; mkdir becomes-folder; touch becomes-folder/x"
    odd = """touch -- '-rf' 'a b' 'é*' ':(top)x' 'q"uote'"""
    project.run(f"{WORKS}; {swap}; chmod +x tool; ln -s tool link; {odd}")
    assert project.git("status", "--porcelain") == ""
    assert not (project.root / "gone").exists()
    assert {"-rf", "a b", "é*", ":(top)x", 'q"uote', "link", "becomes-folder/x"} <= set(project.files())


def test_ticking_changes_the_box_and_no_other_byte(project):
    text = ("\ufeff" + plan_text(task(1), task(2))).replace("\n", "\r\n").rstrip().encode()
    project.write({"plan.md": text})
    project.run(WORKS, "--task", "1")
    assert (project.root / "plan.md").read_bytes() == text.replace(b"[ ]", b"[x]", 1)


def test_autocrlf_is_no_edit(project):
    project.git("config", "core.autocrlf", "true")
    project.write({"plan.md": plan_text(task(1), task(2)).replace("\n", "\r\n")})
    project.run()
    assert len(project.git("rev-list", "main..").split()) == 4
    assert project.git("status", "--porcelain") == ""


def test_sha256_a_subfolder_and_a_start_from_a_hook(sealed, monkeypatch):
    project = Sandbox.create(sealed / "naïve project", "--object-format=sha256")
    project.plan(path="docs/plan.md")
    monkeypatch.chdir(project.root / "docs")
    monkeypatch.setenv("GIT_INDEX_FILE", str(sealed / "another-index"))
    project.run(f"{WORKS}; touch docs/keep")
    monkeypatch.chdir(project.root)
    assert project.landed() == ["1"]
    assert not (sealed / "another-index").exists()


def test_a_staged_version_of_the_plan_is_not_lost(project):
    project.plan()
    project.write({"plan.md": plan_text(task(1), task(2))})
    project.git("add", "plan.md")
    project.write({"plan.md": plan_text(task(1), task(3))})
    assert "staged" in project.run(expect=4).err
    assert "Task 2" in project.git("show", ":plan.md")
    project.git("add", "plan.md")
    project.run()
    assert project.landed() == ["1", "3"]


def test_an_intent_to_add_the_plan_is_not_in_the_way(project):
    project.write({"plan.md": plan_text()})
    project.git("add", "-N", "plan.md")
    project.run()
    assert project.git("status", "--porcelain") == ""
