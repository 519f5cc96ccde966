"""pytest."""

import re
import shlex
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from orchestrator.runners import Asking
from orchestrator.text import pattern

COMMAND = pattern(r"(?:\S*/)?(?:python[\d.]* (?:-\S+ )*-m )?pytest(?: |$)")
FAILED = 1
MAY_NOT_REPORT = pattern(
    r"junit|PYTEST_|\$|\benv\b|\bsudo\b|\|\||\b(?:if|for|while|exit)\b|\s(?:-[hV]+|--(?:help|vers|co|fix|mark|cache-s))"
)
"""In a check, what may keep pytest from running its tests, or from hearing that we want a report."""
STOPPED = pattern(r"^!+ (?:xdist\S+ )?(stopping after \d+ failures?|Interrupted: .*?) !+$", re.MULTILINE)
_FAIL_FAST = pattern(r"-[qvs]*x[qvs]*|--exitfirst|--maxfail(=\d+)?")
KEEP_GOING = "--maxfail=0"
_OTHER_MANIFESTS = ("package.json", "Cargo.toml", "go.mod", "pom.xml", "build.gradle", "build.gradle.kts")
_MANAGERS = {"uv.lock": "uv", "poetry.lock": "poetry"}


def detect(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    is_configured = "pytest.ini" in paths or any(
        re.search(rb"^\[(tool[.:])?pytest", read(name), re.MULTILINE)
        for name in ("pyproject.toml", "setup.cfg", "tox.ini")
    )
    # A stray Python test does not make a Rust or Node project a pytest one.
    is_other = any(name in paths for name in _OTHER_MANIFESTS)
    tests = (path for path in paths if re.search(r"(^|/)test_[^/]*\.py$|_test\.py$", path))
    if not is_configured and (is_other or not any(tests)):
        return None
    if manager := next((name for lock, name in _MANAGERS.items() if lock in paths and shutil.which(name)), ""):
        return f"{manager} run python -m pytest -q"
    # `python3 -m` puts the worktree first on the path, but cannot see a pytest that was installed apart.
    pytest, python = shutil.which("pytest"), shutil.which("python3")
    is_apart = pytest and (not python or Path(pytest).parent != Path(python).parent)
    return "pytest -q" if is_apart else "python3 -m pytest -q"


def reporting(asking: Asking) -> dict[str, str]:
    # Otherwise one file that cannot be imported would hide every other case.
    options = [f"--junitxml={asking.report}", "--continue-on-collection-errors", *[KEEP_GOING] * asking.past_failures]
    return {} if "no:junitxml" in asking.command else {"PYTEST_ADDOPTS": shlex.join(options)}


def fails_fast(words: list[str]) -> bool:
    """Whether a call has pytest stop at a failure, in a way that one more option at its end can undo."""
    is_pytest = any(word.rpartition("/")[2] == "pytest" for word in words[:5])
    return is_pytest and "--" not in words and any(map(_FAIL_FAST.fullmatch, words))
