"""One thing that `lint` reports."""

from typing import Literal

from msgspec import Struct

from orchestrator.errors import InputError

Severity = Literal["error", "warning"]

SEVERITIES: dict[str, Severity] = {
    "unreadable": "error",
    "no-tasks": "error",
    "duplicate-id": "error",
    "unknown-id": "error",
    "cycle": "error",
    "spec-changed": "error",
    "spec-missing": "error",
    "bad-pin": "error",
    "no-check": "warning",
    "misspelt-field": "warning",
    "placeholder": "warning",
    "shared-file": "warning",
    "command-hangs": "warning",
    "leaves-repository": "warning",
    "missing-file": "warning",
    "uncovered-requirement": "warning",
    "outside-prerequisite": "warning",
}
"""An error is certain. A warning is a judgement, and may be wrong."""


class Problem(Struct, frozen=True):
    code: str
    line: int
    message: str
    hint: str
    task: str | None = None
    file: str = ""
    """Empty for the plan itself."""

    def as_error(self, name: str) -> InputError:
        return InputError("bad-plan", f"{self.file or name}:{self.line}: {self.message}", hint=self.hint)
