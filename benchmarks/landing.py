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
    """The whole command is timed, from its start to the archive."""

    def ours(files: int) -> float:
        return lab.seconds(_run(lab, AGENT), lab.repository(plan_of(40), files))

    for files, turns in ((100, 7), (10_000, 3)):
        sides = {"git": partial(_with_bare_git, lab, 40, files), "ours": partial(ours, files)}
        git, took = by_turns(sides, turns).values()
        yield Figure(f"40 tasks, {files:,} files, to bare git", took / git, limit=4, detail=f"{ms(took)}, {ms(git)}")


def dependencies(lab: Lab) -> Iterator[Figure]:
    def one_task(packages: int) -> float:
        folder = lab.repository(plan_of(20))
        (folder / "package.json").write_text("{}")
        (folder / ".gitignore").write_text("node_modules\n")
        lab.git(folder, "add", "-A")
        lab.git(folder, "commit", "-m", "A package")
        for number in range(packages * 30):
            file = folder / f"node_modules/package-{number // 30}/lib-{number % 3}/{number}.js"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"module.exports = {number};\n")
        return _between_landings(lab, folder, 20)

    many, none = by_turns({"many": partial(one_task, 1_000), "none": partial(one_task, 0)}, 3).values()
    what = "One task with 30,000 files of dependencies, to one with none"
    yield Figure(what, many / none, limit=1.5, detail=f"{ms(many)}, {ms(none)}")


def growth(lab: Lab) -> Iterator[Figure]:
    """A short run can fall wholly into a machine's fast or slow spell, so the small plan is run five times a turn."""

    def one_of(tasks: int) -> float:
        return _between_landings(lab, lab.repository(plan_of(tasks)), tasks)

    sides = {"small": lambda: statistics.mean(one_of(40) for _ in range(5)), "large": partial(one_of, 400)}
    small, large = by_turns(sides, 3).values()
    yield Figure("One task of 400, to one of 40", large / small, limit=1.5, detail=f"{ms(large)}, {ms(small)}")


def side_by_side(lab: Lab) -> Iterator[Figure]:
    """The whole command is timed, from its start to the archive."""
    tasks, jobs, agent = 24, 8, 5
    plan = plan_of(tasks, lambda number: "none")
    command = [*_run(lab, f"sleep {agent}; {AGENT}"), "--jobs", str(jobs)]
    chain = lab.seconds(command, lab.repository(plan_of(tasks // jobs)))
    yield Figure(
        "One task in each of three waves, to the ideal", chain / (tasks / jobs * agent), detail=f"{chain:.1f} s"
    )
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


def _between_landings(lab: Lab, folder: Path, tasks: int) -> float:
    """The mean, which leaves out start-up, the first task, verification and the archive."""
    with subprocess.Popen(_run(lab, AGENT), cwd=folder, env=lab.env, stdout=subprocess.PIPE, text=True) as run:
        landed = [time.perf_counter() for line in run.stdout or () if ": landed as " in line]
    if run.returncode or len(landed) != tasks:
        sys.exit(f"phasegate landed {len(landed)} of {tasks} tasks, and exited {run.returncode}")
    return (landed[-1] - landed[0]) / (tasks - 1)


def _with_bare_git(lab: Lab, tasks: int, files: int) -> float:
    """Reset a worktree, run the same agent and check, add, commit, and move the branch."""
    folder = lab.repository(plan_of(tasks), files)
    worktree, began = folder.with_name("worktree"), time.perf_counter()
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
    return time.perf_counter() - began
