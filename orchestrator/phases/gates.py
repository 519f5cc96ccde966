"""Whether each phase's gate is open. These are rules on plain values, and `run`, `status` and `verify` all ask them."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from orchestrator.journal.board import Board
from orchestrator.journal.state import State
from orchestrator.text import listing
from orchestrator.workflow.model import Kind, Workflow

if TYPE_CHECKING:
    from orchestrator.review.gate import Gate


class ReviewFile(NamedTuple):
    """The file that is out for the current phase."""

    path: str
    outdated_by: str = ""
    """What has changed since it was written."""
    verdict: str | None = None
    problem: str = ""
    """The first thing that keeps its verdict from counting, with its place."""
    is_for_person: bool = True
    is_begun: bool = False
    is_damaged: bool = False


class Facts(Struct, frozen=True):
    """All that the rules know of an item."""

    state: State
    board: Board
    code: str = ""
    """The digest that evidence must name."""
    documents: Mapping[str, str] = {}
    """By phase, the digest of its document."""
    reviews: "Mapping[str, Gate]" = {}
    """By phase, for those that are reviewed."""
    unwritten: str = ""
    """What the current phase's document lacks."""
    file: ReviewFile | None = None
    claims: Mapping[str, str] = {}
    """By task, who has taken it by hand."""
    target: str = "ITEM"
    """How a command names the item."""

    @property
    def workflow(self) -> Workflow:
        return self.state.workflow


def why_shut(facts: Facts, phase: str) -> str | None:
    """None if the evidence lets the item past `phase`."""
    return GATES[facts.workflow.phases[phase].do](facts, phase)


def first_shut(facts: Facts) -> tuple[str, str] | None:
    """Of the gates behind the item, and why. Each step asks, so nothing completes on stale evidence."""
    behind = facts.workflow.before(facts.state.phase)
    return next(((name, why) for name in behind if (why := why_shut(facts, name))), None)


def _document(facts: Facts, phase: str) -> str | None:
    file, written = facts.workflow.phases[phase].file, facts.state.written.get(phase)
    if not written:
        return f"{file} was not written"
    return f"{file} was edited" if written.digest != facts.documents[phase] else _review(facts, phase)


def _tasks(facts: Facts, phase: str) -> str | None:
    if not (ids := listing([task.id for task in facts.board.open()])):
        return None
    return f"task {ids} had not landed" if phase == facts.state.phase else f"open again: task {ids}"


def _checks(facts: Facts, phase: str) -> str | None:
    checked = facts.state.checked.get(phase)
    if not checked or not checked.passed:
        return "the checks have not passed"
    if checked.code != facts.code:
        return "the code changed after it was checked"
    if not set(facts.board.final_checks()) <= {result.command for result in checked.checks}:
        return "a check was added"
    if {str(mutant) for mutant, _ in facts.board.mutants()} - {result.name for result in checked.mutants}:
        return "a mutant was added"
    if facts.state.rules.mutate and not checked.mutated:
        return "automatic mutants were asked for"
    if sum(flag.kind == "manual" for flag in checked.flags) < len(facts.board.plan.manual):
        return "a manual step was added"
    return None


def _review(facts: Facts, phase: str) -> str | None:
    return facts.reviews[phase].why_shut() if facts.workflow.phases[phase].by else None


GATES: dict[Kind, Callable[[Facts, str], str | None]] = {
    "document": _document,
    "tasks": _tasks,
    "checks": _checks,
    "review": _review,
    "archive": lambda facts, phase: None,
}
