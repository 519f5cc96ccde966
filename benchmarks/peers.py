"""Which tasks are ready: phasegate beside Backlog.md and doit, on one graph in which three tasks in ten are done.

Each is asked in its own way, and must give the right answer.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Command, Figure, Lab, by_turns, ms
from benchmarks.looking import graph_plan, prerequisites, timed

_BACKLOG, _DOIT = "backlog.md@1.52.0", "doit==0.37.0"
_PATIENCE_SECONDS = 30
_ASKING = "next plan.md --json"

_BACKLOG_TASK = """---
id: TASK-{number}
title: Part {number}
status: {status}
assignee: []
created_date: '2026-01-01 00:00'
labels: []
dependencies: [{after}]
---

## Acceptance Criteria
<!-- AC:BEGIN -->
- [{mark}] #1 Write it
<!-- AC:END -->
"""
_DODO = """import json

def task_part():
    for number, after, done in json.load(open("graph.json")):
        waits = [f"part:{other}" for other in after]
        yield {"name": str(number), "actions": ["true"], "task_dep": waits, "uptodate": [done]}
"""


class _Peer(NamedTuple):
    name: str
    folder: Path
    command: Command
    ready: Callable[[str], set[int]]
    """Reads its answer."""


def ready_tasks(lab: Lab) -> Iterator[Figure]:
    tools = _install(lab.scratch / "peers")
    for tasks in (1_000, 10_000):
        done = tasks * 3 // 10
        right = _unblocked(set(range(done + 1, tasks + 1)))
        folder = lab.repository(graph_plan(tasks).replace("[ ]", "[x]", done))
        answer = json.loads(lab.run([lab.phasegate, *_ASKING.split()], folder))
        _require("phasegate", {int(task["id"]) for task in answer["ready"]}, right)
        ours = {case: partial(timed, lab, folder, _ASKING, cold=case == "cold") for case in ("cold", "after a tick")}
        for peer in (_backlog(lab, tools, tasks, done), _doit(lab, tools, tasks, done)):
            times = _race(lab, ours, peer, right)
            theirs = times.pop(peer.name, _PATIENCE_SECONDS)
            took = ms(theirs) if theirs != _PATIENCE_SECONDS else f"over {theirs} s"
            for case, mine in times.items():
                what = f"`next --json`, {tasks:,} tasks, {case}, to {peer.name}"
                yield Figure(what, mine / theirs, limit=1, detail=f"{ms(mine)}, {took}")


def _race(lab: Lab, ours: dict[str, Callable[[], float]], peer: _Peer, right: set[int]) -> dict[str, float]:
    """The peer has no time in the result if it outlasts our patience."""
    began = time.perf_counter()
    try:
        first = subprocess.run(
            peer.command, cwd=peer.folder, env=lab.env, capture_output=True, check=True, timeout=_PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return by_turns(ours, 3)
    repeats = 9 if time.perf_counter() - began < 2 else 3
    _require(peer.name, peer.ready(first.stdout.decode()), right)
    return by_turns({**ours, peer.name: partial(lab.seconds, peer.command, peer.folder)}, repeats)


def _install(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", _DOIT], check=True)
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, _BACKLOG], check=True)
    return folder


def _backlog(lab: Lab, tools: Path, tasks: int, done: int) -> _Peer:
    """Its native program is called directly, without the Node script that starts it, and looks at no other branch."""
    folder, program = lab.repository(""), next(tools.glob("node_modules/backlog.md-*/backlog"))
    lab.run([program, "init", "parts", "--defaults", "--integration-mode", "none"], folder)
    for setting in ("remoteOperations", "checkActiveBranches"):
        lab.run([program, "config", "set", setting, "false"], folder)
    for number in range(1, tasks + 1):
        status, mark = ("Done", "x") if number <= done else ("To Do", " ")
        after = ", ".join(f"TASK-{other}" for other in prerequisites(number))
        text = _BACKLOG_TASK.format(number=number, status=status, after=after, mark=mark)
        (folder / f"backlog/tasks/task-{number} - Part-{number}.md").write_text(text)

    def ready(answer: str) -> set[int]:
        return {int(task["id"].removeprefix("TASK-")) for task in json.loads(answer)["tasks"]}

    return _Peer("Backlog.md", folder, [program, "task", "list", "--ready", "--json"], ready)


def _doit(lab: Lab, tools: Path, tasks: int, done: int) -> _Peer:
    """It can say only which tasks are still to run. Picking the unblocked ones from those is not timed."""
    folder = lab.repository("")
    graph = [(number, prerequisites(number), number <= done) for number in range(1, tasks + 1)]
    (folder / "graph.json").write_text(json.dumps(graph))
    (folder / "dodo.py").write_text(_DODO)

    def ready(answer: str) -> set[int]:
        return _unblocked({int(line.partition(":")[2]) for line in answer.splitlines() if line.startswith("R part:")})

    return _Peer("doit", folder, [tools / "bin/doit", "list", "--all", "--status", "--quiet"], ready)


def _unblocked(left: set[int]) -> set[int]:
    return {number for number in left if left.isdisjoint(prerequisites(number))}


def _require(name: str, answer: set[int], right: set[int]) -> None:
    if answer != right:
        sys.exit(f"{name} says that {sorted(answer)} are ready, and {sorted(right)} are")
