"""Runs one check, and says what happened."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import ParseError

from orchestrator.checks.junit import read_outcomes
from orchestrator.checks.reporters import reporting_to
from orchestrator.errors import Paused
from orchestrator.journal.evidence import CheckResult
from orchestrator.proof.cases import Observation, summary
from orchestrator.shell.output import TAIL, tail
from orchestrator.shell.process import NOT_FOUND, Shell, Streams

# The wordings of dash, bash and env.
_NOT_FOUND = re.compile(r"([\w.+/-]+)['’]?: (?:(?:command )?not found|No such file or directory)$", re.MULTILINE)
_OUR_REPORT = re.compile(r"^-* ?generated xml file: .*\n?", re.MULTILINE)


def run_check(
    shell: Shell, command: str, folder: Path, code: str, transcript: Path, junit: Sequence[str] = ()
) -> Observation:
    """`junit` are the patterns of the reports that the project's own runners write."""
    report = transcript.with_suffix(".xml")
    report.unlink(missing_ok=True)
    stale = _reports(folder, junit)
    finished = shell.run(command, folder, Streams(transcript), reporting_to(report, command, folder))
    output = _OUR_REPORT.sub("", tail(transcript, folder, TAIL if finished.exit_code else TAIL // 4))
    if finished.exit_code == NOT_FOUND and (program := missing_program(command, output)):
        raise Paused(
            "missing-program",
            f"set-up fault: the check `{command}` needs {program}, which was not found",
            hint=f"Install {program} or correct the check, then run again. Finished work is kept.",
        )
    reports = [report] if report.is_file() else [path for path, _ in sorted(_reports(folder, junit) - stale)]
    try:
        outcomes = read_outcomes(reports, folder) if reports and not finished.expired else None
    except ParseError as error:
        outcomes, output = None, f"{output}\nphasegate could not read the JUnit report: {error}".strip()
    fault = finished.expired and f"timed out {finished.expired}"
    cases = None if outcomes is None else summary(outcomes)
    return Observation(CheckResult(command, finished.exit_code, finished.seconds, output, code, fault, cases), outcomes)


def _reports(folder: Path, patterns: Sequence[str]) -> set[tuple[Path, int]]:
    return {(path, path.stat().st_mtime_ns) for pattern in patterns for path in folder.glob(pattern) if path.is_file()}


def missing_program(command: str, output: str) -> str | None:
    """A program that the command names and the machine lacks. A missing script in the repository is unfinished work."""
    words = re.findall(r"[\w.+/-]+", command)
    for name in _NOT_FOUND.findall(output):
        if name in words and (name.startswith("/") or "/" not in name):
            return str(name)
    return None
