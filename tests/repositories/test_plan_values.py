"""Nothing that a plan says leads out of the repository, or is taken by git for an option or a pattern."""

import json
import sys

import pytest

from tests.sandbox import WORKS, plan_text, task

VALUES = ["../x", "/abs", "--output=x", "-x", ":(glob)*", "a..b", "x.lock", "@{-1}", "out/secret.yaml"]


class Outside:
    """Files beside the repository, which its link `out` leads to. No test may open one of them."""

    watched = None

    def __init__(self, project):
        self.folder, self.opened = project.root.parent / "outside", []
        self.folder.mkdir()
        self.secret = self.folder / "secret.yaml"
        self.secret.write_text("name: secret\nstart: a\nphases: {a: {do: archive}}\n")
        self.paths = ["../outside/secret.yaml", str(self.secret), "out/secret.yaml"]
        (project.root / "out").symlink_to(self.folder)
        project.git("add", "out")
        project.git("commit", "-q", "-m", "Add a link")

    @classmethod
    def notice(cls, event, args):
        if cls.watched and event == "open" and str(args[0]).endswith("secret.yaml"):
            cls.watched.opened.append(args[0])


@pytest.fixture(scope="module")
def _listening():
    sys.addaudithook(Outside.notice)


@pytest.fixture
def outside(project, sealed, _listening, monkeypatch):
    outside = Outside(project)
    before = sorted(sealed.iterdir())
    monkeypatch.setattr(Outside, "watched", outside)
    yield outside
    assert outside.opened == []
    assert (sorted(sealed.iterdir()), list(outside.folder.iterdir())) == (before, [outside.secret])


@pytest.mark.parametrize("key", ["workflow", "after", "ref", "roadmap", "lane", "grade", "tag"])
def test_no_front_matter_leads_outside_or_becomes_an_option(project, outside, key):
    for value in [*VALUES, *outside.paths]:
        project.write({"plan.md": plan_text(front=f"{key}: {json.dumps(value)}")})
        project.phasegate("run", "plan.md", "--dry-run", expect=None)
    assert project.git("status", "--porcelain") == "?? plan.md"


def test_odd_files_messages_and_marks_stay_text_through_a_whole_item(project, outside):
    files = ", ".join(f"`{value}`" for value in [*VALUES, *outside.paths])
    front = "lane: -x\ngrade: --all\ntag: --output=x\nroadmap: [../x, --output=x]"
    tasks = task(1, f"Files: {files}", "Commit: `--amend -F ../outside/secret.yaml`"), task("-2")
    project.write({"--output=x..y.lock.md": plan_text(*tasks, front=front), "mine.txt": ""})
    agent = "for name in 1.txt -2.txt -x --output=x ':(glob)*'; do echo $PHASEGATE_TASK > \"./$name\"; done"
    project.run(agent, target="./--output=x..y.lock.md", workflow="reviewed", expect=3)
    assert project.flags("output-x-y-lock") == ["manual"] * 4
    project.phasegate("approve", "--yes")
    project.phasegate("verify", "--base", "main")
    assert project.git("branch", "--show-current") == "phasegate/output-x-y-lock"
    assert project.landed() == ["1", "-2"]
    assert project.git("log", "-1", "--format=%s", project.commit_of("1")) == "--amend -F ../outside/secret.yaml"
    assert {"-x", "--output=x", ":(glob)*"} < set(project.files())
    assert project.git("status", "--porcelain") == "?? mine.txt"


def test_a_spec_outside_the_repository_is_not_read(project, outside):
    for path in outside.paths:
        project.write({"plan.md": plan_text(front=f"spec: {{path: '{path}', sha256: abcd}}")})
        assert "is not in the repository" in project.phasegate("lint", "plan.md", expect=None).text


def test_a_task_id_is_never_a_path(project, outside):
    headings = "".join(f"### Task {value}: Odd\n\n- [ ] Do it\n\n" for value in VALUES)
    project.plan(task(1), headings)
    assert list(project.states("plan.md")) == ["1"]


def test_a_plan_that_becomes_a_link_is_not_followed(project, outside):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    (project.root / "plan.md").unlink()
    (project.root / "plan.md").symlink_to(outside.secret)
    assert "plan.md" in project.run(target="plan", expect=4).err
    assert "secret" not in project.git("log", "-p", "main..")
