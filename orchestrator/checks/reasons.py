"""Why a check was red, in a line. Runners end with totals and times, which say nothing of that."""

import re

from msgspec.structs import replace

from orchestrator.journal.evidence import CheckResult
from orchestrator.runners.steps import other_failure
from orchestrator.text import listing, one_line

_ERROR = re.compile(
    r"""^(?: E\ +\S | \s*+(?:\w*(?:Error|Exception)\b[:\[\ ] | error[:\[] | (?:Expected|Received|Got|left|right):
        | assertion\b | \S+\.go:\d+: | Cannot\ find\ module ) ).*""",
    re.MULTILINE | re.VERBOSE,
)
_NOT_LOADED = re.compile(
    r"ImportError|ModuleNotFoundError|SyntaxError|Cannot find (?:module|package)|Failed to resolve import"
    r"|could not compile|\[build failed\]|COMPILATION ERROR|Compilation failed|error TS\d"
)


def error_lines(output: str) -> list[str]:
    """With no address or time, which would make each run's flag another one."""
    lines = (re.sub(r"0x\w+|\(?\d+(?:\.\d+)? ?m?s\b\)?", "…", line.strip()) for line in _ERROR.findall(output))
    return list(dict.fromkeys(one_line(line.removeprefix("E "), 160) for line in lines))


def with_reason(result: CheckResult) -> CheckResult:
    if result.passed:
        return result
    error, cases = next(iter(error_lines(result.output)), ""), result.cases
    unloaded = {case for case, _ in cases.unloaded} if cases else set()
    if failed := [case for case in (cases.failing if cases else ()) if case not in unloaded]:
        reason = f"{listing(failed, 2)} failed"
    elif unloaded or _NOT_LOADED.search(result.output):
        reason = "it only failed to compile or import, so no test has been seen to fail"
    else:
        return replace(result, reason=error or result.last_line)
    return replace(result, reason=f"{reason}: {error}" if error else reason)


def without_floor(result: CheckResult) -> CheckResult:
    """For a falsifier, which runs part of a suite. A coverage floor is for the whole of it."""
    is_green = result.cases and result.cases.passed and not result.cases.failing and not result.fault
    return replace(result, exit_code=0) if is_green and not result.passed and misses_floor(result) else result


def misses_floor(result: CheckResult) -> bool:
    return "cover" in other_failure(result.output).lower()
