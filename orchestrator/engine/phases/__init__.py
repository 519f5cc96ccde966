"""One module for each kind of phase."""

from typing import Protocol

from orchestrator.checks import final as checks
from orchestrator.engine.context import Outcome, Run
from orchestrator.engine.phases import review, tasks
from orchestrator.items.item import Item
from orchestrator.phases import archive
from orchestrator.phases import documents as document
from orchestrator.workflow.model import Kind


class PhaseKind(Protocol):
    def advance(self, run: Run) -> Outcome | None:
        """Do the phase's work. None means that it has gone as far as it can."""

    def why_stale(self, item: Item, phase: str) -> str | None:
        """Why the evidence that let the item past `phase` does not hold now, if it does not."""


KINDS: dict[Kind, PhaseKind] = {
    "document": document,
    "tasks": tasks,
    "checks": checks,
    "review": review,
    "archive": archive,
}
