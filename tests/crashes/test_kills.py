"""After a kill at any point of a whole item, the same command reaches the same result.

A seeded sample runs by default. `PHASEGATE_KILLS=all scripts/test tests/crashes` tries every point, and a number tries
that many. Both add kills inside git, which depend on timing.
"""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reviews.desk import FIXES, verdict
from tests.sandbox import Sandbox, task

KILLS = os.environ.get("PHASEGATE_KILLS", "8")
SHARES = 4
CRITIC = f"if grep -q fix 1.txt; then {verdict('PASS')}; else {verdict('WARN', 'too short')}; fi"


def item(folder):
    """A start, two tasks, a rejected round, its fix and the archive, in a checkout with work of the user's."""
    project = Sandbox.create(folder)
    project.plan(task(1), task(2), front="tier: 2")
    project.write({"README.md": "Staged.\n", "notes.txt": "Untracked.\n"})
    project.git("add", "README.md")
    project.write({"README.md": "Staged, then edited.\n"})
    return project


def run(project, point=0, delay=0.0):
    command = ["run", "plan.md", "--agent-cmd", project.agent(FIXES), "--reviewer-cmd", CRITIC]
    doomed = [sys.executable, Path(__file__).with_name("doomed.py"), str(point), str(delay), *command]
    return subprocess.run(doomed, cwd=project.root, capture_output=True, text=True, start_new_session=True, check=False)


def result(project):
    return {
        "landed": project.landed(),
        "code": [project.read(path) for path in ("1.txt", "2.txt", "README.md", "notes.txt")],
        "uncommitted": (project.git("status", "--porcelain"), project.git("show", ":README.md")),
        "archive": sorted(path.name for path in project.root.glob("agent-work/archive/*/*/plan/*")),
        "worktrees": project.git("worktree", "list").count("\n"),
    }


@pytest.mark.parametrize("share", range(SHARES))
def test_the_same_command_finishes_the_job_after_a_kill(sealed, share):
    clean = item(sealed / "clean")
    effects = int(run(clean).stdout.rpartition("effects: ")[2])
    wanted, choose = result(clean), random.Random(share)
    assert wanted["landed"] == ["1", "2", "fix-1"]
    points = [(n, delay) for n in range(1 + share, effects, SHARES) for delay in (0, choose.uniform(0.001, 0.01))]
    points = [point for point in points if "PHASEGATE_KILLS" in os.environ or not point[1]]
    for number, point in enumerate(points if KILLS == "all" else choose.sample(points, int(KILLS) // SHARES)):
        project = item(sealed / f"killed-{number}")
        run(project, *point)
        again = run(project)
        assert again.returncode == 0, (point, again.stdout, again.stderr)
        assert result(project) == wanted, point
        # Only the call that the kill cut off is paid for again.
        assert len(project.calls()) <= len(clean.calls()) + 1, point
