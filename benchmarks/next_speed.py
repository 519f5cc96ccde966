"""`phasegate next --json` as a whole process, as a ratio to `python -c pass`.

Both run in one fresh environment that holds only the wheel, and take turns, so that other load falls on both.
Exits 1 if a ratio of median wall times is over its limit. The first call after an edit, which must read the whole
plan, is reported and has no limit.
"""

import argparse
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from task_cost import AGENT, git, repository

LIMITS = {1_000: 8, 10_000: 20}


def install(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", Path(__file__).parents[1]], check=True)
    return folder / "bin"


def plan(tasks: int) -> str:
    """Each task has a check and a box, and waits for up to two of the twenty before it."""
    choose, parts = random.Random(0), ["# Parts\n"]
    for number in range(1, tasks + 1):
        earlier = range(max(1, number - 20), number)
        after = ", ".join(map(str, sorted(choose.sample(earlier, min(2, len(earlier)))))) or "none"
        parts.append(f"### Task {number}: Part {number}\n- After: {after}\n- Check: `true`\n- [ ] Write it\n")
    return "\n".join(parts)


def timed(command: list[str | Path], folder: Path) -> tuple[float, float]:
    """Wall and CPU time in milliseconds. The CPU time includes git's."""
    used, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    wall, now = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall * 1000, (now.ru_utime + now.ru_stime - used.ru_utime - used.ru_stime) * 1000


def compare(programs: Path, folder: Path, label: str, repeats: int, *, cold: bool = False) -> float:
    bare, ours = [programs / "python", "-c", "pass"], [programs / "phasegate", "next", "plan.md", "--json"]
    if not json.loads(subprocess.check_output(ours, cwd=folder))["ready"]:
        sys.exit("no task is ready")
    runs = []
    for _ in range(repeats):
        if cold:
            shutil.rmtree(Path(os.environ["XDG_CACHE_HOME"], "phasegate", "plans"))
        runs.append((*timed(bare, folder), *timed(ours, folder)))
    bare_wall, bare_cpu, wall, cpu = map(statistics.median, zip(*runs, strict=True))
    ratios = f"ratio {wall / bare_wall:.1f}x, CPU ratio {cpu / bare_cpu:.1f}x"
    print(f"{label}: python {bare_wall:.0f} ms, next {wall:.0f} ms, {ratios}")
    return wall / bare_wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=21)
    repeats, within = parser.parse_args().repeats, []
    with tempfile.TemporaryDirectory() as scratch:
        programs = install(Path(scratch, "venv"))
        os.environ.update(HOME=scratch, XDG_CACHE_HOME=scratch, GIT_CONFIG_NOSYSTEM="1")
        for tasks, limit in LIMITS.items():
            folder = repository(Path(scratch, str(tasks)), files=100, tasks=1)
            (folder / "plan.md").write_text(plan(tasks))
            git(folder, "commit", "-am", "Plan")
            within.append(compare(programs, folder, f"{tasks:>6} tasks, no item", repeats) <= limit)
            start = [programs / "phasegate", "run", "plan.md", "--task", "1", "--agent-cmd", AGENT]
            subprocess.run(start, cwd=folder, check=True, capture_output=True)
            within.append(compare(programs, folder, f"{tasks:>6} tasks, started", repeats) <= limit)
            compare(programs, folder, f"{tasks:>6} tasks, first call after an edit", repeats, cold=True)
    sys.exit(0 if all(within) else 1)


if __name__ == "__main__":
    main()
