"""Maven. Surefire and Failsafe write their reports unasked."""

import re
from collections.abc import Callable, Collection

from orchestrator.runners import BUILD, Asking, Read, ReportedCase, RunnerAccount
from orchestrator.text import pattern

COMMAND = pattern(
    r"(?:\S*/)?mvn[wd]? (?!.*-D(?:skipTests|maven\.test\.skip)(?:=true)?(?: |$))(?:.* )?"
    r"(?:\w+:)?(?:test|package|integration-test|verify|install)(?: |$)"
)
FAILED = 1
REPORTS = ("**/surefire-reports/TEST-*.xml", "**/failsafe-reports/TEST-*.xml")
_GOAL = pattern(r"Failed to execute goal (\S+)")


def detect(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    return f"{'./mvnw' if 'mvnw' in paths else 'mvn'} test" if "pom.xml" in paths else None


def reporting(asking: Asking) -> dict[str, str]:
    """It is not told to go on past failures, since it would then install or deploy what has failed."""
    return {}


def read_output(step: str, output: str, read: Read, *, has_reports: bool) -> RunnerAccount | None:
    if "COMPILATION ERROR" in output:
        errors = re.findall(r"\.(?:java|kt):\[\d+,\d+\] (.*)", output)
        return RunnerAccount([ReportedCase(BUILD, "unloaded", "".join(errors[:1]))])
    if not has_reports:
        is_empty = re.search(r"No tests (?:to run|were executed|matching)|Tests are skipped|Tests run: 0,", output)
        # Told to be quiet, it says none of that.
        is_quiet = re.search(r" (?:-q|--quiet)\b", step) and "ERROR" not in output
        return RunnerAccount([]) if is_empty or is_quiet else None
    others = (f"{goal} failed" for goal in _GOAL.findall(output) if not re.search("surefire|failsafe", goal))
    besides = "the tests' JVM crashed" if "The forked VM terminated" in output else next(others, "")
    if re.search(r" SKIPPED$", output, re.MULTILINE) or ("Reactor Summary" not in output and _has_modules(read)):
        return RunnerAccount([], besides, "the modules after the one that failed")
    goes_further = re.search(r" (?:package|integration-test|verify|install|deploy)\b| test (?:-\S+ )*\w", step)
    return RunnerAccount([], besides, f"the rest of `{step}`" if goes_further else "")


def _has_modules(read: Read) -> bool:
    return "<module>" in (read("pom.xml") or "")
