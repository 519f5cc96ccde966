"""After a kill at any point, the same command reaches the same result.

A seeded sample runs by default. `PHASEGATE_KILLS=all scripts/test tests/crashes/test_kills.py` tries every point, and a
number tries that many in each test.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from orchestrator.process.tree import is_alive, works_in
from tests.crashes import scenes
from tests.crashes.blows import KILL, effects_of, strike
from tests.sandbox import Sandbox, wait_for

pytestmark = pytest.mark.slow

KILLS = os.environ.get("PHASEGATE_KILLS")
OUR_OWN = ("phasegate.lock", "plan.lock", "upper.lock")
"""These stay, and are held with flock, which ends with the process."""


class Trial:
    """A scene, in a checkout that has work of the user's."""

    def __init__(self, scene, folder, monkeypatch):
        self.folder = folder
        folder.mkdir()
        monkeypatch.setenv("HOME", str(folder))
        self.project = project = Sandbox.create(folder / "project")
        project.write({"README.md": "Staged.\n", "notes.txt": "Untracked.\n"})
        project.git("add", "README.md")
        project.write({"README.md": "Staged, then edited.\n"})
        self.command = scene(project)

    def run_until(self, effect=0, blow=KILL, **env):
        ended = strike(self.project, effect, blow, *self.command, **env)
        # An agent outlives the kill, and so every call that was begun is one that was finished.
        wait_for(
            lambda: not any(works_in(each, self.folder / ".cache") and is_alive(each) for each in psutil.process_iter())
        )
        return ended

    def result(self):
        project, git_dir = self.project, self.project.root / ".git"
        litter = [*git_dir.rglob("*.lock"), *git_dir.glob("phasegate-index-*")]
        return {
            "commits": sorted(project.git("log", "--branches", "--format=%s").split("\n")),
            "landed": sorted(project.landed("--branches")),
            "calls": project.calls(),
            "calls on record": project.status()["spending"]["calls"],
            "files": [path for path in project.files("phasegate/plan") if "/journal/" not in path],
            "text": {path.name: path.read_text() for path in project.root.glob("*.*") if path.is_file()},
            "uncommitted": (project.git("status", "--porcelain"), project.git("show", ":README.md")),
            "refs": (project.git("branch", "--show-current"), project.git("for-each-ref", "--format=%(refname)")),
            "litter": [path.name for path in litter if path.name not in OUR_OWN],
            "worktrees": (len([*git_dir.glob("worktrees/*")]), len([*self.folder.glob(".cache/*/worktrees/*/*/.git")])),
            "damage": project.git("fsck", "--no-dangling"),
        }


class BetweenEffects:
    def kill(self, trial, point):
        return trial.run_until(point)

    def count(self, trial):
        return effects_of(self.kill(trial, 0))


class DuringAnEffect(BetweenEffects):
    def kill(self, trial, point):
        return trial.run_until(point, str(random.Random(point).uniform(0.0005, 0.005)))


class AtALockOfGits:
    def __init__(self, library):
        self.library = library

    def kill(self, trial, point):
        tally = trial.folder / "tally"
        return trial.run_until(LD_PRELOAD=str(self.library), DOOM_STEP=str(point), DOOM_TALLY=str(tally))

    def count(self, trial):
        self.kill(trial, 0)
        return (trial.folder / "tally").stat().st_size


@pytest.fixture(scope="session", params=["between effects", "during an effect", "at a lock of git's"])
def killer(request, tmp_path_factory):
    if kind := {"between effects": BetweenEffects, "during an effect": DuringAnEffect}.get(request.param):
        return kind()
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("this needs Linux and a C compiler")
    library = tmp_path_factory.mktemp("preload") / "doomed_git.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("doomed_git.c")], check=True)
    return AtALockOfGits(library)


@pytest.fixture
def sweep(killer, sealed, monkeypatch, record_property):
    def try_each(scene, sample, share=slice(None)):
        clean = Trial(scene, sealed / "clean", monkeypatch)
        points = range(1, killer.count(clean) + 1)[share]
        wanted, faults, kills = clean.result(), {}, 0
        if KILLS != "all":
            points = random.Random(repr(points)).sample(points, min(int(KILLS or sample), len(points)))
        for point in points:
            trial = Trial(scene, sealed / f"killed-{point}", monkeypatch)
            kills += killer.kill(trial, point).code == -signal.SIGKILL
            again = trial.project.phasegate(*trial.command, expect=None)
            is_over = not again.code or "is already done" in again.err
            found = trial.result() if is_over else {"exit": again.text}
            if differences := {key: value for key, value in found.items() if value != wanted.get(key)}:
                faults[point] = differences
            else:
                shutil.rmtree(trial.folder)
        record_property("kills", kills)
        assert not faults, "\n".join(f"{point}: {differences}" for point, differences in faults.items())
        # A delayed kill at one of the last effects comes too late.
        assert kills >= len(points) // 2
        return wanted

    return try_each


@pytest.mark.parametrize("half", [0, 1])
def test_the_same_command_finishes_the_job_after_a_kill(sweep, half):
    result = sweep(scenes.whole_item, 3, slice(half, None, 2))
    assert (result["landed"], result["calls on record"]) == (["1", "2", "fix-1"], 5)
    assert (result["litter"], result["worktrees"]) == ([], (0, 0))
    assert result["uncommitted"] == ("MM README.md\n?? notes.txt", "Staged.")


@pytest.mark.parametrize("scene", scenes.OTHERS)
def test_other_commands_finish_their_job_after_a_kill(sweep, scene):
    assert "1" in sweep(scene, 2)["landed"]
