"""What a person can do from the page. Each is the command of the same name, and none calls an agent."""

from typing import Literal

from msgspec import Struct

from orchestrator.commands.review import OpenReview, require_edition
from orchestrator.commands.steering import note, retry_task, skip
from orchestrator.errors import InputError, Waiting
from orchestrator.items.item import with_saved_plan
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_started
from orchestrator.journal.evidence import Verdict
from orchestrator.review.review import PhaseReview
from orchestrator.review.sheet import as_typed
from orchestrator.status.report import answer_to


class PageAction(Struct, frozen=True, forbid_unknown_fields=True):
    do: Literal["verdict", "refresh", "answer", "reply", "retry", "skip"]
    """`answer` is to a question in a note, and `reply` to one that blocks a task."""
    item: str
    task: str = ""
    text: str = ""
    question: str = ""
    verdict: Verdict | None = None
    seen: str = ""
    ticked: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    back_to: str = ""


def act(project: Project, action: PageAction) -> None:
    if action.do in ("answer", "reply") and not action.text.strip():
        raise InputError("usage", "the answer is empty", hint="Write a few words.")
    match action.do:
        case "verdict":
            _give(project, action)
        case "refresh":
            OpenReview(project, action.item, "review", lambda update: None).restore()
        case "answer":
            note(project, action.item, "decision", answer_to(action.question) + action.text)
        case "reply" | "retry":
            retry_task(project, action.item, action.task, action.text)
        case "skip":
            skip(project, action.item, action.task, action.text)


def open_review(project: Project, target: str) -> PhaseReview:
    """Only to be read: unlike `OpenReview`, it leaves the checkout and the file as they are."""
    item = with_saved_plan(resolve_started(project, target))
    if not item.phase.by or not (review := PhaseReview(item)).opened:
        raise InputError("no-review", f"{item.id} has no open review", hint="It may have had its verdict.")
    return review


def _give(project: Project, action: PageAction) -> None:
    review, findings = open_review(project, action.item), [each for each in action.findings if as_typed(each)]
    require_edition(review, action.seen)
    if not review.is_current:
        # Its boxes were ticked for other code.
        hint = "Bring it up to date, at the top of the page. Your comments are kept."
        raise Waiting("review-outdated", "the work has changed since this review was written", hint=hint)
    if not action.verdict:
        raise InputError("bad-verdict", "there is no verdict", hint="Choose PASS, WARN or FAIL.")
    if action.verdict != "PASS" and not (findings or review.read().answers.findings(review.sheet.boxes)):
        raise InputError("bad-verdict", f"{action.verdict} needs a finding", hint="Say in a comment what is wrong.")
    opened = OpenReview(project, action.item, "review", lambda update: None)
    opened.give(action.verdict, findings, action.back_to, seen=action.seen, ticked=action.ticked)
