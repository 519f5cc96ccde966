"""pytest."""

import re
import shlex
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from orchestrator.runners import Read
from orchestrator.text import pattern

COMMAND = pattern(r"(?:\S*/)?(?:python[\d.]* (?:-\S+ )*-m )?pytest(?: |$)")
MAY_NOT_REPORT = pattern(
    r"junit|PYTEST_|\$|\benv\b|\bsudo\b|\|\||\b(?:if|for|while|exit)\b|\s(?:-[hV]+|--(?:help|vers|co|fix|mark|cache-s))"
)
"""In a check, what may keep pytest from running its tests, or from hearing that we want a report."""
NAMES_REPORT = pattern(r"^-* ?generated xml file: .*\n?", re.MULTILINE)
STOPPED = pattern(r"^!+ (?:xdist\S+ )?(stopping after \d+ failures?|Interrupted: .*?) !+$", re.MULTILINE)
_FAIL_FAST = pattern(r"-[qvs]*x[qvs]*|--exitfirst|--maxfail(=\d+)?")
KEEP_GOING = "--maxfail=0"


def detect(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    is_configured = "pytest.ini" in paths or any(
        re.search(rb"^\[(tool[.:])?pytest", read(name), re.MULTILINE)
        for name in ("pyproject.toml", "setup.cfg", "tox.ini")
    )
    # A stray Python test does not make a Rust or Node project a pytest one.
    is_other = any(name in paths for name in ("package.json", "Cargo.toml", "go.mod"))
    tests = (path for path in paths if re.search(r"(^|/)test_[^/]*\.py$|_test\.py$", path))
    if not is_configured and (is_other or not any(tests)):
        return None
    # `python3 -m` puts the worktree first on the path, but cannot see a pytest that was installed apart.
    pytest, python = shutil.which("pytest"), shutil.which("python3")
    is_apart = pytest and (not python or Path(pytest).parent != Path(python).parent)
    return "pytest -q" if is_apart else "python3 -m pytest -q"


def reporting(command: str, report: Path, read: Read, ask: Callable[[str], str], past_failures: bool) -> dict[str, str]:
    # Otherwise one file that cannot be imported would hide every other case.
    options = [f"--junitxml={report}", "--continue-on-collection-errors", *[KEEP_GOING] * past_failures]
    return {} if "no:junitxml" in command else {"PYTEST_ADDOPTS": shlex.join(options)}


def fails_fast(words: list[str]) -> bool:
    """Whether a call has pytest stop at a failure, in a way that one more option at its end can undo."""
    is_pytest = any(word.rpartition("/")[2] == "pytest" for word in words[:5])
    return is_pytest and "--" not in words and any(map(_FAIL_FAST.fullmatch, words))
