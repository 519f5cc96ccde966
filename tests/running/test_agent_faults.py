"""Agents that crash, or that reach past their own files with git; and set-ups that no agent can mend."""

import pytest

from tests.sandbox import WORKS, Sandbox, task

COMMIT = "git add -A; git -c user.name=A -c user.email=a@example.invalid commit -qm inner"


def test_an_agent_that_crashes_has_failed_and_its_error_is_shown(project):
    project.plan(task(1, check="true"), task(2, check="true"))
    answer = project.run("echo starting; echo 'Error: not logged in' >&2; exit 1", expect=1)
    assert project.states() == {"1": "blocked", "2": "waiting"}
    for text in (answer.text, project.phasegate("log").out, project.brief("1.2")):
        assert "not logged in" in text


def test_the_log_has_the_agents_error_beside_a_failed_check(project):
    project.plan()
    project.run("touch half; echo 'out of credit' >&2; exit 3", "--attempts", "1", expect=1)
    assert "exited 3: out of credit" in project.phasegate("log").out


def test_an_untracked_agent_script_is_a_set_up_fault(project):
    project.plan()
    project.write({"agent.py": "open('1.txt', 'w')\n"})
    assert str(project.root / "agent.py") in project.run("python agent.py", expect=4).err
    project.run(f"python {project.root}/agent.py")
    assert project.calls() == ["1.1", "1.1"]


@pytest.mark.parametrize("check", [".venv/bin/pytest -q", "sh .venv/bin/pytest", "ls && ./.venv/bin/pytest"])
def test_a_check_that_needs_an_ignored_file_is_a_set_up_fault(project, check):
    project.commit({".gitignore": ".venv\n"})
    project.hook("pytest", "true", folder=".venv/bin")
    project.plan()
    assert str(project.root / ".venv/bin/pytest") in project.run(WORKS, "--check", check, expect=4).err
    project.run(WORKS, "--check", f"{project.root}/.venv/bin/pytest", expect=None)
    assert (project.calls(), project.landed()) == (["1.1"], ["1"])


@pytest.mark.parametrize("check", ["sh test.sh", "ls && cat built"])
def test_a_file_that_the_agent_deleted_or_failed_to_build_is_its_failure(project, check):
    project.commit({"test.sh": "true\n", ".gitignore": "built\n"})
    project.write({"built": "old\n"})
    project.plan(task(1, check=check))
    project.run("rm test.sh", "--attempts", "1", expect=1)
    assert project.states() == {"1": "blocked"}


@pytest.mark.parametrize(
    "git",
    [
        "git init -q",
        f"git init -q; {COMMIT}",
        f"git init -q; {COMMIT}; cd ..; {COMMIT}",
        f"git init -q deep; git init -q; cd deep; {COMMIT}",
    ],
)
def test_a_repository_that_the_agent_nests_lands_as_files(project, git):
    project.plan()
    project.run(f"{WORKS}; mkdir -p lib/deep; cd lib; touch a deep/b; {git}")
    assert {"lib/a", "lib/deep/b"} <= set(project.files())
    assert "160000" not in project.git("ls-tree", "-r", "--format=%(objectmode)", "HEAD")


def test_real_submodules_stay_submodules(project, sealed):
    library = Sandbox.create(sealed / "library")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "old")
    project.git("commit", "-qm", "Add a submodule")
    project.plan()
    project.run(f"{WORKS}; git -c protocol.file.allow=always submodule add -q {library.root} 'new one'")
    assert project.git("ls-tree", "--format=%(objectmode)", "HEAD", "old", "new one").split() == ["160000"] * 2


def test_an_agents_commit_on_another_branch_lands_as_its_work_and_moves_no_branch(project):
    project.plan(task(1), task(2))
    before = project.git("rev-parse", "main")
    project.run(f'[ "$PHASEGATE_TASK" = 1 ] || git checkout -q main; {WORKS}; {COMMIT}')
    assert (project.git("rev-parse", "main"), project.flags()) == (before, [])
    assert {"1.txt", "2.txt"} <= set(project.files())


def test_an_agent_cannot_pop_the_users_stash(project):
    project.plan()
    project.write({"README.md": "mine\n"})
    project.git("stash", "-q")
    stash = project.git("rev-parse", "stash")
    project.run(f"git stash pop; {WORKS}")
    assert (project.git("rev-parse", "stash"), project.read("README.md")) == (stash, "A project.\n")


def test_what_the_user_may_have_done_meanwhile_is_no_flag(project):
    project.plan()
    project.git("branch", "old")
    theirs = f"cd {project.root}; git switch -q main; git commit -q --allow-empty -m theirs; git branch -qD old"
    assert "your branch" not in project.run(f"{WORKS}; {theirs}").text
    assert project.flags() == []
