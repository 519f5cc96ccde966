"""Reads an item's facts out of git and the checkout. A question about its tasks loads nothing for reviews."""

from itertools import takewhile

from msgspec.structs import replace

from orchestrator.items.claims import claims_on
from orchestrator.items.item import Item
from orchestrator.phases.gates import Facts, ReviewFile
from orchestrator.text import listing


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
    if item.phase.file:
        from orchestrator.review.documents import why_unwritten

        lack = why_unwritten(item, current)
        facts = replace(facts, unwritten=f"{item.document(current)} {lack}" if lack else "")
    reviewed = [name for name in names if phases[name].by]
    return _with_reviews(facts, item, reviewed) if reviewed else facts


def _with_reviews(facts: Facts, item: Item, phases: list[str]) -> Facts:
    from orchestrator.review.review import PhaseReview, is_current

    reviews = {name: PhaseReview(item, name) for name in phases}
    facts = replace(facts, reviews={name: review.gate for name, review in reviews.items()})
    if not (review := reviews.get(item.state.phase)) or not review.opened:
        return facts
    if not is_current(review):
        changed = listing(review.changed_since(review.opened.subject)) or "something"
        return replace(facts, file=ReviewFile(review.path, outdated_by=changed))
    answers, problems = review.read()
    file = ReviewFile(
        review.path, verdict=answers.verdict, is_for_person=review.is_for_person, is_begun=answers.is_begun
    )
    for first in problems[:1]:
        file = file._replace(problem=f"{review.path}:{first.line}: {first.text}", is_damaged=first.damage)
    return replace(facts, file=file)
