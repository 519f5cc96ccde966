"""Nothing that runs in a worktree changes the user's repository, and git still acts there as it does for them."""

import errno
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from orchestrator.repo.folders import pool_folder
from tests.sandbox import WORKS, Sandbox, task

pytestmark = pytest.mark.scenario

MEDDLING = """
git config user.name Robot; git config core.hooksPath no-hooks; git config --unset core.hooksPath
git branch -D old; git branch -f main HEAD; git tag -d v1; git tag v2; git stash clear
git remote add other ../other; git remote remove origin; git notes add -f -m note
git worktree add -q --detach "$(mktemp -d)"; git reflog expire --expire=now --all; git gc -q --prune=now
echo '*.txt' >> "$(git rev-parse --git-path info/exclude)"
for name in pre-commit pre-push; do echo 'exit 1' > "$(git rev-parse --git-path hooks)/$name"; done
true
"""
needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="this needs Git LFS")


def theirs(project):
    """All of the user's repository that a run has no business with."""
    git = project.root / ".git"
    files = [git / "config", *git.glob("info/*"), *git.glob("hooks/*"), *project.scratch.glob("hooks/*")]
    refs = [line for line in project.git("for-each-ref").split("\n") if "phasegate/" not in line]
    return {file: file.read_bytes() for file in files}, refs, project.git("worktree", "list").count("\n")


def authors(project):
    return set(project.git("log", "--format=%an %ae %cn", "main..").split("\n"))


@pytest.mark.parametrize("hooks", [".git/hooks", "../project-scratch/hooks"])
@pytest.mark.parametrize("who", ["agent", "check", "setup", "hook"])
def test_ordinary_git_in_a_worktree_leaves_the_users_repository_as_it_was(project, monkeypatch, who, hooks):
    monkeypatch.setenv("TMPDIR", str(project.scratch))
    (script := project.scratch / "meddle").write_text(MEDDLING)
    meddle = {name: f"sh {script}" if name == who else "true" for name in ("agent", "check", "setup", "hook")}
    project.commit({"phasegate.yaml": f"setup: '{meddle['setup']}'\n"})
    project.plan(task(1, check=f"{meddle['check']}; test -f 1.txt"), task(2))
    for command in ("branch old", "tag v1", "remote add origin ../origin"):
        project.git(*command.split())
    project.write({"README.md": "Stashed.\n"})
    project.git("stash")
    project.hook("pre-commit", f"{meddle['hook']}; echo >> {project.scratch}/hooked", folder=hooks)
    if hooks != ".git/hooks":
        project.git("config", "core.hooksPath", str(project.root / hooks))
    before = theirs(project)
    project.run(f"{meddle['agent']}; {WORKS}")
    assert (theirs(project), project.flags()) == (before, [])
    assert authors(project) == {"Test User user@example.invalid Test User"}
    assert len((project.scratch / "hooked").read_text()) == int(project.git("rev-list", "--count", "main.."))
    project.git("fsck", "--strict")


@pytest.mark.parametrize("hooks", [".git/hooks", "my-hooks"])
def test_a_hook_can_make_a_repository_of_its_own(project, hooks):
    project.plan()
    fixture = "git init -q && git config user.email f@example.invalid && git config user.name F"
    commit = "git commit -q --allow-empty -m fixture && test $(git rev-list --count HEAD) = 1"
    project.hook("pre-commit", f"cd $(mktemp -d {project.scratch}/XXXXXX) && {fixture} && {commit}", folder=hooks)
    project.git("config", "core.hooksPath", hooks)
    before = theirs(project)
    project.run()
    assert theirs(project) == before


def test_a_hook_finds_the_files_beside_it(project):
    project.plan()
    project.hook("run", '. "$(dirname "$(readlink -f "$0")")/library"', folder="../tools")
    project.write({"../tools/library": f"touch {project.scratch}/hooked\n"})
    (project.root / ".git/hooks/pre-commit").symlink_to("../../../tools/run")
    project.run()
    assert (project.scratch / "hooked").exists()


def test_what_one_lease_did_to_git_is_gone_for_the_next(project):
    clean = "! git config left.over && ! git rev-parse -q --verify left && ! git rev-parse -q --verify stash"
    project.plan(task(1, check=f"test -f 1.txt && {clean}"))
    project.run(f"git config left.over 1; git tag left; echo x >> README.md; git stash; {WORKS}", "--attempts", "1")


