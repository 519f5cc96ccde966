"""The `review` phase: over once the change has the verdicts that its workflow and its risk call for."""

from orchestrator.engine.context import Outcome, Run
from orchestrator.engine.item import Item
from orchestrator.engine.reviews.judging import judge
from orchestrator.engine.reviews.review import Review


def advance(run: Run) -> Outcome | None:
    return judge(run)


def why_stale(item: Item, phase: str) -> str | None:
    return Review(item, phase).gate.why_shut()
