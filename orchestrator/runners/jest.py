"""Jest. No variable names a report, so a preload adds the arguments for one."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from orchestrator.runners import HOOKS, PARENT, Asking, CaseOutcome, ReportedCase, RunnerAccount
from orchestrator.text import pattern

COMMAND = pattern(r"(?:(?:npm|pnpm|yarn|bun|bunx|node) (?:\S+ )*?)?(?:\S*/)?jest(?:\.js)?(?: |$)")
FAILED = 1
_MAY_START = pattern(r"(?:^|[ /])(?:jest|vitest|npm|pnpm|yarn|turbo|lerna|nx|run-[sp]|npm-run-all)\b")
_OUTCOMES: dict[str, CaseOutcome] = {"passed": "passed", "failed": "failed"}


def detect(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    """It is run by the package's own script."""
    return None


def reporting(asking: Asking) -> dict[str, str]:
    # Our reporter would take the place of the one that writes the project's report.
    if asking.has_junit or not any(map(_MAY_START.search, asking.steps)):
        return {}
    return {
        "NODE_OPTIONS": f"--require {json.dumps(str(HOOKS / 'preload.cjs'), ensure_ascii=False)}",
        "PHASEGATE_NODE_LOGS": str(asking.logs),
        "PHASEGATE_PAST_FAILURES": "1" * asking.past_failures,
    }


def read_log(text: str, folder: Path, output: str) -> RunnerAccount | None:
    if not text:
        return RunnerAccount([]) if re.search(r"^No test(?:s| files) found", output, re.MULTILINE) else None
    try:
        report = json.loads(text)
        files = sorted(report["testResults"], key=lambda file: file["name"])
        cases = [case for file in files for case in _cases(file, folder)]
        return RunnerAccount(cases, left_out="the cases after the first failure" * bool(report.get("wasInterrupted")))
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"it is not in Jest's format ({error!r})") from None


def _cases(file: dict[str, Any], folder: Path) -> Iterator[ReportedCase]:
    name, tests = file["name"].removeprefix(f"{folder.resolve()}/"), file["assertionResults"]
    for test in tests:
        titles = filter(None, [name, *test["ancestorTitles"], test["title"]])
        yield ReportedCase("::".join(titles), _OUTCOMES.get(test["status"], "skipped"))
    if file["status"] != "failed":
        return
    message = re.sub(r"\x1b\[[\d;]*m", "", file.get("message") or "")
    if not tests:
        lines = (line.strip() for line in message.split("\n") if "Test suite failed to run" not in line)
        yield ReportedCase(name, "unloaded", next(filter(None, lines), ""))
    elif "Test suite failed to run" in message or not any(test["status"] == "failed" for test in tests):
        # As when a hook fails after the tests.
        yield ReportedCase(name + PARENT, "failed")
