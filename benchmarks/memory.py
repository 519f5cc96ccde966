"""phasegate's own peak memory while an agent prints a gigabyte. The output is deleted afterwards.

The figure is the process's high-water mark of resident memory, which leaves out the agent and git.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from task_cost import repository

LIMIT_MB = 150
EVENT = json.dumps({"type": "assistant", "message": {"content": [{"type": "text", "text": "words " * 700}]}})
OUTPUTS = {
    "lines of text": ("command", "yes 'a line of what the agent is thinking'"),
    "one line, not UTF-8": ("command", "tr '\\0' '\\377' < /dev/zero"),
    "a client's events": ("claude", f"yes '{EVENT}'"),
    "a client's one line": ("claude", "tr '\\0' x < /dev/zero"),
}
MEASURED = """
import atexit, resource, sys
from orchestrator.cli import main
unit = 1 if sys.platform == "darwin" else 1024
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit))
main()
"""


def peak_mb(kind: str, source: str, size: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder, agent = repository(Path(scratch, "project"), files=1, tasks=1), Path(scratch, "agent")
        agent.write_text(f"#!/bin/sh\necho done > part\n{source} | head -c {size}\n")
        agent.chmod(0o755)
        given = {"command": str(agent)} | ({} if kind == "command" else {"client": kind})
        (folder / "phasegate.yaml").write_text(json.dumps({"agents": {"loud": given}}))
        command = [sys.executable, "-c", MEASURED, "run", "plan.md", "--workflow", "quick", "--agent", "loud"]
        env = {"PATH": os.environ["PATH"], "HOME": scratch, "GIT_CONFIG_NOSYSTEM": "1", "A_TOKEN": "dummy-0123456789"}
        done = subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True, check=True)
        if (printed := next(folder.glob(".phasegate/transcripts/**/stdout.txt")).stat().st_size) != size:
            sys.exit(f"the agent printed {printed} bytes, not {size}")
    return int(done.stdout.split()[-1]) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    size, peaks = parser.parse_args().megabytes * 10**6, []
    for name, (kind, source) in OUTPUTS.items():
        quiet, loud = peak_mb(kind, source, 100), peak_mb(kind, source, size)
        print(f"{name}: {loud:.0f} MB, against {quiet:.0f} MB for a quiet agent, ratio {loud / quiet:.2f}x", flush=True)
        peaks.append(loud)
    if max(peaks) >= LIMIT_MB:
        sys.exit(f"that is over the limit of {LIMIT_MB} MB")


if __name__ == "__main__":
    main()
