"""What it costs to run tasks and land them."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import AGENT, Figure, Lab, by_turns, ms, plan_of


def task_cost(lab: Lab) -> Iterator[Figure]:
    for files in (100, 10_000):
        sides = {"git": partial(_with_bare_git, lab, 30, files), "ours": partial(_with_phasegate, lab, 30, files)}
        git, ours = by_turns(sides, 5 if files == 100 else 3).values()
        yield Figure(f"One task, {files:,} files, to bare git", ours / git, limit=4, detail=f"{ms(ours)}, {ms(git)}")


def growth(lab: Lab) -> Iterator[Figure]:
    """A short run can fall wholly into a machine's fast or slow spell, so the small plan is run five times a turn."""
    sides = {
        "small": lambda: statistics.mean(_with_phasegate(lab, 40, 100) for _ in range(5)),
        "large": partial(_with_phasegate, lab, 400, 100),
    }
    small, large = by_turns(sides, 3).values()
    yield Figure("One task of 400, to one of 40", large / small, limit=1.5, detail=f"{ms(large)}, {ms(small)}")


def side_by_side(lab: Lab) -> Iterator[Figure]:
    """The whole command is timed, from its start to the archive."""
    tasks, jobs, agent = 24, 8, 5
    plan = plan_of(tasks, lambda number: "none")
    command = [*_run(lab, f"sleep {agent}; {AGENT}"), "--jobs", str(jobs)]
    for check, limit, repeats in ((0, 1.1, 3), (2, 1.25, 1)):
        whole = [*command, "--check", f"sleep {check}"] if check else command
        took = by_turns({"": lambda whole=whole: lab.seconds(whole, lab.repository(plan))}, repeats)[""]
        ideal = tasks / jobs * (agent + check)
        what = f"{tasks} tasks, {jobs} jobs, a {agent} s agent" + (f" and a {check} s check" if check else "")
        yield Figure(f"{what}, to the ideal", took / ideal, limit=limit, detail=f"{took:.1f} s, {ideal:g} s")


def with_failures(lab: Lab) -> Iterator[Figure]:
    """Three tasks fail their first attempt. That makes 27 calls, which 8 jobs take in four rounds."""
    fails = "case $PHASEGATE_TASK.$PHASEGATE_ATTEMPT in 3.1|11.1|19.1) touch broken;; *) rm -f broken;; esac"
    command = [*_run(lab, f"sleep 5; {AGENT}; {fails}"), "--jobs", "8", "--check", "sleep 2; test ! -f broken"]
    took, ideal = lab.seconds(command, lab.repository(plan_of(24, lambda number: "none"))), 4 * (5 + 2)
    yield Figure(
        "The same, where 3 fail once, to the ideal", took / ideal, limit=1.5, detail=f"{took:.1f} s, {ideal} s"
    )


def sandbox_cost(lab: Lab) -> Iterator[Figure]:
    def run(*flags: str) -> float:
        return lab.seconds([*_run(lab, AGENT), "--check", "sleep 1", *flags], lab.repository(plan_of(6)))

    inside, outside = by_turns({"inside": partial(run, "--sandbox"), "outside": run}, 3).values()
    detail = f"{inside:.1f} s, {outside:.1f} s"
    yield Figure("Six tasks with a 1 s check, in the sandbox", inside / outside, limit=1.1, detail=detail)


def _run(lab: Lab, agent: str) -> list[str | Path]:
    return [lab.phasegate, "run", "plan.md", "--workflow", "quick", "--agent-cmd", agent]


def _with_phasegate(lab: Lab, tasks: int, files: int) -> float:
    """The mean time between landings, which leaves out start-up, verification and the archive."""
    folder = lab.repository(plan_of(tasks), files)
    with subprocess.Popen(_run(lab, AGENT), cwd=folder, env=lab.env, stdout=subprocess.PIPE, text=True) as run:
        landed = [time.perf_counter() for line in run.stdout or () if ": landed as " in line]
    if run.returncode or len(landed) != tasks:
        sys.exit(f"phasegate landed {len(landed)} of {tasks} tasks, and exited {run.returncode}")
    return (landed[-1] - landed[0]) / (tasks - 1)


def _with_bare_git(lab: Lab, tasks: int, files: int) -> float:
    """Reset a worktree, run the same agent and check, add, commit, and move the branch."""
    folder, landed = lab.repository(plan_of(tasks), files), []
    worktree = folder.with_name("worktree")
    lab.git(folder, "branch", "work")
    lab.git(folder, "worktree", "add", "--detach", str(worktree))
    for number in range(tasks):
        lab.git(worktree, "checkout", "--force", "--detach", "work")
        lab.git(worktree, "clean", "-fd")
        for command in (AGENT, "true"):
            lab.run(["sh", "-c", command], worktree, PHASEGATE_TASK=str(number))
        lab.git(worktree, "add", "-A")
        lab.git(worktree, "commit", "-m", f"Part {number}")
        lab.git(worktree, "update-ref", "refs/heads/work", "HEAD")
        landed.append(time.perf_counter())
    return (landed[-1] - landed[0]) / (tasks - 1)
