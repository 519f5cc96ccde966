"""`verify` and `lint` where other tools call them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.branches import commit_to_main
from tests.sandbox import Sandbox, plan_text, task
from tests.verify.auditor import BASE, LINES, as_in_ci, said, verify

ROOT = Path(__file__).parents[2]
BRANCH = "phasegate/plan"
ELSEWHERE = {"shared.txt": LINES.replace("line 1\n", "line one\n")}


def gitlab_job(project, name):
    """The manual's script, but for its install, in a clone as GitLab makes one: of one ref, and detached."""
    job = YAML(typ="safe").load(re.search(r"```yaml\n(verify:.*?)```", (ROOT / "docs/verify.md").read_text(), re.S)[1])
    assert job["verify"]["variables"] == {"GIT_DEPTH": "0"}
    clone = Sandbox(project.root.parent / name)
    project.git("init", "-q", str(clone.root))
    clone.git("remote", "add", "origin", str(project.root))
    clone.git("fetch", "-q", "origin", f"+{project.git('rev-parse', 'HEAD')}:refs/pipelines/1")
    clone.git("checkout", "-q", "--detach", "refs/pipelines/1")
    env = {**os.environ, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}
    return subprocess.run(["sh", "-ec", "\n".join(job["verify"]["script"])], cwd=clone.root, env=env).returncode


def test_the_recipe_for_gitlab_passes_only_approved_work(waiting):
    assert gitlab_job(waiting, "unapproved") == 3
    waiting.phasegate("approve")
    commit_to_main(waiting, ELSEWHERE)
    assert gitlab_job(waiting, "approved") == 0
    waiting.commit({"1.txt": "slipped in\n"})
    assert gitlab_job(waiting, "edited") == 1


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_merge_queue_may_squash_or_rebase(approved, method):
    commit_to_main(approved, ELSEWHERE)
    approved.git("switch", "-q", "--detach", "main" if method == "squash" else BRANCH)
    if method == "squash":
        approved.git("merge", "-q", "--squash", BRANCH)
        approved.git("commit", "-qm", "The pull request")
    else:
        approved.git("rebase", "-q", "main")
    approved.git("branch", "-D", BRANCH)
    verify(approved, *BASE)
    approved.edit("shared.txt", "line 5", "slipped in")
    approved.git("commit", "-qa", "--amend", "--no-edit")
    said(approved, "shared.txt:", *BASE)


def test_a_git_that_is_too_old_is_named(approved, monkeypatch):
    commit_to_main(approved, ELSEWHERE)
    clone = as_in_ci(approved)
    old = 'case $* in *" version") echo git version 2.34.1; exit;; *--remerge-diff*) exit 128;; esac'
    approved.hook("git", f'{old}; exec {shutil.which("git")} "$@"', folder="../old")
    monkeypatch.setenv("PATH", f"{approved.root.parent}/old:{os.environ['PATH']}")
    assert "Install git 2.36" in clone.phasegate("verify", "--base", "origin/main", expect=4).text
    assert "2.34.1 is too old" in approved.phasegate("run", "plan").text


def test_the_pre_commit_hook_lints_plans_and_lets_other_pages_pass(project):
    [hook] = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    files = {"plans/a.md": plan_text(task(1)), "plan.md": "# Notes\n", "tasks.md": plan_text(task(1, "After: 9"))}
    project.write(files)
    assert all(re.search(hook["files"], path) for path in files)
    assert not re.search(hook["files"], "README.md")
    words = hook["entry"].split()[1:]
    project.phasegate(*words, "plans/a.md", "plan.md")
    project.phasegate(*words, *files, expect=1)
