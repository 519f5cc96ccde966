"""Gradle. Its test tasks write their reports unasked."""

import re
from collections.abc import Callable, Collection

from orchestrator.runners import BUILD, Asking, Read, ReportedCase, RunnerAccount
from orchestrator.text import pattern

COMMAND = pattern(
    r"(?:\S*/)?gradlew? (?!.*(?:-x|--exclude-task) test\b)(?:.* )?(?:\S*[tT]est|\S*\bcheck|\S*\bbuild)(?: |$)"
)
FAILED = 1
REPORTS = ("**/build/test-results/**/TEST-*.xml",)
_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_FAILED_TASK = pattern(r"Execution failed for task '([^']+)'[^\n]*\n(.*)")


def detect(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    return f"{'./gradlew' if 'gradlew' in paths else 'gradle'} test" if any(name in paths for name in _FILES) else None


def reporting(asking: Asking) -> dict[str, str]:
    return {}


def read_output(step: str, output: str, read: Read, *, has_reports: bool) -> RunnerAccount | None:
    others = [task for task, why in _FAILED_TASK.findall(output) if "There were failing tests" not in why]
    if any(re.search(r":compile\w*$", task) for task in others):
        errors = re.findall(r"\.java:\d+: error: (.*)|^e: \S+ (.*)", output, re.MULTILINE)
        return RunnerAccount([ReportedCase(BUILD, "unloaded", "".join(errors[0]) if errors else "")])
    if not has_reports:
        # A task that is up to date has run its tests before.
        ends = set(re.findall(r"^> Task \S*:test\b ?(.*)", output, re.MULTILINE))
        return RunnerAccount([]) if "No tests found" in output or (ends and ends <= {"NO-SOURCE", "SKIPPED"}) else None
    has_projects = any(re.search(r"^\s*include\b", read(name) or "", re.MULTILINE) for name in _FILES[2:])
    is_only_test = re.fullmatch(r"\S+(?: clean| --tests \S+| -\S+)* (\S*:)?test(?: --tests \S+| -\S+)*", step)
    is_whole = "--continue" in step.split() or (is_only_test and (is_only_test[1] or not has_projects))
    return RunnerAccount([], f"{others[0]} failed" if others else "", "" if is_whole else f"the rest of `{step}`")
