"""Renders a review's blank sheet, from what the journal can tell a reviewer."""

import posixpath
import time
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from orchestrator.errors import InputError
from orchestrator.items.item import Item
from orchestrator.items.logs import common, final_results
from orchestrator.items.task_rows import task_rows
from orchestrator.journal.evidence import Box, CheckResult
from orchestrator.journal.records import CODE, PERSON, Landed, Noted, Opened
from orchestrator.render.markdown import Markdown
from orchestrator.review.accounts import accounts, answered, uncovered
from orchestrator.review.blocks import parse
from orchestrator.review.findings import VERDICTS, Remarks, read_remarks
from orchestrator.review.review import PhaseReview, file_boxes, flag_key, required_boxes
from orchestrator.review.sheet import DECISIONS, DEVIATIONS, boxes_in, header
from orchestrator.text import listing


def blank_sheet(review: PhaseReview, commits: Mapping[str, str], reader: str | None) -> Opened:
    """`reader` is the reviewer that it is for, if that is known."""
    item, gate, scope = review.item, review.gate, review.scope(reader)
    required, files = required_boxes(review, scope), file_boxes(review, scope)
    asked = {box.key for box in required}
    template = "CODE_REVIEW.md" if review.topic == CODE else "DOCUMENT_REVIEW.md"
    values = evidence(review, commits) | {
        "topic": review.topic,
        "round": review.round,
        "date": time.strftime("%Y-%m-%d", time.gmtime()),
        "document": posixpath.basename(review.document),
        "document_link": Markdown(quote(posixpath.relpath(review.document, item.folder))),
        "documents": [name for name in gate.subject.documents if name != item.name_of(review.document)],
        "code": gate.subject.digest,
        "base": review.change.base,
        "tier": gate.tier,
        "why": gate.why_person() or gate.why_shut() if reader == PERSON else None,
        "for_person": reader == PERSON,
        "changed": _what_changed(review),
        "since": scope.since,
        "rounds": gate.rounds,
        "not_run": gate.absences,
        "accounts": accounts(item),
        "uncovered": uncovered(item) if review.topic == CODE else [],
        "flaky": _flaky(item),
        "edited_tests": [label for checked in item.state.checked.values() for label in checked.edited],
        "shortcuts": [line for checked in item.state.checked.values() for line in checked.shortcuts],
        "flags_with_lines": [flag for flag in gate.flags if flag.lines and flag_key(flag) in asked],
        "required": required,
        "files": files,
        "file_count": len(scope.paths),
        "earlier_phases": review.ways_back,
    }
    body = item.project.templates.document(template, **values).decode()
    sheet = f"{header(item.id, review.round, gate.subject.digest)}\n\n{body}"
    boxes = boxes_in(sheet, [*required, *files], gate.subject.digest[:16])
    _require_boxes(template, boxes, required)
    sensitive = tuple(flag for flag in gate.flags if flag not in item.state.raised)
    for_person, mutated = reader == PERSON, item.state.rules.mutate
    return Opened(review.phase, review.topic, review.round, gate.subject, sheet, boxes, for_person, sensitive, mutated)


def evidence(review: PhaseReview, commits: Mapping[str, str]) -> dict[str, object]:
    """What a reviewer is told of the work, in the file and on a pull request alike."""
    item = review.item
    return common(item) | {
        "tasks": task_rows(item, commits),
        "checks": final_results(item),
        "falsifiers": list(_falsifiers(item)),
        "answered": answered(review, commits),
        "remarks": remarks(item),
        "oversteps": list(oversteps(item)),
    }


def _what_changed(review: PhaseReview) -> list[str]:
    """The files that outdated the last sheet, or the last approval."""
    passed = [decided for decided in review.gate.rounds[-1:] if decided.verdict == "PASS"]
    last = review.opened or next(iter(passed), None)
    return review.changed_since(last.subject) if last else []


def _require_boxes(template: str, boxes: Sequence[Box], required: Sequence[Box]) -> None:
    present = {box.key for box in boxes}
    for key, label in [*((verdict, verdict) for verdict in VERDICTS), *((box.key, box.label) for box in required)]:
        if key not in present:
            hint = "Keep the verdicts, and a `- [ ] {{ box.label }}` line for each box in `required`."
            raise InputError("bad-template", f"{template}.j2 leaves out the box {label!r}", hint=hint)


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


def _falsifiers(item: Item) -> Iterator[tuple[str, CheckResult, CheckResult]]:
    """Each one's task, and its results without the change and with it."""
    for task, landed in item.state.landed.items():
        after = {result.command: result for result in landed.checks}
        yield from ((task, before, after[before.command]) for before in landed.falsified)


def _flaky(item: Item) -> list[str]:
    results = (result for landed in item.state.events(Landed) for result in landed.checks)
    return list(dict.fromkeys(case for result in results if result.cases for case in result.cases.flaky))


def oversteps(item: Item) -> Iterator[str]:
    for task, landed in item.state.landed.items():
        if dropped := sorted({path for attempt in landed.attempts for path in attempt.dropped}):
            yield f"Task {task}'s agent changed {listing(dropped)}, which was dropped."
        if refused := sorted({command for attempt in landed.attempts for command in attempt.refused}):
            yield f"Task {task}'s agent called {listing(refused)}, which was refused."
