"""The test command that a repository's own files point to."""

import re
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

_ReadFile = Callable[[str], bytes]


def detect_check(paths: Collection[str], read: _ReadFile) -> str | None:
    """`paths` are the committed files, and `read` gives one's content, or nothing."""
    if _uses_pytest(paths, read):
        return _pytest_command()
    # `npm init` writes a test script that only fails.
    if re.search(rb'"test"\s*:\s*"(?!echo \\"Error: no test specified)', read("package.json")):
        return "npm test"
    if "Cargo.toml" in paths:
        return "cargo test"
    if "go.mod" in paths:
        return "go test ./..."
    if any(re.search(rb"^test\s*:(?!=)", read(name), re.MULTILINE) for name in ("GNUmakefile", "makefile", "Makefile")):
        return "make test"
    return None


def _uses_pytest(paths: Collection[str], read: _ReadFile) -> bool:
    configured = "pytest.ini" in paths or any(
        re.search(rb"^\[(tool[.:])?pytest", read(name), re.MULTILINE)
        for name in ("pyproject.toml", "setup.cfg", "tox.ini")
    )
    # A stray Python test does not make a Rust or Node project a pytest one.
    other = any(name in paths for name in ("package.json", "Cargo.toml", "go.mod"))
    return configured or (not other and any(re.search(r"(^|/)test_[^/]*\.py$|_test\.py$", path) for path in paths))


def _pytest_command() -> str:
    """`python3 -m` puts the worktree first on the path, but cannot see a pytest that was installed apart."""
    pytest, python = shutil.which("pytest"), shutil.which("python3")
    apart = pytest and (not python or Path(pytest).parent != Path(python).parent)
    return "pytest -q" if apart else "python3 -m pytest -q"
