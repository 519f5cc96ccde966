"""What one step of a job has to say. Commands add to it as they go, and the runner is told at the end."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from orchestrator.github.annotations import Annotation

if TYPE_CHECKING:
    from orchestrator.engine.item import Item
    from orchestrator.journal.evidence import CheckResult

Result = Literal["passed", "waiting", "unfinished", "paused", "failed", "error"]

HEADLINES: dict[Result, str] = {
    "passed": "passed",
    "waiting": "waiting for a person",
    "unfinished": "there is work left",
    "paused": "paused",
    "failed": "failed",
    "error": "could not run",
}
"""From the best to the worst."""


@dataclass
class Step:
    result: Result | None = None
    """None while no command has had anything to say."""
    items: "list[Item]" = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)
    checks: "list[CheckResult]" = field(default_factory=list)
    """Those that an audit ran again."""
    outputs: dict[str, object] = field(default_factory=dict)

    def conclude(self, result: Result, *annotations: Annotation) -> None:
        """Of several results, the worst stands."""
        self.result = max(self.result or result, result, key=list(HEADLINES).index)
        self.annotations += annotations


_current: Step | None = None


def begin_step() -> Step:
    global _current
    _current = Step()
    return _current


def current_step() -> Step | None:
    """None anywhere but under GitHub Actions."""
    return _current
