"""A fault of the machine's stops a run with a clear message. Once it is gone, the same command finishes the job.

Each fault strikes a whole item at one seeded point. `PHASEGATE_FAULTS=50` tries that many points for each.
"""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator.commands import opening
from orchestrator.errors import Paused
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from tests.crashes.blows import FULL, effects_of, strike
from tests.reviews.desk import verdict
from tests.sandbox import WORKS, Sandbox, task, until, wait_for
from tests.verify.auditor import journal

pytestmark = pytest.mark.scenario

POINTS = int(os.environ.get("PHASEGATE_FAULTS", "1"))
FAULTS = {
    FULL: "the disk is full|cannot be kept",
    "chmod -R a-w .": "read-only|cannot lock|unable to",
    "chmod -R a-w ../home": "read-only|cannot be kept|unable to",
    "rm -rf .phasegate": "was deleted",
    "rm -rf ../home/.cache": "was deleted",
}
AGENT = "case $PHASEGATE_TASK in fix-*) echo fix >> 1.txt;; *) echo one > 1.txt;; esac"
CRITIC = f"if grep -q fix 1.txt; then {verdict('PASS')}; else test -f 1.txt && {verdict('WARN', 'too short')}; fi"


def item(folder):
    """A start, a task, a rejected round, its fix and the archive, in a checkout with work of the user's."""
    project = Sandbox.create(folder)
    project.plan(task(1), front="tier: 2")
    project.write({"README.md": "Staged.\n", "notes.txt": "Untracked.\n"})
    project.git("add", "README.md")
    project.write({"README.md": "Staged, then edited.\n"})
    return project


def command(project, agent=AGENT):
    """Only the calls that come to their end are counted."""
    counted = f' && echo "$PHASEGATE_ROLE" >> {project.scratch}/calls'
    return "run", "plan.md", "--agent-cmd", agent + counted, "--reviewer-cmd", CRITIC + counted


def pause_at_review(project):
    project.phasegate(*command(project)[:-1], f"exit {os.EX_NOPERM}", expect=4)


def assert_finished(project, *, calls=4):
    assert project.landed() == ["1", "fix-1"]
    assert len(project.calls()) <= calls
    assert project.git("status", "--porcelain") == "MM README.md\n?? notes.txt"
    files = [project.read(path) for path in ("1.txt", "README.md", "notes.txt")]
    assert files == ["one\nfix\n", "Staged, then edited.\n", "Untracked.\n"]
    assert project.git("show", ":README.md") == "Staged."
    assert len(list(project.root.glob("agent-work/archive/*/*/plan/complete.log"))) == 1


@pytest.mark.slow
def test_a_fault_at_any_point_is_named_and_loses_nothing(sealed):
    clean, choose = item(sealed / "clean"), random.Random(9)
    effects = effects_of(strike(clean, 0, FULL, *command(clean)))
    assert_finished(clean)
    points = [(fault, point) for fault in FAULTS for point in choose.sample(range(1, effects), POINTS)]
    for number, (fault, point) in enumerate(points):
        project = item(sealed / f"struck-{number}")
        stop = strike(project, point, fault, *command(project))
        if stop.code:
            assert stop.code == 4, (fault, point, stop.text)
            assert re.search(rf"(?s)paused: .*({FAULTS[fault]}).*\nhint: ", stop.err), (fault, point, stop.text)
        subprocess.run(["chmod", "-R", "u+w", project.root, sealed / "home"], check=True)
        project.phasegate(*command(project))
        # Work that is deleted before git has it must be done again.
        assert len(project.calls()) <= 4 + fault.startswith("rm"), (fault, point, stop.text)
        assert_finished(project, calls=5)


@pytest.mark.parametrize("folder", ["home", "project"])
def test_work_is_not_paid_for_again_if_a_folder_turns_read_only_under_the_agent(sealed, folder):
    project, struck = item(sealed / "project"), sealed / "struck"
    agent = f"{AGENT}; test -e {struck} || {{ touch {struck}; chmod -R a-w {sealed / folder}; }}"
    stop = strike(project, 0, "chmod", *command(project, agent))
    assert stop.code == 4
    assert "is read-only" in stop.err
    subprocess.run(["chmod", "-R", "u+w", sealed], check=True)
    project.phasegate(*command(project, agent))
    assert_finished(project)


