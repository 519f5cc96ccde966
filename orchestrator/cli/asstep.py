"""Under GitHub Actions, a command also reports to the runner."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from orchestrator.ci.event import without_credentials
from orchestrator.ci.results import as_step, report
from orchestrator.ci.step import HEADLINES, Annotation, StepResult
from orchestrator.cli.boundary import Exit, guarded
from orchestrator.errors import PhasegateError

_RESULTS: dict[int, StepResult] = {Exit.FAILED: "failed", Exit.WAITING: "waiting", Exit.PAUSED: "paused"}
_RUN_NOTHING = ("show", "lint", "graph", "next", "status", "log")


def guarded_step(command: Callable[[], int | None], *, as_json: bool) -> int:
    def keyless() -> int | None:
        with nullcontext() if sys.argv[1:2] and sys.argv[1] in _RUN_NOTHING else without_credentials(Path.cwd()):
            return command()

    def stopped(code: int, stop: PhasegateError) -> None:
        result = _RESULTS.get(code, "error")
        message = f"{stop.message}\n{stop.hint}"
        step.conclude(result, Annotation("notice" if result == "waiting" else "error", HEADLINES[result], message))

    with as_step() as step:
        code = guarded(keyless, as_json=as_json, on_stop=stopped)
        trouble = guarded(lambda: report(step), as_json=False)
    return code or trouble
