"""What is posted on a pull request: the reviewer's briefing, and the status comment."""

import re
from typing import NamedTuple

from orchestrator.engine.item import Item
from orchestrator.engine.logs import common, final_results
from orchestrator.engine.outlook.rows import task_rows
from orchestrator.engine.outlook.standing import standing_of
from orchestrator.engine.reviews import checklist, facts
from orchestrator.engine.reviews.review import Review
from orchestrator.journal import story
from orchestrator.journal.evidence import Flag
from orchestrator.render.inert import LONGEST_BODY, LONGEST_TITLE, cut, inert
from orchestrator.render.markdown import escape
from orchestrator.text import one_line


class Briefing(NamedTuple):
    body: str
    confirms: tuple[Flag, ...]
    """The flags that it asks an approver to sign off. One that a template or the cut left out is not among them."""


def title_of(item: Item) -> str:
    return one_line(inert(item.plan.title or item.id), LONGEST_TITLE)


def mark(item: Item, part: str) -> str:
    return f"<!-- phasegate {part} {item.state.uid} -->"


def briefing(item: Item, present: str) -> Briefing:
    """The `present` body, with our part of it brought up to date."""
    gates = item.workflow.pull_gates
    review = Review(item, item.state.phase if item.state.phase in gates else next(iter(gates), None))
    scope, commits = review.scope(None), item.commits()
    text = item.project.templates.document(
        "PULL_REQUEST.md",
        **common(item),
        is_gate=bool(gates),
        required=checklist.required_boxes(review, scope) if gates else [],
        cleared=item.state.cleared,
        tasks=task_rows(item, commits),
        files=checklist.file_boxes(review, scope),
        file_count=len(scope.paths),
        checks=final_results(item),
        falsifiers=list(facts.falsifiers(item)),
        rounds=story.rounds(item.state),
        answered=facts.answered(review, commits),
        remarks=facts.remarks(item),
        oversteps=list(facts.oversteps(item)),
    ).decode()
    begin, end = mark(item, "briefing"), mark(item, "end")
    before, after = _around(present, begin, end)
    room = LONGEST_BODY - len(f"{before}{begin}\n\n\n{end}{after}")
    text = cut(inert(text), room)
    if len(text) > room:
        return Briefing(present, ())
    shown = (flag for flag in review.gate.flags if inert(escape(checklist.flag_label(flag))) in text)
    return Briefing(f"{before}{begin}\n\n{text}\n{end}{after}", tuple(shown) if gates else ())


def status_comment(item: Item) -> str:
    standing, reason, command = standing_of(item, None)
    values = {"standing": standing, "reason": reason, "next": command, "tasks": task_rows(item, {})}
    text = item.project.templates.document("PULL_STATUS.md", **common(item), **values).decode()
    return cut(inert(text), LONGEST_BODY - len(mark(item, "status")) - 1)


def _around(body: str, begin: str, end: str) -> tuple[str, str]:
    """What people wrote. If they removed one of our marks, all of it is theirs."""
    begin, end = re.escape(begin), re.escape(end)
    if ours := re.search(rf"{begin}(?:(?!{begin}).)*?{end}", body, re.DOTALL):
        return body[: ours.start()], body[ours.end() :]
    return f"{body}\n\n" if body else "", ""