def test_a_verdict_that_is_deleted_unread_is_asked_for_again(sealed):
    project = item(sealed / "project")
    stop = project.phasegate(*command(project)[:-1], f"{CRITIC}; rm -r {project.root}/.phasegate", expect=4)
    assert "was deleted while it was in use" in stop.err
    project.phasegate(*command(project))
    assert_finished(project)


def test_a_full_disk_under_the_output_changes_no_exit_code(project):
    with Path("/dev/full").open("w") as full:
        status = [sys.executable, "-m", "orchestrator", "status", "nothing"]
        assert subprocess.run(status, stdout=full, stderr=full, check=False).returncode == 2


def test_a_check_that_fails_on_a_full_disk_costs_no_attempt(project, monkeypatch):
    full = project.scratch / "full"
    project.plan(task(1, check=f"test ! -e {full}"))
    monkeypatch.setattr("shutil.disk_usage", lambda folder: (1 << 30, 0, 0 if full.exists() else 1 << 30))
    assert "the disk is full: the check" in project.run(f"{WORKS}; touch {full}", expect=4).err
    full.unlink()
    project.run()
    assert project.calls() == ["1.1"]


def test_a_damaged_record_stops_the_item_until_its_hint_is_followed(sealed):
    project = item(sealed / "project")
    pause_at_review(project)
    lines = journal(project)
    marker = lines.removesuffix("l")
    damages = [
        (lines, lambda text: text[:-20]),
        (lines, lambda text: b"\xff\0 not JSON"),
        (lines, lambda text: text + '{"clock": 9, "event": []}\n'),
        (lines, lambda text: f"<<<<<<< ours\n{text}=======\n{text}>>>>>>> theirs\n"),
        (marker, lambda text: ""),
        (marker, lambda text: json.dumps({"format": 99})),
    ]
    for path, damage in damages:
        project.commit({path: damage(project.read(path))})
        tip = project.git("rev-parse", "HEAD")
        for args in (command(project), ("status", "plan"), ("approve", "plan", "--yes")):
            assert re.fullmatch(rf"error: {path}(:\d+)?: .+\nhint: .+\n", project.phasegate(*args, expect=2).err)
        assert project.git("rev-parse", "HEAD") == tip
        project.git("restore", "--source=HEAD^", path)
        project.git("commit", "-q", "-m", "Revert", path)
    project.phasegate(*command(project))
    assert_finished(project)


def test_damaged_local_files_are_done_without(sealed):
    project = item(sealed / "project")
    pause_at_review(project)
    files = [*project.root.glob(".phasegate/**/*"), *sealed.glob("home/.cache/phasegate/worktrees/*/*")]
    for file in [*files, project.root / ".phasegate/plan.running"]:
        if not file.is_dir() and file.name != ".gitignore":
            file.write_bytes(b'["\xff", 1]')
    assert project.states() == {"1": "done"}
    project.phasegate(*command(project))
    assert_finished(project)


def test_a_plan_that_is_started_while_a_run_opens_it_gets_no_second_item(sealed, monkeypatch):
    project, find_start_point = item(sealed / "project"), opening.start_point_for

    def after_the_other_run(*args, **options):
        project.spawn(*command(project), "--task", "1").communicate()
        return find_start_point(*args, **options)

    monkeypatch.setattr(opening, "start_point_for", after_the_other_run)
    with pytest.raises(Paused, match=r"another run is working on plan$"):
        opening.Opening(Project(project.root), str(project.root / "plan.md"), Options())


def test_of_two_runs_that_start_together_one_does_the_whole_item(sealed):
    project = item(sealed / "project")
    lost = project.scratch / "lost"
    runs = [project.spawn(*command(project, f"{until(f'test -e {lost}')}; {AGENT}")) for _ in range(2)]
    wait_for(lambda: any(run.poll() is not None for run in runs))
    lost.touch()
    (won, _), (code, output) = sorted((run.wait(), run.communicate()[0]) for run in runs)
    assert (won, code) == (0, 4)
    assert "another run is working on plan\nhint: " in output
    assert_finished(project)
