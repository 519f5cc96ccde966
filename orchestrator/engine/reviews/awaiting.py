"""What an item in a document or review phase is waiting for."""

from orchestrator.items.item import Item
from orchestrator.review.documents import why_unwritten
from orchestrator.review.review import PhaseReview, is_current
from orchestrator.text import listing


def awaited(item: Item) -> tuple[bool, str, str]:
    """Whether it needs a person, why it stands where it does, and the command that moves it on."""
    run = f"phasegate run {item.target}"
    if item.phase.do == "document" and (lack := why_unwritten(item, item.state.phase)):
        return True, f"{item.document(item.state.phase)} {lack}; write it, or give the run an agent", run
    review = PhaseReview(item)
    if review.gate.is_for_pull and review.gate.why_shut():
        if not (pull := item.state.pull) or pull.state != "open":
            return True, "it needs an approval on a pull request, and has none open", f"phasegate pr {item.target}"
        return True, f"it needs an approval on {pull.url}", run
    if not review.opened:
        return False, f"{item.state.phase} can go on", run
    if not is_current(review):
        changed = listing(review.changed_since(review.opened.subject)) or "something"
        return False, f"{changed} changed after {review.path} was written", run
    answers, problems = review.read()
    if not problems:
        return False, f"{review.path} has the verdict {answers.verdict}", run
    if not review.is_for_person and not answers.is_begun:
        return False, f"{review.path} is ready for the reviewing agent", f"{run} --reviewer-cmd COMMAND"
    why = review.gate.why_person() or review.gate.why_shut()
    untouched = not answers.is_begun and not problems[0].damage
    reason = f"{review.path}:{problems[0].line}: {problems[0].text}"
    return True, f"{reason} ({why})" if untouched else reason, f"phasegate review {item.target}"
