"""Runs one check, and says what happened."""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import ParseError

from msgspec.structs import replace

from orchestrator.errors import Paused
from orchestrator.journal.evidence import Cases, CheckResult
from orchestrator.process.launcher import NOT_FOUND, Launcher, Streams
from orchestrator.process.secrets import TAIL
from orchestrator.runners import Read, pytest, runners
from orchestrator.runners.cases import Observation, summary
from orchestrator.runners.junit import JunitReport, read_report
from orchestrator.runners.steps import Steps, expects_failure, left_out, must_report, odd_exit, other_failure
from orchestrator.text import count, one_line

# The wordings of dash, bash and env.
_NOT_FOUND = re.compile(r"([\w.+/-]+)['’]?: (?:(?:command )?not found|No such file or directory)$", re.MULTILINE)
_SEARCHED = 1 << 17
_LONGEST_SCRIPT = 1 << 20


def run_check(
    launcher: Launcher,
    command: str,
    folder: Path,
    code: str,
    transcript: Path,
    junit: Sequence[str] = (),
    *,
    past_failures: bool = False,
) -> Observation:
    """`junit` are the patterns of the reports that the project's own runners write.

    `past_failures` is for a check whose failed cases may be excused: the rest of it has to run all the same.
    """
    stale = _reports(folder, junit)
    read = partial(_read, folder)
    transcript.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=transcript.parent, ignore_cleanup_errors=True) as scratch:
        steps = Steps(command, Path(scratch), past_failures=past_failures)
        env = _reporting_to(steps.report, launcher, command, read, past_failures)
        finished = launcher.run("check", steps.script, folder, Streams(transcript), env)
        codes, reports = steps.exit_codes(), steps.reports()
        passed_over = (codes.get(n, 0) for n in reports if not expects_failure(command))
        exit_code = finished.exit_code or next(filter(None, passed_over), 0)
        output = pytest.NAMES_REPORT.sub(
            "", launcher.secrets.tail(transcript, folder, TAIL if exit_code else TAIL // 4)
        )
        if finished.exit_code == NOT_FOUND:
            _require_programs(command, output)
        fault = finished.expired and f"timed out {finished.expired}"
        result = CheckResult(command, exit_code, finished.seconds, output, code, fault)
        files = [*reports.values(), *filter(Path.is_file, [steps.report])]
        files = files or [path for path, _ in sorted(_reports(folder, junit) - stale)]
        if not files and result.passed and must_report(command):
            result = replace(result, fault="ended before pytest had reported its cases, so it has not passed")
        if not files or fault:
            return Observation(result, None, ())
        try:
            report = read_report(files, folder, launcher.secrets)
        except ParseError as error:
            return Observation(_noted(result, f"phasegate could not read the JUnit report: {error}"), None, ())
        cases = replace(summary(report.outcomes), unloaded=report.unloaded)
        if result.passed and cases.failing and not expects_failure(command):
            note = f"phasegate: the command exited with 0, but {count(len(cases.failing), 'case')} failed"
            result = _noted(replace(result, exit_code=1), note)
        if cases.failing and not result.passed and past_failures:
            printed = launcher.secrets.tail(transcript, folder, _SEARCHED)
            ended = replace(result, exit_code=finished.exit_code, output=printed)
            cases = _accounted(cases, report, steps, ended, read)
    return Observation(replace(result, cases=cases), report.outcomes, ())


def _reporting_to(report: Path, launcher: Launcher, command: str, read: Read, past_failures: bool) -> dict[str, str]:
    env = {"PHASEGATE_JUNIT": str(report)}
    for runner in runners():
        for name, addition in runner.reporting(command, report, read, launcher.ask, past_failures).items():
            env[name] = f"{env.get(name, os.environ.get(name, ''))} {addition}".strip()
    return env


def _require_programs(command: str, output: str) -> None:
    """Those that the command names. A missing script in the repository is unfinished work, and no fault."""
    words = re.findall(r"[\w.+/-]+", command)
    for program in _NOT_FOUND.findall(output):
        if program in words and (program.startswith("/") or "/" not in program):
            raise Paused(
                "missing-program",
                f"set-up fault: the check `{command}` needs {program}, which was not found",
                hint=f"Install {program} or correct the check, then run again. Finished work is kept.",
            )


def _accounted(cases: Cases, report: JunitReport, steps: Steps, ended: CheckResult, read: Read) -> Cases:
    """Adds what else failed, and what did not run. `ended` has the shell's own exit code."""
    codes, files = steps.exit_codes(), steps.reports()
    if files and not steps.report.is_file():
        failed = {n: report.failed[file] for n, file in files.items()}
        last = max(codes, default=0)
        failed |= {last: 0} if ended.exit_code and last not in files else {}
        parts = [(steps.in_place(n), codes.get(n, 1), number) for n, number in failed.items()]
        # The shell itself ended, as by `exit` or a signal.
        parts += [(ended.command, ended.exit_code, 0)] * (ended.exit_code != codes.get(last))
    else:
        parts = [(ended.command, ended.exit_code, len(cases.failing))]
    besides = [*(odd_exit(*part) for part in parts), other_failure(ended.output)]
    besides.append("the report counts failures that are no case" * report.miscounted)
    unrun = (left_out(text, ended.output, read) for text, _, number in parts if number)
    return replace(
        cases,
        besides=one_line(next(filter(None, besides), ""), 200),
        left_out=one_line(next(filter(None, unrun), ""), 200),
    )


def _read(folder: Path, path: str) -> str | None:
    with suppress(OSError, ValueError):
        if (file := folder / path).resolve().is_relative_to(folder.resolve()) and file.is_file():
            return file.read_text(errors="replace") if file.stat().st_size < _LONGEST_SCRIPT else ""
    return None


def _noted(result: CheckResult, note: str) -> CheckResult:
    return replace(result, output=f"{result.output}\n{note}".strip())


def _reports(folder: Path, patterns: Sequence[str]) -> set[tuple[Path, int]]:
    return {(path, path.stat().st_mtime_ns) for pattern in patterns for path in folder.glob(pattern) if path.is_file()}
