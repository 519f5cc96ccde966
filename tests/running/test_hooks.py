"""Commits are made as the user would make them: with their hooks and their signature."""

import shutil
import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.sandbox import WORKS, plan_text, task
from tests.verify.auditor import journal

pytestmark = pytest.mark.scenario

FORMAT = "if grep -qs work 1.txt; then echo formatted > 1.txt; {then}; fi"


def test_a_hooks_refusal_goes_back_to_the_agent(project):
    project.plan()
    project.hook("pre-commit", "! test -f debug.txt || { echo 'no debug files'; exit 1; }")
    project.run(f'{WORKS}; if [ "$PHASEGATE_ATTEMPT" = 1 ]; then touch debug.txt; else rm debug.txt; fi')
    assert "no debug files" in project.brief("1.2")
    assert project.landed() == ["1"]


@pytest.mark.parametrize("then", ["git add 1.txt", "exit 1"])
def test_checks_run_again_on_what_a_hook_reformats(project, then):
    project.plan(task(1, check=f"cat 1.txt >> {project.scratch}/seen"), task(2))
    project.hook("pre-commit", FORMAT.format(then=then))
    project.run(WORKS, "--task", "1")
    assert (project.scratch / "seen").read_text() == "work of 1\nformatted\n"
    assert project.read("1.txt") == "formatted\n"
    assert project.read(journal(project)).count('"type":"landed"') == 1


def test_code_that_a_hook_breaks_does_not_land(project):
    project.plan(task(1, check="grep -q work 1.txt"))
    project.hook("pre-commit", FORMAT.format(then="git add 1.txt"))
    project.run(expect=1)
    assert project.landed() == []


def test_a_hook_cannot_slip_code_into_a_bookkeeping_commit(project):
    project.plan()
    project.hook("pre-commit", "echo formatted > README.md; git add README.md")
    project.run()
    assert project.git("log", "--format=%s", "main..", "--", "README.md") == "feat(plan): make part 1"


def test_a_hook_may_reformat_our_files(project):
    project.plan(task(1), task(2))
    project.hook(
        "pre-commit",
        """for f in $(git diff --cached --name-only --diff-filter=d); do case $f in
             *.json) python -m json.tool --sort-keys --indent 8 $f > t; mv t $f;;
             *plan.md) cat -s $f > t; mv t $f;;
           esac; git add $f; done""",
    )
    project.run()
    assert project.document("plan.md").count("- [x] Write part") == 2


def test_a_hook_that_refuses_bookkeeping_pauses_and_costs_no_attempt(project):
    project.plan()
    project.hook("commit-msg", "! grep -q ^chore $1 || { echo 'no chores'; exit 1; }")
    assert "no chores" in project.run(expect=4).err
    project.write({"phasegate.yaml": "commits:\n  chore: 'docs: {summary} ({item})'\n"})
    project.run()
    assert project.calls() == ["1.1"]
    assert project.git("log", "-1", "--format=%s") == "docs: complete and archive (plan)"


def test_a_relative_hooks_path_means_the_users_copy(project):
    project.plan()
    project.write({".git/info/exclude": ".hooks\n"})
    project.hook("pre-commit", "! test -f 1.txt", folder=".hooks")
    project.git("config", "core.hooksPath", ".hooks")
    project.run(WORKS, "--attempts", "1", expect=1)
    assert project.landed() == []


def test_what_we_write_passes_gits_whitespace_check(project):
    project.plan(task(1, check="printf 'a  \\n \\tb\\n=======\\n\\n\\n'; test -f 1.txt"))
    project.hook("pre-commit", "git diff --cached --check")
    project.run("touch other", "--attempts", "1", expect=1)
    project.phasegate("retry", "1")
    project.run()
    assert project.landed() == ["1"]


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="signing needs ssh-keygen")
def test_commits_are_signed(project):
    project.plan()
    key = project.scratch / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for name, value in {"gpg.format": "ssh", "user.signingKey": str(key), "commit.gpgsign": "true"}.items():
        project.git("config", name, value)
    project.run()
    commits = project.git("rev-list", "main..").split()
    assert ["gpgsig" in project.git("cat-file", "commit", commit) for commit in commits] == [True] * 3


def test_a_failing_signer_pauses_and_the_next_run_needs_no_agent(project):
    project.plan()
    project.run(f"{WORKS}; cd {project.root}; git config commit.gpgsign true; git config gpg.program false", expect=4)
    project.git("config", "commit.gpgsign", "false")
    project.phasegate("run", "plan.md")
    assert (project.calls(), project.landed()) == (["1.1"], ["1"])


def test_a_hook_that_reads_the_branch_is_told_where_to_find_it(project):
    project.plan()
    project.hook("commit-msg", 'test -n "$(git branch --show-current)"')
    assert "detached HEAD" in project.run(expect=4).err
    project.hook("commit-msg", 'echo "Branch: ${PHASEGATE_BRANCH:-$(git branch --show-current)}" >> "$1"')
    project.run()
    assert project.git("log", "--format=%B", "main..").count("Branch: phasegate/plan") == 3


def test_a_refused_start_leaves_the_user_where_they_were(project):
    project.write({"plan.md": plan_text()})
    project.hook("pre-commit", "false")
    before = project.git("for-each-ref"), project.git("status", "--porcelain", "--branch")
    assert "switched" not in project.run(expect=4).text
    assert (project.git("for-each-ref"), project.git("status", "--porcelain", "--branch")) == before


@pytest.mark.parametrize("when", ["true", "test -f 1.txt"])
def test_a_hook_that_needs_an_ignored_file_is_a_set_up_fault(project, when):
    project.commit({".gitignore": "node_modules\n"})
    project.plan()
    project.hook("lint", "true", folder="node_modules/.bin")
    project.hook("pre-commit", f"if {when}; then node_modules/.bin/lint; fi")
    assert str(project.root / "node_modules/.bin/lint") in project.run(expect=4).err
    project.hook("pre-commit", f"{project.root}/node_modules/.bin/lint")
    project.run()
    assert project.calls() == ["1.1"]


@pytest.mark.parametrize(("when", "code"), [("true", 4), ("test -f 1.txt", 1)])
def test_the_timeout_covers_hooks(project, when, code):
    project.plan()
    project.hook("pre-commit", f"if {when}; then sleep 20 & echo $! > {project.scratch}/pid; wait; fi")
    assert "stopped after 2 s" in project.run(WORKS, "--timeout", "2", "--attempts", "1", expect=code).text
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int((project.scratch / "pid").read_text())).status() == psutil.STATUS_ZOMBIE
