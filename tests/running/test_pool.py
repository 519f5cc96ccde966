"""Worktrees are kept outside the checkout, and not for ever."""

import os
import shutil

from tests.sandbox import WORKS, Sandbox, task


def slots(sealed):
    return list(sealed.glob("home/.cache/phasegate/worktrees/*/slot-*/.git"))


def test_checks_do_not_find_the_users_untracked_configuration(project):
    project.commit({"test_red.py": "def test_red():\n    assert False\n", "test_ok.py": "def test_ok():\n    pass\n"})
    project.plan(task(1, check="python -m pytest -q"))
    project.write({"pytest.ini": "[pytest]\naddopts = -k test_ok\n"})
    project.run(WORKS, "--attempts", "1", expect=1)
    assert project.landed() == []


def test_a_call_from_a_worktree_is_an_agents_whatever_its_environment(project):
    project.plan(task(1), task(2))
    project.run(f"env -u PHASEGATE_ROLE HOME=/ python -m orchestrator skip 2 --reason lazy 2> refused; {WORKS}")
    assert "not for the implementer agent" in project.read("refused")


def test_the_cache_can_be_named_and_be_behind_a_link(project, sealed, monkeypatch):
    project.plan()
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.root / "README.md"))
    assert "XDG_CACHE_HOME" in project.run(expect=4).err
    monkeypatch.setenv("XDG_CACHE_HOME", str(sealed))
    (sealed / "phasegate").symlink_to(project.scratch)
    project.run(f"{WORKS}; pwd -P > {sealed}/where")
    assert (sealed / "where").read_text().startswith(f"{project.scratch}/worktrees/")


def test_a_finished_item_leaves_nothing_in_the_cache(project, sealed):
    project.plan()
    project.run()
    assert [path.name for path in (sealed / "home/.cache/phasegate/worktrees").iterdir()] == ["registry.lock"]


def test_running_an_archived_item_clears_the_pool(project, sealed):
    project.plan()
    project.plan(task(2), task(3), path="other.md")
    project.run()
    project.run(WORKS, "--task", "2", target="other.md")
    assert slots(sealed)
    project.run()
    assert (len(project.git("worktree", "list").split("\n")), slots(sealed)) == (1, [])


def test_the_worktrees_of_a_deleted_or_idle_repository_are_removed(project, sealed):
    others = {name: Sandbox.create(sealed / name) for name in ("deleted", "idle", "recent")}
    for other in others.values():
        other.plan(task(1), task(2))
        other.run(WORKS, "--task", "1")
    shutil.rmtree(others["deleted"].root)
    os.utime(next(sealed.glob("home/.cache/phasegate/worktrees/idle-*/checkout")), (0, 0))
    project.plan()
    project.run()
    assert {slot.parents[1].name.partition("-")[0] for slot in slots(sealed)} == {"recent"}
    assert len(others["idle"].git("worktree", "list").split("\n")) == 1
    others["idle"].run()


def test_a_run_outlives_the_deletion_of_its_local_folder(project):
    project.plan(task(1), task(2))
    delete = f"rm -rf {project.root}/.phasegate"
    project.run(f"{WORKS}; {delete}", "--check", delete)
    assert (project.calls(), project.git("status", "--porcelain")) == (["1.1", "2.1"], "")
