"""phasegate's own peak memory while an agent prints a gigabyte."""

import json
import shutil
import sys
from collections.abc import Iterator

from benchmarks.harness import Figure, Lab, plan_of

_EVENT = json.dumps({"type": "assistant", "message": {"content": [{"type": "text", "text": "words " * 700}]}})
_OUTPUTS = {
    "lines of text": ({}, "yes 'a line of what the agent is thinking'"),
    "one line that is not UTF-8": ({}, "tr '\\0' '\\377' < /dev/zero"),
    "Claude Code's events": ({"client": "claude"}, f"yes '{_EVENT}'"),
    "one line, read as Claude Code's": ({"client": "claude"}, "tr '\\0' x < /dev/zero"),
}


def loud_agents(lab: Lab) -> Iterator[Figure]:
    for name, (client, source) in _OUTPUTS.items():
        quiet, loud = (_peak(lab, client, source, size) for size in (100, 10**9))
        yield Figure(f"Memory, 1 GB of {name}", loud, " MB", 150, f"{quiet:.0f} MB with 100 bytes")


def _peak(lab: Lab, client: dict[str, str], source: str, size: int) -> float:
    folder = lab.repository(plan_of(1))
    agent = folder.with_name("agent")
    agent.write_text(f"#!/bin/sh\necho done > part\n{source} | head -c {size}\n")
    agent.chmod(0o755)
    (folder / "phasegate.yaml").write_text(json.dumps({"agents": {"loud": {"command": str(agent), **client}}}))
    # With a secret in the environment, the output is searched for it.
    run = ["run", "plan.md", "--workflow", "quick", "--agent", "loud"]
    peak = lab.megabytes(run, folder, A_TOKEN="dummy-0123456789")
    if (printed := next(folder.glob(".phasegate/transcripts/**/stdout.txt")).stat().st_size) != size:
        sys.exit(f"the agent printed {printed} bytes, not {size}")
    shutil.rmtree(folder)
    return peak
