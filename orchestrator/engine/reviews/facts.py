"""What the journal can tell a reviewer, be that a person or an agent."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from orchestrator.engine.item import Item
from orchestrator.engine.reviews.review import Review
from orchestrator.journal.evidence import CheckResult, Finding
from orchestrator.journal.records import PERSON, Decided, Landed, Noted
from orchestrator.repo.history import History
from orchestrator.review.blocks import parse
from orchestrator.review.remarks import Remarks, read_remarks
from orchestrator.review.sheet import DECISIONS, DEVIATIONS
from orchestrator.text import listing


class Answered(NamedTuple):
    round: int
    finding: Finding
    commits: dict[str, str]
    """By task, what has landed in answer."""


def answered(review: Review, commits: Mapping[str, str]) -> list[Answered]:
    """The findings that were sent back to be fixed, from a person's last round on."""
    rounds = review.gate.rounds
    first = max((index for index, decided in enumerate(rounds) if decided.reviewer == PERSON), default=0)
    return [
        Answered(decided.round, finding, _answers(review.item, decided, commits))
        for decided in rounds[first:]
        if decided.returns_to
        for finding in decided.findings
    ]


def remarks(item: Item) -> Remarks:
    """The implementer's sections: from its reports, from `note --decision`, and from earlier rounds' files."""
    found = Remarks([], [note.text for note in item.state.events(Noted) if note.kind == "decision"])
    for task, landed in item.state.landed.items():
        said = read_remarks(landed.attempts[-1].report if landed.attempts else "")
        for entries, texts in zip(found, said, strict=True):
            entries += [f"Task {task}: {text}" for text in texts]
    for decided in item.state.decided():
        for entries, title in zip(found, (DEVIATIONS, DECISIONS), strict=True):
            typed = parse("\n\n".join(decided.notes.get(title, ())))
            entries += [block.text for section in typed for block in section.blocks]
    return Remarks(*(list(dict.fromkeys(entries)) for entries in found))


def falsifiers(item: Item) -> Iterator[tuple[str, CheckResult, CheckResult]]:
    """Each one's task, and its results without the change and with it."""
    for task, landed in item.state.landed.items():
        after = {result.command: result for result in landed.checks}
        yield from ((task, before, after[before.command]) for before in landed.falsified)


def flaky(item: Item) -> list[str]:
    results = (result for landed in item.state.events(Landed) for result in landed.checks)
    return list(dict.fromkeys(case for result in results if result.cases for case in result.cases.flaky))


def oversteps(item: Item) -> Iterator[str]:
    for task, landed in item.state.landed.items():
        if dropped := sorted({path for attempt in landed.attempts for path in attempt.dropped}):
            yield f"Task {task}'s agent changed {listing(dropped)}, which was dropped."
        if refused := sorted({command for attempt in landed.attempts for command in attempt.refused}):
            yield f"Task {task}'s agent called {listing(refused)}, which was refused."


def _answers(item: Item, decided: Decided, commits: Mapping[str, str]) -> dict[str, str]:
    events = [record.event for record in item.state.records]
    answers = {}
    for event in events[events.index(decided) + 1 :]:
        if isinstance(event, Decided) and event.topic == decided.topic:
            break
        if isinstance(event, Landed):
            commit = commits.get(event.task, "")
            # A person's fix is in a commit of their own, ahead of the one that records it.
            by_hand = commit and not event.files and not event.attempts
            answers[event.task] = History(item.project.repo, commit).last_change(item.own_paths) if by_hand else commit
    return answers
