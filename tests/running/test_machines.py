"""What differs on other people's machines."""

import os

import pytest

from orchestrator.repo.checkout_files import in_the_way
from orchestrator.repo.repository import Repository
from tests.sandbox import WORKS, task


@pytest.mark.parametrize(("saved", "is_theirs"), [("A project.\n", False), ("Renamed.\n", False), ("Mine.\n", True)])
def test_a_rename_of_case_alone_is_not_taken_for_the_users_work(project, saved, is_theirs):
    """Where the disk tells the two names apart, a hard link stands in for one that does not."""
    project.git("switch", "-qc", "renamed")
    project.git("mv", "README.md", "Readme.md")
    project.write({"Readme.md": "Renamed.\n"})
    project.git("commit", "-qam", "Rename it")
    project.git("switch", "-q", "main")
    project.write({"README.md": saved})
    if not (project.root / "Readme.md").exists():
        os.link(project.root / "README.md", project.root / "Readme.md")
    repo, (old, new) = Repository(project.root), project.git("rev-parse", "main", "renamed").split()
    assert bool(in_the_way(repo, old, repo.changes(old, new), {})) == is_theirs


def run_with(project, monkeypatch, client, script):
    project.hook(client, project.agent(f"{script} && {WORKS}"), folder="../bin")
    monkeypatch.setenv("PATH", f"{project.root.parent}/bin:{os.environ['PATH']}")
    project.plan(task(1))
    project.phasegate("run", "plan.md", "--workflow", "quick", "--agent", client)


def test_gemini_is_not_led_to_strip_the_worktrees_variables_under_actions(project, monkeypatch):
    monkeypatch.setenv("GITHUB_SHA", "f" * 40)
    run_with(project, monkeypatch, "gemini", '[ -z "$GITHUB_SHA" ] && [ "$SURFACE" != Github ]')


def test_aider_fetches_no_address_and_opens_no_browser(project, monkeypatch):
    flags = ("--no-detect-urls", "--disable-playwright", "--no-show-model-warnings", "--no-show-release-notes")
    run_with(project, monkeypatch, "aider", " && ".join(f'echo "$*" | grep -qe {flag}' for flag in flags))
