"""Runs one check, and says what happened."""

import re
from pathlib import Path

from orchestrator.errors import Paused
from orchestrator.journal.evidence import CheckResult
from orchestrator.shell.output import TAIL, tail
from orchestrator.shell.process import NOT_FOUND, Shell, Streams

# The wordings of dash, bash and env.
_NOT_FOUND = re.compile(r"([\w.+/-]+)['’]?: (?:(?:command )?not found|No such file or directory)$", re.MULTILINE)


def run_check(shell: Shell, command: str, folder: Path, code: str, transcript: Path) -> CheckResult:
    finished = shell.run(command, folder, Streams(transcript), {})
    output = tail(transcript, folder, TAIL if finished.exit_code else TAIL // 4)
    if finished.exit_code == NOT_FOUND and (program := missing_program(command, output)):
        raise Paused(
            "missing-program",
            f"set-up fault: the check `{command}` needs {program}, which was not found",
            hint=f"Install {program} or correct the check, then run again. Finished work is kept.",
        )
    fault = f"timed out after {shell.timeout:g} s" if finished.timed_out else ""
    return CheckResult(command, finished.exit_code, finished.seconds, output, code, fault)


def missing_program(command: str, output: str) -> str | None:
    """A program that the command names and the machine lacks. A missing script in the repository is unfinished work."""
    words = re.findall(r"[\w.+/-]+", command)
    for name in _NOT_FOUND.findall(output):
        if name in words and (name.startswith("/") or "/" not in name):
            return str(name)
    return None
