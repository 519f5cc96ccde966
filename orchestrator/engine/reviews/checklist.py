"""The boxes that a review asks a person to tick."""

from collections.abc import Iterator

from orchestrator.engine.reviews.review import Review, Scope
from orchestrator.engine.reviews.subject import stamp
from orchestrator.journal.evidence import Box, Finding, Flag
from orchestrator.journal.state import CODE
from orchestrator.review.blocks import gist
from orchestrator.review.sheet import as_label

_MOST_FILES = 300


def flag_key(flag: Flag) -> str:
    return f"flag:{flag.kind}:{gist(str(flag))}"


def flag_label(flag: Flag) -> str:
    return as_label(f"Flag: {flag}")


def finding_key(finding: Finding) -> str:
    return f"finding:{gist(str(finding))}"


def required_boxes(review: Review, scope: Scope) -> list[Box]:
    confirmed = still_confirmed(review, scope)
    return [box for box in _required(review) if box.key not in confirmed]


def still_confirmed(review: Review, scope: Scope) -> dict[str, str]:
    """The ticks of the round that this one narrows. The plan's focus is not asked again, and a changed flag is."""
    before = scope.since.confirmed if scope.since else {}
    kept = (box for box in _required(review) if box.key in before)
    return {box.key: box.stamp for box in kept if box.kind == "focus" or box.stamp == before[box.key]}


def file_boxes(review: Review, scope: Scope) -> list[Box]:
    if review.topic != CODE:
        return []
    sizes, changes = review.history.sizes(scope.base), {change.path: change for change in review.gate.subject.files}
    boxes = []
    for path in scope.paths[:_MOST_FILES]:
        change = changes.get(path)
        kind = "restored" if not change else "deleted" if not change.new else "changed" if change.old else "new"
        label = as_label(f"{path} ({', '.join(filter(None, [kind, sizes.get(path)]))})")
        boxes.append(Box(f"file:{path}", "file", label, stamp([change] if change else [])[:16], path=path))
    return boxes


def is_current(review: Review) -> bool:
    """Whether the file that is out still asks the right reviewer everything about the right change."""
    if not (opened := review.opened) or review.text is None:
        return False
    asked = opened.subject.digest, opened.round, opened.for_person, opened.mutated
    if asked != (review.gate.subject.digest, review.round, review.is_for_person, review.item.state.rules.mutate):
        return False
    return {box.key for box in required_boxes(review, review.scope(review.reader))} <= {b.key for b in opened.boxes}


def _required(review: Review) -> Iterator[Box]:
    gate = review.gate
    whole = stamp(gate.subject.files)[:16]
    for focus in review.item.plan.focus if review.topic == CODE else ():
        yield Box(f"focus:{gist(focus)}", "focus", as_label(focus), whole, required=True)
    for flag in gate.flags:
        landed = review.item.state.landed.get(flag.task)
        paths = (flag.path,) if flag.path else landed.files if landed else ()
        about = [change for change in gate.subject.files if change.path in paths]
        yield Box(flag_key(flag), "flag", flag_label(flag), stamp(about)[:16] if about else whole, required=True)
    for finding in gate.escalation.findings if gate.escalation else ():
        label = as_label(f"Accept as it is: {finding}")
        yield Box(finding_key(finding), "finding", label, whole, required=True, path=finding.file)
