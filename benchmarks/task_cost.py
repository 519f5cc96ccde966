"""The cost of one task, as a ratio to bare git doing the same: reset a worktree, add, commit, move the ref.

Both sides run the same instant agent and check through a shell. phasegate's figure is the time between
its first and its last landing, so that start-up, verification and the archive are left out.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AGENT = 'echo done > "part-$PHASEGATE_TASK"'


def git(folder: Path, *args: str) -> None:
    subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True)


def repository(folder: Path, files: int, tasks: int) -> Path:
    for number in range(files):
        file = folder / f"src/{number // 100}/{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{number}\n")
    steps = (f"### Task {number}: Part {number}\n- Check: `true`\n- [ ] Write it\n" for number in range(1, tasks + 1))
    (folder / "plan.md").write_text("# Parts\n\n" + "\n".join(steps))
    git(folder, "init", "-b", "main")
    git(folder, "config", "user.name", "Benchmark")
    git(folder, "config", "user.email", "benchmark@example.invalid")
    git(folder, "config", "gc.auto", "0")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "First")
    return folder


def bare_git(folder: Path) -> list[float]:
    worktree, landed = folder.with_name("worktree"), []
    git(folder, "branch", "work")
    git(folder, "worktree", "add", "--detach", str(worktree))
    for number in range(folder.joinpath("plan.md").read_text().count("### Task")):
        git(worktree, "checkout", "--force", "--detach", "work")
        git(worktree, "clean", "-fd")
        for command in (AGENT, "true"):
            subprocess.run(command, shell=True, cwd=worktree, check=True, env={"PHASEGATE_TASK": str(number)})
        git(worktree, "add", "-A")
        git(worktree, "commit", "-m", f"Part {number}")
        git(worktree, "update-ref", "refs/heads/work", "HEAD")
        landed.append(time.perf_counter())
    return landed


def phasegate(folder: Path) -> list[float]:
    command = [sys.executable, "-m", "orchestrator", "run", "plan.md", "--workflow", "quick", "--agent-cmd", AGENT]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as run:
        landed = [time.perf_counter() for line in run.stdout or () if ": landed as " in line]
    if run.returncode:
        sys.exit(f"phasegate exited {run.returncode}")
    return landed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--tasks", type=int, default=30)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    for files in options.files:
        costs: dict[object, list[float]] = {bare_git: [], phasegate: []}
        for _ in range(options.repeats):
            for side in (bare_git, phasegate):
                with tempfile.TemporaryDirectory() as scratch:
                    os.environ.update(HOME=scratch, XDG_CACHE_HOME=scratch, GIT_CONFIG_NOSYSTEM="1")
                    landed = side(repository(Path(scratch, "project"), files, options.tasks))
                costs[side].append((landed[-1] - landed[0]) / (len(landed) - 1))
        bare, ours = (statistics.median(each) * 1000 for each in costs.values())
        print(f"{files:>6} files: bare git {bare:.0f} ms a task, phasegate {ours:.0f} ms, ratio {ours / bare:.1f}x")


if __name__ == "__main__":
    main()
