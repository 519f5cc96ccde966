"""Measures phasegate's speed and memory, and prints a table. Exits 1 if a figure is over its limit."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import landing, looking, output, peers
from benchmarks.harness import Lab

BENCHMARKS = {
    "next": looking.next_task,
    "peers": peers.ready_tasks,
    "started": looking.started_item,
    "memory": looking.memory,
    "task": landing.task_cost,
    "dependencies": landing.dependencies,
    "growth": landing.growth,
    "jobs": landing.side_by_side,
    "failures": landing.with_failures,
    "sandbox": landing.sandbox_cost,
    "output": output.loud_agents,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of: {', '.join(BENCHMARKS)}")
    names, within = parser.parse_args().names or list(BENCHMARKS), True
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]!r}")
    with tempfile.TemporaryDirectory() as scratch:
        lab = Lab(Path(scratch))
        print("| What | Figure | Limit | From |\n| --- | --- | --- | --- |")
        for figure in (figure for name in names for figure in BENCHMARKS[name](lab)):
            print(figure, flush=True)
            within &= figure.holds
    sys.exit(0 if within else 1)


main()
