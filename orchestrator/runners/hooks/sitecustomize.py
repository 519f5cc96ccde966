"""Has unittest's text runner write down its cases. It runs in the project's interpreter, which may be an old one."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LOGS = "PHASEGATE_UNITTEST_LOGS"
_ITSELF = "::(itself)"
"""Ends the name of what is a case only while it fails."""


def _name(test: Any) -> str:
    if hasattr(test, "test_case"):
        return _name(test.test_case) + str(test.id())[len(test.test_case.id()) :] + _ITSELF
    if not hasattr(test, "_testMethodName"):
        # A fixture, as "setUpClass (module.Class)".
        fixture, _, owner = test.id().partition(" (")
        return f"{owner[:-1]}::{fixture}{_ITSELF}"
    if type(test).__module__ == "unittest.loader":
        return str(test._testMethodName)
    owner, _, name = test.id().rpartition(".")
    if owner.startswith("__main__."):
        owner = sys.argv[0].rpartition("/")[2].rpartition(".")[0] + owner[len("__main__") :]
    return f"{owner}::{name}" if owner else str(name)


def _cases(result: Any, started: list[str]) -> list[tuple[str, str, str]]:
    import re

    cases = dict.fromkeys(started, ("passed", ""))
    for test, _ in result.skipped + result.expectedFailures:
        if not _name(test).endswith(_ITSELF):
            cases[_name(test)] = ("skipped", "")
    for test, error in result.failures + result.errors + [(test, "") for test in result.unexpectedSuccesses]:
        is_file = type(test).__module__ == "unittest.loader"
        cases[_name(test)] = ("unloaded", error.strip().rpartition("\n")[2]) if is_file else ("failed", "")
        if hasattr(test, "test_case"):
            cases[_name(test.test_case)] = ("failed", "")
    return [(re.sub(r" at 0x\w+", "", name), outcome, error) for name, (outcome, error) in cases.items()]


def _watch(runner: Any) -> None:
    plain = runner.run

    def run(self: Any, suite: Any) -> Any:
        import json
        import time
        from pathlib import Path

        # A runner that one of the tests starts is no part of the suite.
        logs = os.environ.pop(_LOGS, "")
        if not logs:
            return plain(self, suite)
        Path(logs).mkdir(exist_ok=True)
        log = Path(logs, f"{time.time_ns()}-{os.getpid()}.unittest")
        log.touch()
        started: list[str] = []
        make = self._makeResult

        def watched() -> Any:
            result = make()
            start = result.startTest

            def note_and_start(test: Any) -> None:
                started.append(_name(test))
                start(test)

            result.startTest = note_and_start
            return result

        self._makeResult = watched
        self.failfast = self.failfast and not os.environ.get("PHASEGATE_PAST_FAILURES")
        try:
            result = plain(self, suite)
        finally:
            del self._makeResult
            os.environ[_LOGS] = logs
        log.write_text(json.dumps(_cases(result, started)))
        return result

    runner.run = run


class _UnittestFinder:
    """Waits for unittest to be imported. Importing it now would hide a project's own modules of the same names."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "unittest.runner":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_watch(module: Any) -> None:
            load(module)
            _watch(module.TextTestRunner)

        spec.loader.exec_module = load_and_watch
        return spec


def _run_the_one_this_hides() -> None:
    here = __file__.rpartition("/")[0]
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this
        if error.name != __name__:
            raise


if _LOGS in os.environ:
    sys.meta_path.insert(0, _UnittestFinder())
_run_the_one_this_hides()
