"""What every benchmark works with: the installed wheel, a sealed environment, repositories, and a clock."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

AGENT = 'echo done > "part-$PHASEGATE_TASK"'

_WEIGHED = """
import atexit, resource, sys
from orchestrator.cli import main
unit = 1 if sys.platform == "darwin" else 1024
atexit.register(lambda: print("", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit))
main()
"""

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str = "x"
    limit: float | None = None
    detail: str = ""
    """The measurements that the value came from."""

    @property
    def holds(self) -> bool:
        return self.limit is None or self.value <= self.limit

    def __str__(self) -> str:
        limit = "" if self.limit is None else f"{self.limit:g}{self.unit}" + ("" if self.holds else ", MISSED")
        return f"| {self.what} | {self.value:.3g}{self.unit} | {limit} | {self.detail} |"


class Lab:
    """A scratch folder, and a fresh environment in it that holds only the wheel."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.python, self.phasegate = scratch / "venv/bin/python", scratch / "venv/bin/phasegate"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "GIT_CONFIG_NOSYSTEM": "1", "LANG": "C.UTF-8"}
        subprocess.run([sys.executable, "-m", "venv", scratch / "venv"], check=True)
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", Path(__file__).parents[1]]
        subprocess.run([self.python, *install], check=True)

    def run(self, command: Command, folder: Path, **variables: str) -> str:
        done = subprocess.run(command, cwd=folder, env=self.env | variables, capture_output=True, check=False)
        if done.returncode:
            sys.exit(f"{command} exited {done.returncode}:\n{os.fsdecode(done.stdout[-2000:] + done.stderr[-2000:])}")
        return os.fsdecode(done.stdout)

    def git(self, folder: Path, *args: str) -> str:
        return self.run(["git", *args], folder)

    def repository(self, plan: str, files: int = 100) -> Path:
        """A new one, whose only commit holds `plan.md` and as many other files."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch), "project")
        for number in range(files):
            file = folder / f"src/{number // 100}/{number}.txt"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{number}\n")
        (folder / "plan.md").write_text(plan)
        self.git(folder, "init", "-b", "main")
        self.git(folder, "config", "user.name", "Benchmark")
        self.git(folder, "config", "user.email", "benchmark@example.invalid")
        self.git(folder, "config", "gc.auto", "0")
        self.git(folder, "add", "-A")
        self.git(folder, "commit", "-m", "First")
        return folder

    def seconds(self, command: Command, folder: Path) -> float:
        began = time.perf_counter()
        self.run(command, folder)
        return time.perf_counter() - began

    def megabytes(self, args: Sequence[str], folder: Path, **variables: str) -> float:
        """The peak resident memory of one phasegate command, without that of its agents and git."""
        return int(self.run([self.python, "-c", _WEIGHED, *args], folder, **variables).split()[-1]) / 1e6


def plan_of(tasks: int, after: Callable[[int], str] = lambda number: "") -> str:
    """Each task has an instant check and a box. With no `after`, it waits for the one before."""
    parts = ["# Parts\n"]
    for number in range(1, tasks + 1):
        waits = f"- After: {stated}\n" if (stated := after(number)) else ""
        parts.append(f"### Task {number}: Part {number}\n{waits}- Check: `true`\n- [ ] Write it\n")
    return "\n".join(parts)


def by_turns(sides: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, float]:
    """Each side's median. They take turns, so that other load on the machine falls on all of them."""
    rounds = [{name: measure() for name, measure in sides.items()} for _ in range(repeats)]
    return {name: statistics.median(each[name] for each in rounds) for name in sides}


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"
