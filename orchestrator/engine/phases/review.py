"""The `review` phase: over once the change has the verdicts that its workflow and its risk call for."""

from orchestrator.engine.context import Outcome, Run
from orchestrator.items.item import Item
from orchestrator.review.review import PhaseReview
from orchestrator.review.reviewers import judge


def advance(run: Run) -> Outcome | None:
    return judge(run)


def why_stale(item: Item, phase: str) -> str | None:
    return PhaseReview(item, phase).gate.why_shut()
