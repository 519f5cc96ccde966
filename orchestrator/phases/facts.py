"""Reads an item's facts out of git and the checkout. A question about its tasks loads nothing for reviews."""

from itertools import takewhile
from typing import TYPE_CHECKING

from msgspec.structs import replace

from orchestrator.errors import InputError
from orchestrator.items.claims import claims_on
from orchestrator.items.item import Item
from orchestrator.phases.gates import Facts, ReviewFile, first_shut
from orchestrator.text import listing

if TYPE_CHECKING:
    from orchestrator.review.review import PhaseReview


def facts_of(item: Item) -> Facts:
    """For the gates that its next step can meet: those behind it, its own, and those of optional phases just ahead."""
    phases, (current, *ahead) = item.workflow.phases, item.workflow.path(item.state.phase)
    names = [*item.workflow.before(current), current, *takewhile(lambda name: phases[name].optional, ahead)]
    facts = Facts(
        item.state,
        item.board,
        code=item.code() if any(phases[name].do == "checks" for name in names) else "",
        documents={name: item.digest_of(name) for name in names if phases[name].file},
        claims={task: claim.by for task, claim in claims_on(item).items()},
        target=item.target,
    )
    reviews = {}
    if reviewed := [name for name in names if phases[name].by]:
        from orchestrator.review.review import PhaseReview

        reviews = {name: PhaseReview(item, name) for name in reviewed}
        facts = replace(facts, reviews={name: review.gate for name, review in reviews.items()})
    try:
        return replace(facts, unwritten=_unwritten(item), file=_file(reviews[current]) if current in reviews else None)
    except InputError:
        # A file that cannot be read does not keep the item from going back.
        if first_shut(facts):
            return facts
        raise


def _unwritten(item: Item) -> str:
    if not item.phase.file:
        return ""
    from orchestrator.review.documents import why_unwritten

    lack = why_unwritten(item, item.state.phase)
    return f"{item.document(item.state.phase)} {lack}" if lack else ""


def _file(review: "PhaseReview") -> ReviewFile | None:
    if not review.opened:
        return None
    if not review.is_current:
        return ReviewFile(review.path, listing(review.changed_since(review.opened.subject)) or "something")
    answers, problems = review.read()
    file = ReviewFile(
        review.path, verdict=answers.verdict, is_for_person=review.is_for_person, is_begun=answers.is_begun
    )
    for first in problems[:1]:
        file = file._replace(problem=f"{review.shown}:{first.line}: {first.text}", is_damaged=first.damage)
    return file
