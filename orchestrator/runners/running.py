"""Runs one check, and says what happened."""

import os
import re
import shlex
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from xml.etree.ElementTree import ParseError

from msgspec.structs import replace

from orchestrator.errors import Paused
from orchestrator.journal.evidence import CheckResult
from orchestrator.process.launcher import NOT_FOUND, Launcher, Streams
from orchestrator.process.secrets import TAIL
from orchestrator.runners import Asking, Read, RunnerAccount, build_tools, reader_of, runners
from orchestrator.runners.cases import Observation, summary
from orchestrator.runners.junit import JunitReport, read_report, require_small
from orchestrator.runners.scripts import Invoked
from orchestrator.runners.steps import Steps, expects_failure, left_out, must_report, odd_exit, other_failure
from orchestrator.text import count, one_line

# The wordings of dash, bash and env.
_NOT_FOUND = re.compile(r"([\w.+/-]+)['’]?: (?:(?:command )?not found|No such file or directory)$", re.MULTILINE)
# The last words of pytest, Jest and Vitest, which name a scratch file.
_NAMES_REPORT = re.compile(
    r"^(?:-* ?generated xml file: .*|(?:Test results written to:|JSON report written to) .*\.(?:jest|vitest))$\n?",
    re.MULTILINE,
)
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
    read = partial(_read, folder)
    invoked = Invoked([command], read)
    reports = _Reports(folder, junit, invoked.steps, read)
    transcript.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=transcript.parent, ignore_cleanup_errors=True) as scratch:
        steps = Steps(command, Path(scratch), past_failures=past_failures)
        places = (steps.report, steps.logs)
        asking = Asking(
            command, invoked.steps, invoked.scripts, *places, read, launcher.ask, past_failures, bool(junit)
        )
        exports, env = _reporting_to(asking)
        finished = launcher.run(
            "check", exports + steps.script, folder, Streams(transcript, shared=(Path(scratch),)), env
        )
        codes = steps.exit_codes()
        passed_over = (codes.get(n, 0) for n in steps.reports() if n is not None and not expects_failure(command))
        exit_code = finished.exit_code or next(filter(None, passed_over), 0)
        output = _NAMES_REPORT.sub("", launcher.secrets.tail(transcript, folder, TAIL if exit_code else TAIL // 4))
        if finished.exit_code == NOT_FOUND:
            _require_programs(command, output)
        fault = finished.expired and f"timed out {finished.expired}"
        output = launcher.explained("check", output) if exit_code else output
        result = CheckResult(
            command, exit_code, finished.seconds, output, code, fault, sandboxed=bool(launcher.sandbox)
        )
        if fault:
            return Observation(result, None, ())
        printed = cache(partial(launcher.secrets.tail, transcript, folder, _SEARCHED))
        try:
            reports.gather(steps, printed)
            report = read_report(reports.files, folder, launcher.secrets, reports.readings)
        except (ParseError, ValueError) as error:
            kind = "JUnit report" if isinstance(error, ParseError) else "runner's report"
            return Observation(_noted(result, f"phasegate could not read the {kind}: {error}"), None, ())
        if not reports.files:
            if result.passed and must_report(command):
                result = replace(result, fault="ended before pytest had reported its cases, so it has not passed")
            return Observation(result, None, ())
        cases = replace(summary(report.outcomes), unloaded=report.unloaded)
        if result.passed and cases.failing and not expects_failure(command):
            note = f"phasegate: the command exited with 0, but {count(len(cases.failing), 'case')} failed"
            result = _noted(replace(result, exit_code=1), note)
        if cases.failing and not result.passed and past_failures:
            ended = replace(result, exit_code=finished.exit_code, output=printed())
            besides, unrun = (
                one_line(launcher.secrets.scrub(next(filter(None, texts), ""), folder), 200)
                for texts in _unaccounted(report, reports, steps, ended, read)
            )
            cases = replace(cases, besides=besides, left_out=unrun)
    return Observation(replace(result, cases=cases), report.outcomes, ())


class _Reports:
    """What one run of a check leaves. Made before that, so as to pass over the reports that are already there."""

    def __init__(self, folder: Path, junit: Sequence[str], steps: Sequence[str], read: Read) -> None:
        self._folder, self._junit, self._read = folder, junit, read
        self._tools = {tool: step for step in steps for tool in build_tools() if tool.COMMAND.match(step)}
        self._stale = self._matching([*junit, *(pattern for tool in self._tools for pattern in tool.REPORTS)])
        self.by_step: dict[int | None, list[Path]] = {}
        """As `Steps.reports`."""
        self.readings: dict[Path, RunnerAccount] = {}
        """Of the files that are not JUnit XML."""

    @property
    def files(self) -> list[Path]:
        return [file for files in self.by_step.values() for file in files]

    def gather(self, steps: Steps, output: Callable[[], str]) -> None:
        """Has each runner read its own. Raises ValueError or ParseError for a report that cannot be read."""
        self.by_step = steps.reports()
        if not any(file.suffix == ".xml" for file in self.files) and (own := self._fresh(self._junit)):
            self.by_step = {None: own}
            return
        require_small(self.files)
        for file in self.files:
            reader = reader_of(file)
            if reader and (reading := reader.read_log(file.read_text("utf-8", "replace"), self._folder, output())):
                self.readings[file] = reading
        for number, (tool, step) in enumerate(self._tools.items()):
            reports = self._fresh(tool.REPORTS)
            if reading := tool.read_output(step, output(), self._read, has_reports=bool(reports)):
                # No such file is written: it only names the reading.
                self.readings[name := steps.logs / str(number)] = reading
                self.by_step.setdefault(None, []).extend([*reports, name])
        kept = {n: [f for f in each if f.suffix == ".xml" or f in self.readings] for n, each in self.by_step.items()}
        # A step that was passed over stays, though it had nothing to tell: its exit code has to be accounted for.
        self.by_step = {n: each for n, each in kept.items() if each or n is not None}

    def _fresh(self, patterns: Sequence[str]) -> list[Path]:
        return [path for path, _ in sorted(self._matching(patterns) - self._stale)]

    def _matching(self, patterns: Sequence[str]) -> set[tuple[Path, int]]:
        paths = (path for pattern in patterns for path in self._folder.glob(pattern))
        return {(path, path.stat().st_mtime_ns) for path in paths if path.is_file()}


def _reporting_to(asking: Asking) -> tuple[str, dict[str, str]]:
    """What to put before the command, and its variables. Only its shell knows the search paths that it gets."""
    exports, env = "", {"PHASEGATE_JUNIT": str(asking.report)}
    additions = dict.fromkeys(pair for runner in runners() for pair in runner.reporting(asking).items())
    for name, addition in additions:
        if name.endswith("PATH"):
            exports += f'export {name}={shlex.quote(addition)}"${{{name}:+:${name}}}"; '
        elif name.startswith("PHASEGATE_"):
            env[name] = addition
        else:
            env[name] = f"{env.get(name, os.environ.get(name, ''))} {addition}".strip()
    return exports, env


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


def _unaccounted(
    report: JunitReport, reports: _Reports, steps: Steps, ended: CheckResult, read: Read
) -> tuple[list[str], list[str]]:
    """What else failed, and what did not run. `ended` has the shell's own exit code."""
    codes = steps.exit_codes()
    if None in reports.by_step:
        parts = [(ended.command, ended.exit_code, sum(report.failed.values()))]
    else:
        failed = {
            n: sum(map(report.failed.__getitem__, files)) for n, files in reports.by_step.items() if n is not None
        }
        last = max(codes, default=0)
        failed |= {last: 0} if ended.exit_code and last not in failed else {}
        parts = [(steps.in_place(n), codes.get(n, 1), number) for n, number in failed.items()]
        # The shell itself ended, as by `exit` or a signal.
        parts += [(ended.command, ended.exit_code, 0)] * (ended.exit_code != codes.get(last))
    readings = reports.readings.values()
    besides = [*(each.besides for each in readings), *(odd_exit(*part) for part in parts), other_failure(ended.output)]
    besides.append("the report counts failures that are no case" * report.miscounted)
    was_kept_going = all(file in reports.readings for file in reports.files)
    unrun = [left_out(text, ended.output, read, was_kept_going=was_kept_going) for text, _, number in parts if number]
    return besides, [*(each.left_out for each in readings), *unrun]


def _read(folder: Path, path: str) -> str | None:
    with suppress(OSError, ValueError):
        if (file := folder / path).resolve().is_relative_to(folder.resolve()) and file.is_file():
            return file.read_text(errors="replace") if file.stat().st_size < _LONGEST_SCRIPT else ""
    return None


def _noted(result: CheckResult, note: str) -> CheckResult:
    return replace(result, output=f"{result.output}\n{note}".strip())
