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
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from orchestrator.process.tree import is_alive, works_in
from tests.crashes import scenes
from tests.crashes.blows import KILL, effects_of
from tests.crashes.forks import Forks
from tests.sandbox import Answer, Sandbox, wait_for

pytestmark = pytest.mark.slow

KILLS = os.environ.get("PHASEGATE_KILLS")
SHARES = 8 if KILLS == "all" else 2
"""The longest scene is split, so that no worker is left with it alone."""
WORKTREES = ".cache/*/worktrees/*/*/.git"
OUR_OWN = ("phasegate.lock", "plan.lock", "upper.lock")
"""These stay, and are held with flock, which ends with the process."""


class Trial:
    """A scene, in a checkout that has work of the user's."""

    def __init__(self, scene, folder, monkeypatch, forks):
        self.folder, self.forks = folder, forks
        folder.mkdir()
        monkeypatch.setenv("HOME", str(folder))
        self.project = project = Sandbox.create(folder / "project")
        project.write({"README.md": "Staged.\n", "notes.txt": "Untracked.\n"})
        project.git("add", "README.md")
        project.write({"README.md": "Staged, then edited.\n"})
        self.command = scene(project)
        self.saved = shutil.copytree(folder, folder.with_name("saved"), symlinks=True)

    def reset(self, keep_as=None):
        """Back to the scene, at the same path, since the command and the worktrees name that."""
        self.folder.rename(self.folder.with_name(keep_as)) if keep_as else shutil.rmtree(self.folder)
        shutil.copytree(self.saved, self.folder, symlinks=True)
        # An index knows each file by its inode and times.
        for git_dir in [self.project.root / ".git", *self.folder.glob(WORKTREES)]:
            self.project.git("-C", git_dir.parent, "update-index", "-q", "--refresh")

    def run_until(self, effect=0, blow=KILL, **env):
        ended = Answer(*self.forks.strike(self.project, effect, blow, *self.command, **env))
        # An agent outlives the kill, and so every call that was begun is one that was finished.
        wait_for(
            lambda: not any(works_in(each, self.folder / ".cache") and is_alive(each) for each in psutil.process_iter())
        )
        return ended

    def unchecked(self):
        """The tasks whose commit holds other code than a check was seen to run on. Only one scene notes that."""
        project, seen = self.project, self.project.scratch / "checked"
        if not seen.exists():
            return []
        parts = {
            id: [path for path in project.files(project.commit_of(id)) if path.endswith(".txt")]
            for id in project.landed()
        }
        return [id for id, paths in parts.items() if " ".join(paths) not in seen.read_text().split("\n")]

    def result(self):
        project, git_dir = self.project, self.project.root / ".git"
        litter = [*git_dir.rglob("*.lock"), *git_dir.glob("phasegate-index-*")]
        return {
            "commits": sorted(project.git("log", "--branches", "--format=%s").split("\n")),
            "landed": sorted(project.landed("--branches")),
            "calls": sorted(project.calls()),
            "unchecked": self.unchecked(),
            "calls on record": project.status()["spending"]["calls"],
            "files": [path for path in project.files("phasegate/plan") if "/journal/" not in path],
            "text": {path.name: path.read_text() for path in project.root.glob("*.*") if path.is_file()},
            "uncommitted": (project.git("status", "--porcelain"), project.git("show", ":README.md")),
            "refs": (project.git("branch", "--show-current"), project.git("for-each-ref", "--format=%(refname)")),
            "litter": [path.name for path in litter if path.name not in OUR_OWN],
            "worktrees": (len([*git_dir.glob("worktrees/*")]), len([*self.folder.glob(WORKTREES)])),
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


@pytest.fixture(scope="session")
def forks():
    with closing(Forks()) as server:
        yield server


@pytest.fixture
def sweep(killer, forks, sealed, monkeypatch, record_property):
    def try_each(scene, sample, share=slice(None)):
        trial = Trial(scene, sealed / "trial", monkeypatch, forks)
        points = range(1, killer.count(trial) + 1)[share]
        wanted, faults, kills = trial.result(), {}, 0
        trial.reset(keep_as="clean")
        if KILLS != "all":
            points = random.Random(repr(points)).sample(points, min(int(KILLS or sample), len(points)))
        for point in points:
            kills += killer.kill(trial, point).code == -signal.SIGKILL
            again = trial.project.phasegate(*trial.command, expect=None)
            is_over = not again.code or "is already done" in again.err
            found = trial.result() if is_over else {"exit": again.text}
            if differences := {key: value for key, value in found.items() if value != wanted.get(key)}:
                faults[point] = differences
            trial.reset(keep_as=f"killed-{point}" if differences else None)
        record_property("kills", kills)
        assert not faults, "\n".join(f"{point}: {differences}" for point, differences in faults.items())
        # A delayed kill at one of the last effects comes too late.
        assert kills >= len(points) // 2
        return wanted

    return try_each


@pytest.mark.parametrize("share", range(SHARES))
def test_the_same_command_finishes_the_job_after_a_kill(sweep, share):
    result = sweep(scenes.whole_item, 3, slice(share, None, SHARES))
    assert (result["landed"], result["calls on record"]) == (["1", "2", "fix-1"], 5)
    assert (result["litter"], result["worktrees"]) == ([], (0, 0))
    assert result["uncommitted"] == ("MM README.md\n?? notes.txt", "Staged.")


@pytest.mark.parametrize("share", range(SHARES))
def test_a_kill_with_a_full_queue_lands_each_task_once_and_checked(sweep, share):
    result = sweep(scenes.full_queue, 1, slice(share, None, SHARES))
    assert (result["landed"], result["calls"]) == (["1", "2", "3"], ["1.1", "2.1", "3.1"])
    assert result["unchecked"] == []


@pytest.mark.parametrize("scene", scenes.OTHERS)
def test_other_commands_finish_their_job_after_a_kill(sweep, scene):
    assert "1" in sweep(scene, 2)["landed"]
