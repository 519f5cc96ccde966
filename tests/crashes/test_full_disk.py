"""The moments at which a full disk could do most harm."""

import resource
import shutil

import pytest

from orchestrator.repo.checkout import held_index
from orchestrator.repo.repository import Repository
from tests.sandbox import WORKS, task


@pytest.fixture
def fail_git(project, monkeypatch):
    """From the agent's end until the returned file is removed, some git commands fail as on a full disk."""

    def arrange(pattern, code=128):
        full = project.scratch / "full"
        failure = f"echo 'error: unable to write: No space left on device' >&2; exit {code}"
        script = f'[ ! -f {full} ] || case "$*" in {pattern}) {failure};; esac\nexec {shutil.which("git")} "$@"'
        project.hook("git", script, folder="../bin")
        monkeypatch.setenv("PATH", f"{project.root.parent}/bin", prepend=":")
        project.plan(task(1))
        assert "the disk is full" in project.run(f"{WORKS}; touch {full}", expect=4).err
        return full

    return arrange


def test_work_that_git_cannot_store_waits_in_its_worktree(project, fail_git):
    full = fail_git("*'add --all'*|*'hash-object -w'*", code=1)
    agent = f"{WORKS}; touch {full}"
    project.run(agent, expect=4)
    full.unlink()
    project.run(agent)
    assert (project.calls(), project.landed()) == (["1.1"], ["1"])


def test_a_landing_is_finished_although_the_user_tidies_up_and_commits_first(project, fail_git):
    fail_git("*checkout-index*").unlink()
    shutil.rmtree(project.root / ".phasegate")
    project.commit({"notes.txt": "Mine.\n"})
    project.run()
    assert (project.calls(), project.read("1.txt"), project.git("status", "--porcelain")) == (
        ["1.1"],
        "work of 1\n",
        "",
    )


def test_a_damaged_note_of_a_landing_is_named(project):
    project.plan()
    project.write({".git/phasegate-landing.json": ""})
    assert "phasegate-landing.json" in project.run(expect=4).err


def test_no_empty_lock_is_left_on_the_index(project):
    repo, limits = Repository(project.root), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"), held_index(repo):
            pass
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not (repo.git_dir / "index.lock").exists()


def test_a_cache_that_is_deleted_to_make_room_costs_no_attempt(project, sealed):
    project.plan(task(1, check=f"test -f {project.scratch}/done || rm -r {sealed}/home/.cache; test -f 1.txt"))
    assert "was deleted while it was in use" in project.run(WORKS, expect=4).err
    (project.scratch / "done").touch()
    project.run()
    assert project.calls() == ["1.1"]