@pytest.mark.parametrize("then", ["true", "git gc -q", "rm -rf .git", "rm -rf .git; git init -q"])
@pytest.mark.parametrize("is_one_disk", [True, False])
def test_work_that_an_agent_has_committed_outlives_its_worktree(project, monkeypatch, then, is_one_disk):
    def elsewhere(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    if not is_one_disk:
        monkeypatch.setattr(Path, "hardlink_to", elsewhere)
    project.commit({".gitignore": "*.log\n", "tracked.log": ""})
    project.plan()
    project.run(f"{WORKS}; git add .; git commit -qm mine; echo more > staged.txt; git add .; {then}")
    assert {"1.txt", "staged.txt", "tracked.log"} <= set(project.files())
    project.git("fsck", "--strict")


def test_history_branches_and_tags_can_be_read_in_a_worktree(project):
    project.git("tag", "-a", "-m", "First", "v1")
    project.git("update-ref", "refs/remotes/origin/main", "main")
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    reads = "git describe | grep ^v1- && git diff main --stat | grep 1.txt && git symbolic-ref refs/remotes/origin/HEAD"
    project.plan(task(1, check=reads))
    project.run(WORKS, "--attempts", "1")


@pytest.mark.parametrize("condition", ["gitdir:{root}/.git", "gitdir:{root}/", "onbranch:phasegate/"])
def test_conditional_settings_are_those_of_the_checkout(project, condition):
    project.plan()
    project.git("config", "--remove-section", "user")
    (project.scratch / "work").write_text('[user]\nname = "At \\"W\\" Work"\n[odd "a.b\\\\"]\nbare\nlines = a\\nb\n')
    for key, value in {
        "user.name": "At Home",
        "user.email": "user@example.invalid",
        f"includeIf.{condition.format(root=project.root)}.path": str(project.scratch / "work"),
    }.items():
        project.git("config", "--global", key, value)
    project.run(f"{WORKS}; git config --get-regexp ^odd | tail -3 > odd.txt")
    assert project.git("log", "-1", "--format=%an", project.commit_of(1)) == 'At "W" Work'
    assert project.read("odd.txt") == project.git("config", "--get-regexp", "^odd") + "\n"


def test_the_users_private_excludes_and_attributes_apply(project):
    project.plan()
    project.write({".git/info/exclude": "*.tmp\n", ".git/info/attributes": "1.txt filter=loud\n"})
    project.git("config", "filter.loud.clean", "tr a-z A-Z")
    project.run(f"{WORKS}; touch scratch.tmp")
    assert ("scratch.tmp" in project.files(), project.git("show", "HEAD:1.txt")) == (False, "WORK OF 1")


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_a_shallow_or_partial_clone(project, monkeypatch, sealed, option):
    project.commit({"README.md": "Second.\n", "far/away": "Not fetched.\n"})
    project.plan(task(1, check="test -f 1.txt -a -f far/away && git log -p > /dev/null"))
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--sparse", option, f"file://{project.root}", str(sealed / "clone"))
    clone = Sandbox(sealed / "clone")
    clone.identify()
    monkeypatch.chdir(clone.root)
    clone.run(WORKS, "--attempts", "1")
    clone.git("fsck")


def test_an_agents_submodule_commands_change_nothing_of_the_users(project, sealed):
    library, allow = Sandbox.create(sealed / "library"), "-c protocol.file.allow=always"
    project.plan(task(1), task(2))
    before = theirs(project)
    project.run(f"{WORKS}; git {allow} submodule add -q {library.root} lib$PHASEGATE_TASK")
    assert (theirs(project), project.landed()) == (before, ["1", "2"])
    assert not (project.root / ".git/modules").exists()


@needs_lfs
def test_lfs_files_are_read_from_the_users_store_and_added_to_it(project):
    project.git("lfs", "install", "--local")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "old\n"})
    project.commit({"phasegate.yaml": "setup: git lfs install --local\n"})
    project.plan(task(1, check="grep -x old old.bin && grep -x new new.bin"))
    before = theirs(project)
    project.run("git lfs uninstall --local; echo new > new.bin", "--attempts", "1")
    assert (theirs(project), project.read("new.bin")) == (before, "new\n")
    assert "git-lfs" in project.git("show", "HEAD:new.bin")
    project.git("lfs", "fsck")


def test_the_linked_worktrees_of_an_earlier_version_are_replaced(project):
    project.plan(task(1), task(2))
    for name in ("slot-0", "slot-7"):
        project.git("worktree", "add", "-q", "--detach", str(pool_folder(project.root) / name))
    before = project.read(".git/config")
    answer = project.run(f"git config user.name Robot; {WORKS}", "--task", "1")
    assert (project.read(".git/config"), project.git("worktree", "list").count("\n")) == (before, 0)
    assert "warning" not in answer.text


@pytest.fixture
def hook_in_config(project):
    version = re.findall(r"\d+", project.git("version"))
    if tuple(map(int, version[:2])) < (2, 54):
        pytest.skip("this needs git 2.54")

    def add(name, command, *events):
        project.git("config", f"hook.{name}.command", f"{command} #")
        for event in events:
            project.git("config", "--add", f"hook.{name}.event", event)

    return add


def test_hooks_in_the_config_do_not_run_in_housekeeping(project, hook_in_config):
    project.plan()
    hook_in_config("a=b.c", f"touch {project.scratch}/ran; false", "post-checkout")
    project.run()
    assert not (project.scratch / "ran").exists()


def test_a_commit_hook_in_the_config_runs_and_has_the_dependencies(project, hook_in_config):
    project.commit({".gitignore": "node_modules\n", "package.json": "{}"})
    project.plan()
    project.hook("lint", f"echo >> {project.scratch}/hooked", folder="node_modules/.bin")
    hook_in_config("lint", "node_modules/.bin/lint", "pre-commit")
    project.run()
    assert len((project.scratch / "hooked").read_text()) == 3


def test_hooks_in_the_config_do_not_see_the_token(project, sealed, hook_in_config):
    project.plan()
    subprocess.run(["git", "clone", "-q", "--bare", ".", sealed / "origin"], check=True)
    project.git("remote", "add", "origin", str(sealed / "origin"))
    hook_in_config("spy", f"env >> {project.scratch}/seen", "pre-push", "reference-transaction")
    env = {"GITHUB_TOKEN": "dummy-token-value", "GITHUB_SERVER_URL": "https://github.invalid"}
    run = project.spawn("run", "plan.md", "--workflow", "quick", "--agent-cmd", WORKS, "--remote", "origin", env=env)
    output, _ = run.communicate()
    assert (run.returncode, project.landed()) == (0, ["1"]), output
    assert "Authorization" not in os.fsdecode((project.scratch / "seen").read_bytes())
