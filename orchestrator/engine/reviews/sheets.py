"""Renders a review's blank sheet."""

import posixpath
import time
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from orchestrator.engine.logs import common, final_results
from orchestrator.engine.outlook.rows import task_rows
from orchestrator.engine.reviews import checklist, facts
from orchestrator.engine.reviews.review import Review
from orchestrator.errors import InputError
from orchestrator.journal.evidence import Box
from orchestrator.journal.records import PERSON, Opened
from orchestrator.journal.state import CODE
from orchestrator.render.markdown import Markdown
from orchestrator.review.findings import VERDICTS
from orchestrator.review.sheet import boxes_in, header


def blank_sheet(review: Review, commits: Mapping[str, str], reader: str | None) -> Opened:
    """`reader` is the reviewer that it is for, if that is known."""
    item, gate, scope = review.item, review.gate, review.scope(reader)
    required, files = checklist.required_boxes(review, scope), checklist.file_boxes(review, scope)
    asked = {box.key for box in required}
    template = "CODE_REVIEW.md" if review.topic == CODE else "DOCUMENT_REVIEW.md"
    values = common(item) | {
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
        "answered": facts.answered(review, commits),
        "tasks": task_rows(item, commits),
        "oversteps": list(facts.oversteps(item)),
        "checks": final_results(item),
        "falsifiers": list(facts.falsifiers(item)),
        "flaky": facts.flaky(item),
        "flags_with_lines": [flag for flag in gate.flags if flag.lines and checklist.flag_key(flag) in asked],
        "remarks": facts.remarks(item),
        "required": required,
        "files": files,
        "file_count": len(scope.paths),
        "earlier_phases": review.earlier_phases if item.workflow.before(review.phase, "document") else [],
    }
    body = item.project.templates.document(template, **values).decode()
    sheet = f"{header(item.id, review.round, gate.subject.digest)}\n\n{body}"
    boxes = boxes_in(sheet, [*required, *files], gate.subject.digest[:16])
    _require_boxes(template, boxes, required)
    sensitive = tuple(flag for flag in gate.flags if flag not in item.state.raised)
    return Opened(
        review.phase,
        review.topic,
        review.round,
        gate.subject,
        sheet,
        boxes,
        reader == PERSON,
        sensitive,
        item.state.rules.mutate,
    )


def _what_changed(review: Review) -> list[str]:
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
