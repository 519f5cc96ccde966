"""Runs one check, and says what happened."""

import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from xml.etree.ElementTree import ParseError

from msgspec.structs import replace

from orchestrator.errors import Paused
from orchestrator.journal.evidence import CheckResult
from orchestrator.process.launcher import NOT_FOUND, Launcher, Streams
from orchestrator.process.secrets import TAIL
from orchestrator.runners import Asking, Read, runners
from orchestrator.runners.cases import Observation, summary
from orchestrator.runners.gathering import Gathered, Gathering
from orchestrator.runners.junit import JunitReport, read_report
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
    gathering = Gathering(folder, junit, invoked.steps, read)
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
            gathered = gathering.gather(steps, printed)
            report = read_report(gathered.files, folder, launcher.secrets, gathered.readings)
        except (ParseError, ValueError) as error:
            kind = "JUnit report" if isinstance(error, ParseError) else "runner's report"
            return Observation(_noted(result, f"phasegate could not read the {kind}: {error}"), None, ())
        if not gathered.files and result.passed and must_report(command):
            result = replace(result, fault="ended before pytest had reported its cases, so it has not passed")
        if not gathered.files:
            return Observation(result, None, ())
        cases = replace(summary(report.outcomes), unloaded=report.unloaded)
        if result.passed and cases.failing and not expects_failure(command):
            note = f"phasegate: the command exited with 0, but {count(len(cases.failing), 'case')} failed"
            result = _noted(replace(result, exit_code=1), note)
        if cases.failing and not result.passed and past_failures:
            ended = replace(result, exit_code=finished.exit_code, output=printed())
            besides, unrun = (
                one_line(launcher.secrets.scrub(next(filter(None, texts), ""), folder), 200)
                for texts in _unaccounted(report, gathered, steps, ended, read)
            )
            cases = replace(cases, besides=besides, left_out=unrun)
    return Observation(replace(result, cases=cases), report.outcomes, ())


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
    report: JunitReport, gathered: Gathered, steps: Steps, ended: CheckResult, read: Read
) -> tuple[list[str], list[str]]:
    """What else failed, and what did not run. `ended` has the shell's own exit code."""
    codes = steps.exit_codes()
    if None in gathered.by_step:
        parts = [(ended.command, ended.exit_code, sum(report.failed.values()))]
    else:
        failed = {
            n: sum(map(report.failed.__getitem__, files)) for n, files in gathered.by_step.items() if n is not None
        }
        last = max(codes, default=0)
        failed |= {last: 0} if ended.exit_code and last not in failed else {}
        parts = [(steps.in_place(n), codes.get(n, 1), number) for n, number in failed.items()]
        # The shell itself ended, as by `exit` or a signal.
        parts += [(ended.command, ended.exit_code, 0)] * (ended.exit_code != codes.get(last))
    readings = gathered.readings.values()
    besides = [*(each.besides for each in readings), *(odd_exit(*part) for part in parts), other_failure(ended.output)]
    besides.append("the report counts failures that are no case" * report.miscounted)
    was_kept_going = all(file in gathered.readings for file in gathered.files)
    unrun = [left_out(text, ended.output, read, was_kept_going=was_kept_going) for text, _, number in parts if number]
    return besides, [*(each.left_out for each in readings), *unrun]


def _read(folder: Path, path: str) -> str | None:
    with suppress(OSError, ValueError):
        if (file := folder / path).resolve().is_relative_to(folder.resolve()) and file.is_file():
            return file.read_text(errors="replace") if file.stat().st_size < _LONGEST_SCRIPT else ""
    return None


def _noted(result: CheckResult, note: str) -> CheckResult:
    return replace(result, output=f"{result.output}\n{note}".strip())
