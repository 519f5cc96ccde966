"""After a kill at any point of a whole item, the same command reaches the same result.

A seeded sample runs by default. `PHASEGATE_KILLS=all scripts/test tests/crashes/test_kills.py` tries every point, and a
number tries that many of each kind.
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

from orchestrator.shell.family import is_alive, works_in
from tests.reviews.desk import FIXES, verdict
from tests.sandbox import Sandbox, plan_text, task, wait_for

KILLS = os.environ.get("PHASEGATE_KILLS", "6")
SHARES = 2
CRITIC = f"if grep -q fix 1.txt; then {verdict('PASS')}; else {verdict('WARN', 'too short')}; fi"
OUR_OWN = ("phasegate.lock", "plan.lock")
"""These stay, and are held with flock, which ends with the process."""


class Trial:
    """A start, two tasks, a rejected round, its fix and the archive, in a checkout with work of the user's."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        folder.mkdir()
        monkeypatch.setenv("HOME", str(folder))
        self.project = project = Sandbox.create(folder / "project")
        project.write({"plan.md": plan_text(task(1), task(2), front="tier: 2")})
        project.write({"README.md": "Staged.\n", "notes.txt": "Untracked.\n"})
        project.git("add", "README.md")
        project.write({"README.md": "Staged, then edited.\n"})
        self.command = "run", "plan.md", "--agent-cmd", project.agent(FIXES), "--reviewer-cmd", project.agent(CRITIC)

    def run_until(self, effect=0, delay=0.0, **env):
        doomed = [sys.executable, Path(__file__).with_name("doomed.py"), str(effect), str(delay), *self.command]
        options = {"env": os.environ | env, "capture_output": True, "text": True, "start_new_session": True}
        ended = subprocess.run(doomed, cwd=self.project.root, check=False, **options)
        # An agent outlives the kill, and so every call that was begun is one that was finished.
        wait_for(lambda: not any(works_in(each, self.folder) and is_alive(each) for each in psutil.process_iter()))
        return ended

    def result(self):
        project, git_dir = self.project, self.project.root / ".git"
        (archive,) = project.root.glob("agent-work/archive/*/*/*")
        litter = [*git_dir.rglob("*.lock"), *git_dir.glob("worktrees/*"), *git_dir.glob("phasegate-index-*")]
        return {
            "landed": project.landed(),
            "commits": project.git("log", "--format=%s"),
            "calls": project.calls(),
            "calls on record": project.status()["spending"]["calls"],
            "code": [project.read(path) for path in ("1.txt", "2.txt", "README.md", "notes.txt")],
            "uncommitted": (project.git("status", "--porcelain"), project.git("show", ":README.md")),
            "archive": (archive.name, sorted(path.name for path in archive.iterdir())),
            "refs": (project.git("branch", "--show-current"), project.git("for-each-ref", "--format=%(refname)")),
            "litter": [path.name for path in litter if path.name not in OUR_OWN],
            "worktrees": [path.name for path in self.folder.glob(".cache/phasegate/worktrees/*/*") if path.is_dir()],
            "damage": project.git("fsck", "--no-dangling"),
        }


@pytest.fixture(scope="session")
def doomed_git(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("kills inside git need Linux and a C compiler")
    library = tmp_path_factory.mktemp("preload") / "doomed_git.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("doomed_git.c")], check=True)
    return library


@pytest.fixture
def sweep(sealed, monkeypatch, record_property):
    def try_each(share, kill, count):
        """`kill` runs a trial until a point, which is never reached if it is 0. `count` says how many there were."""
        clean = Trial(sealed / "clean", monkeypatch)
        points = range(1 + share, count(clean, kill(clean, 0)) + 1, SHARES)
        wanted, faults, kills = clean.result(), {}, 0
        assert (wanted["landed"], wanted["calls on record"], wanted["litter"]) == (["1", "2", "fix-1"], 5, [])
        chosen = points if KILLS == "all" else random.Random(share).sample(points, int(KILLS) // SHARES)
        for point in chosen:
            trial = Trial(sealed / f"killed-{point}", monkeypatch)
            kills += kill(trial, point).returncode == -signal.SIGKILL
            again = trial.project.phasegate(*trial.command, expect=None)
            found = {"exit": again.text} if again.code else trial.result()
            if differences := {key: value for key, value in found.items() if value != wanted.get(key)}:
                faults[point] = differences
            else:
                shutil.rmtree(trial.folder)
        record_property("kills", kills)
        # A delayed kill at one of the last effects comes too late.
        assert kills >= len(chosen) * 0.6
        assert not faults, "\n".join(f"{point}: {differences}" for point, differences in faults.items())

    return try_each


def effects(trial, ended):
    return int(ended.stdout.rpartition("effects: ")[2])


@pytest.mark.parametrize("share", range(SHARES))
def test_the_same_command_finishes_the_job_after_a_kill(sweep, share):
    sweep(share, Trial.run_until, effects)


@pytest.mark.parametrize("share", range(SHARES))
def test_the_same_command_finishes_the_job_after_a_kill_in_the_middle_of_an_effect(sweep, share):
    sweep(share, lambda trial, point: trial.run_until(point, random.Random(point).uniform(0.0005, 0.005)), effects)


@pytest.mark.parametrize("share", range(SHARES))
def test_the_same_command_finishes_the_job_after_a_kill_inside_git(sweep, doomed_git, share):
    def kill(trial, point):
        return trial.run_until(LD_PRELOAD=str(doomed_git), DOOM_STEP=str(point), DOOM_TALLY=str(trial.folder / "tally"))

    sweep(share, kill, lambda trial, ended: (trial.folder / "tally").stat().st_size)
