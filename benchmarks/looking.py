"""The commands that only look: their time as a ratio to `python -c pass`, and their memory.

A call is cold when phasegate's cache is empty, as it is for a new plan and after an edit to one. Before each
call that is not, a box of the plan is ticked or unticked, as it would be between an agent's calls.
"""

import json
import random
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import AGENT, Figure, Lab, by_turns, ms, plan_of

_REPEATS = 15
_LANDED = 300
_ARCHIVED = 1_000
_NO_SLOWER = 1.1
"""Two timings of one command differ by up to this much."""


def prerequisites(number: int) -> list[int]:
    """Up to two of the twenty tasks before it."""
    earlier = range(max(1, number - 20), number)
    return sorted(random.Random(number).sample(earlier, min(2, len(earlier))))


def graph_plan(tasks: int) -> str:
    return plan_of(tasks, lambda number: ", ".join(map(str, prerequisites(number))) or "none")


def timed(lab: Lab, folder: Path, args: str, *, cold: bool) -> float:
    if cold:
        shutil.rmtree(lab.scratch / ".cache/phasegate/recall", ignore_errors=True)
    else:
        lab.run([lab.phasegate, *args.split()], folder)
    plan = folder / "plan.md"
    written = plan.read_text()
    plan.write_text(written if cold else "[x]".join(written.rsplit("[ ]", 1)))
    seconds = lab.seconds([lab.phasegate, *args.split()], folder)
    plan.write_text(written)
    return seconds


def next_task(lab: Lab) -> Iterator[Figure]:
    configured = lab.repository(graph_plan(1_000))
    (configured / "phasegate.yaml").write_text("checks:\n  - 'true'\nlimits:\n  jobs: 2\n")
    for what, folder, limit in (
        ("1,000 tasks", lab.repository(graph_plan(1_000)), 8),
        ("1,000 tasks and a phasegate.yaml", configured, 8),
        ("1,000 checkbox tasks", lab.repository(_checkbox_plan(1_000)), 8),
        ("10,000 tasks", lab.repository(graph_plan(10_000)), 20),
    ):
        if len(json.loads(lab.run([lab.phasegate, "next", "plan.md", "--json"], folder))["ready"]) != 1:
            sys.exit(f"of {what}, just the first should be ready")
        yield from _to_python(lab, folder, "next plan.md --json", what, limit)


def started_item(lab: Lab) -> Iterator[Figure]:
    alone = _part_done(lab)
    beside = _with_archive(lab, alone)
    for args in ("next plan --json", "status plan --json", "status plan"):
        yield from _to_python(lab, alone, args, f"{_LANDED} of 1,000 tasks landed", 12)
    for args in ("next plan --json", "next --json", "status plan --json", "status --json"):
        # Only the list of all items keeps anything of the archive.
        for cold in (False, True) if args == "status --json" else (False,):
            sides = {str(folder): partial(timed, lab, folder, args, cold=cold) for folder in (alone, beside)}
            without, archived = by_turns(sides, _REPEATS).values()
            what = f"`{args}`{', cold' if cold else ''}, beside {_ARCHIVED:,} archived items, to none"
            yield Figure(what, archived / without, limit=_NO_SLOWER, detail=f"{ms(archived)}, {ms(without)}")


def memory(lab: Lab) -> Iterator[Figure]:
    folder = lab.repository(graph_plan(10_000))
    for command, *options in (
        ("run", "--task", "1", "--agent-cmd", AGENT),
        *((command, *form) for command in ("next", "status", "show", "lint") for form in ((), ("--json",))),
    ):
        shutil.rmtree(lab.scratch / ".cache/phasegate/recall", ignore_errors=True)
        peak = lab.megabytes([command, "plan.md", *options], folder)
        yield Figure(f"Memory, `{' '.join([command, *options[:2]])}`, 10,000 tasks", peak, " MB", 100)


def _to_python(lab: Lab, folder: Path, args: str, what: str, limit: int) -> Iterator[Figure]:
    sides = {
        "python": partial(lab.seconds, [lab.python, "-c", "pass"], folder),
        "cold": partial(timed, lab, folder, args, cold=True),
        "after a tick": partial(timed, lab, folder, args, cold=False),
    }
    times = by_turns(sides, _REPEATS)
    python = times.pop("python")
    for case, seconds in times.items():
        yield Figure(f"`{args}`, {what}, {case}", seconds / python, limit=limit, detail=f"{ms(seconds)}, {ms(python)}")


def _checkbox_plan(tasks: int) -> str:
    """As Spec Kit writes them: phases of fifty tasks, nine in ten of them marked as parallel."""
    lines = ["# Tasks"]
    for number in range(tasks):
        lines += [f"\n## Phase {number // 50 + 1}: Parts\n"] if number % 50 == 0 else []
        lines.append(f"- [ ] T{number + 1:03} {'[P] ' if number % 10 else ''}[US1] Write src/part_{number}.py")
    return "\n".join(lines) + "\n"


def _part_done(lab: Lab) -> Path:
    """A real run, interrupted once enough tasks have landed."""
    folder, landed = lab.repository(graph_plan(1_000)), 0
    command = [lab.phasegate, "run", "plan.md", "--jobs", "1", "--agent-cmd", AGENT]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=folder, env=lab.env, text=True, **pipes) as run:
        for line in run.stdout or ():
            if ": landed as " in line and (landed := landed + 1) == _LANDED:
                run.terminate()
    tasks = json.loads(lab.run([lab.phasegate, "status", "plan", "--json"], folder))["tasks"]
    if (done := sum(task["state"] == "done" for task in tasks)) not in range(_LANDED, _LANDED + 5):
        sys.exit(f"{done} tasks landed, and not {_LANDED}")
    return folder


def _with_archive(lab: Lab, source: Path) -> Path:
    """A copy of the repository, in which main and the item's branch have three years of archived items too."""
    folder = Path(shutil.copytree(source, source.with_name("archived"), ignore=shutil.ignore_patterns("worktrees")))
    lab.git(folder, "switch", "main")
    (folder / "specimen.md").write_text(plan_of(3))
    agent = 'echo done > "specimen-$PHASEGATE_TASK"'
    lab.run([lab.phasegate, "run", "specimen.md", "--workflow", "quick", "--agent-cmd", agent], folder)
    lab.run([lab.phasegate, "merge", "specimen"], folder)
    lab.git(folder, "switch", "main")
    lab.git(folder, "branch", "-d", "phasegate/specimen")
    [real] = folder.glob("agent-work/archive/*/*/specimen")
    uid = next(real.glob("journal/*.json")).stem
    files = {str(file.relative_to(real)): file.read_text() for file in real.rglob("*") if file.is_file()}
    for number in range(1, _ARCHIVED):
        name, own_uid, month = f"work{number}", f"{number:010x}", number % 36
        clone = folder / f"agent-work/archive/{2020 + month // 12}/{month % 12 + 1:02}/{name}"
        (clone / "journal").mkdir(parents=True)
        for path, text in files.items():
            file = clone / path.replace(uid, own_uid).replace("specimen", name)
            file.write_text(text.replace(uid, own_uid).replace("specimen", name))
    lab.git(folder, "add", "-A")
    lab.git(folder, "commit", "-qm", "Earlier work")
    lab.git(folder, "switch", "phasegate/plan")
    lab.git(folder, "merge", "-q", "--no-edit", "main")
    rows = json.loads(lab.run([lab.phasegate, "status", "--json"], folder))["items"]
    if (merged := sum(row["merged"] for row in rows)) != _ARCHIVED:
        sys.exit(f"status lists {merged} archived items")
    return folder
