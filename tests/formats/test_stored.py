"""Every later version opens what an earlier one stored. A fixture here is never edited; a new format adds one."""

import subprocess
from pathlib import Path

import pytest

from tests.reviews.desk import tick
from tests.sandbox import Sandbox, task

FIXTURES = sorted(Path(__file__).parent.glob("format-*.fast-export"))


@pytest.fixture(params=FIXTURES, ids=lambda path: path.stem)
def stored(request, sealed):
    project = Sandbox(sealed / "stored")
    project.root.mkdir()
    project.git("init", "-q", "-b", "main")
    project.identify()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=project.root, input=request.param.read_bytes(), check=True)
    project.git("reset", "-q", "--hard")
    return project


def test_a_finished_item_opens_whole_and_verifies(stored):
    stored.git("switch", "-q", "phasegate/finished")
    status = stored.status("finished")
    assert (status["phase"], status["round"], status["deferred"][0]["text"]) == ("complete", 1, "a name")
    assert [(row["id"], row["proved"]) for row in status["tasks"]] == [("1", True), ("2", True), ("fix-1", True)]
    assert "too short" in stored.phasegate("log", "finished").out
    stored.phasegate("verify", "--base", "main")


def test_a_half_finished_item_carries_on(stored):
    assert stored.states("unfinished") == {"1": "done", "2": "blocked"}
    stored.phasegate("retry", "2", "--item", "unfinished")
    stored.run("touch unfinished-2", target="unfinished", workflow=None, expect=3)
    assert stored.calls() == ["2.2"]
    assert "Plain files." in stored.brief("2.2")
    assert stored.phasegate("approve", "--json").json["phase"] == "complete"


def test_an_old_archive_is_not_rewritten(stored):
    stored.git("switch", "-q", "phasegate/finished")
    journal = f"{stored.status('finished')['folder']}/journal"
    before = stored.git("rev-parse", f"HEAD:{journal}")
    stored.phasegate("merge", "finished")
    stored.git("switch", "-q", "main")
    stored.plan(task(9))
    stored.run()

    assert stored.git("rev-parse", f"HEAD:{journal}") == before


def test_a_stored_item_follows_main(stored):
    stored.commit({"later.txt": ""})
    stored.phasegate("sync", "finished", "--no-agent")
    stored.git("switch", "-q", "phasegate/finished")

    assert stored.phasegate("verify", "--base", "main", "--json").json["result"] == "proved"


def test_an_item_in_review_carries_on(stored):
    opened = stored.git("log", "--format=%H", "--grep=open review round 1", "phasegate/finished")
    stored.git("switch", "-qC", "phasegate/finished", opened)
    tick(stored, "It fits", "Flag: task 1", "PASS", path="agent-work/finished/CODE_REVIEW.md")

    stored.phasegate("run", "finished", "--no-agent")
    stored.phasegate("verify", "--base", "main")
