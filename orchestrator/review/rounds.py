"""The commits that open and close a round."""

from collections.abc import Mapping

from msgspec.structs import replace

from orchestrator.engine.context import Run
from orchestrator.items.item import scrubbed
from orchestrator.items.transaction import Edits
from orchestrator.journal.evidence import Finding, Verdict
from orchestrator.journal.records import PERSON, SELF, Decided
from orchestrator.journal.state import CODE
from orchestrator.progress import Progress
from orchestrator.render.markdown import escape
from orchestrator.review.findings import AgentReview, weighed
from orchestrator.review.review import PhaseReview, finding_key, flag_key, still_confirmed
from orchestrator.review.sheet import FINDINGS, Answers, as_item, fill
from orchestrator.review.writing import blank_sheet
from orchestrator.text import count, listing


def open_round(run: Run, review: PhaseReview) -> None:
    """Write the review file. One that is out of date hands on its words, and the ticks that still hold."""
    opened, old = blank_sheet(review, run.ledger.commits, review.reader), review.opened
    answers = scrubbed(review.answers_for(opened.boxes), run.item.project.secrets)
    edits = Edits({review.path: fill(opened.sheet, opened.boxes, answers).encode()}, handed=review.handed)
    run.ledger.commit(f"{'update' if old else 'open'} {_name(review)}", review.item.after(opened), edits)
    if old and (changed := review.changed_since(old.subject)):
        run.say(Progress("warn", f"{listing(changed)} changed, which clears the verdict and the ticks that it affects"))


def close_for_person(run: Run, review: PhaseReview, answers: Answers) -> None:
    assert review.opened and review.text and answers.verdict
    boxes = review.opened.boxes
    confirmed = still_confirmed(review, review.scope(PERSON))
    confirmed |= {box.key: box.stamp for box in boxes if box.required and box.key in answers.ticked}
    findings = answers.findings(boxes)
    if escalation := review.gate.escalation:
        # An open finding that a person accepts is deferred. One that they do not accept is theirs too.
        is_pass = answers.verdict == "PASS"
        findings += [f for f in escalation.findings if is_pass or finding_key(f) not in confirmed]
    decided = replace(
        _decided(review, answers.verdict, PERSON, review.editor, tuple(findings), answers.back_to),
        confirmed=confirmed,
        cleared=tuple(flag for flag in review.gate.flags if flag_key(flag) in confirmed),
        notes=answers.notes,
    )
    _close(run, review, decided, review.text)


def close_for_pull(
    run: Run, review: PhaseReview, verdict: Verdict, pull: int, logins: Mapping[int, str], findings: tuple[Finding, ...]
) -> None:
    """`logins` has the author of each review that gave the verdict."""
    gate, by = review.gate, ", ".join(dict.fromkeys(logins.values()))
    findings += gate.escalation.findings if gate.escalation else ()
    decided = replace(
        _decided(review, verdict, PERSON, by, findings, ""),
        cleared=gate.flags if verdict == "PASS" else (),
        pull=pull,
        pull_reviews=tuple(logins),
    )
    log = review.item.project.templates.document("PULL_REVIEW.md", title=review.item.plan.title, decided=decided)
    _close(run, review, decided, log.decode())


def close_for_agent(run: Run, review: PhaseReview, reviewer: str, report: AgentReview) -> None:
    by = "the implementer" if reviewer == SELF else f"agent {reviewer}"
    present = review.read().answers if review.opened else Answers()
    closes_file = not (present.is_begun and review.is_for_person)
    # What a person wrote in a file that closes here stays in its log, and counts.
    answers = review.answers_for(()) if review.opened and closes_file else Answers()
    for finding in report.findings:
        answers.add(FINDINGS, as_item(escape(str(finding))))
    typed = present.findings(review.opened.boxes) if review.opened and closes_file else []
    report = weighed(replace(report, findings=(*report.findings, *typed)))
    answers.ticked = {report.verdict}
    answers.back_to = report.back_to if report.back_to in review.earlier_phases else ""
    decided = _decided(review, report.verdict, reviewer, by, report.findings, answers.back_to)
    if report.verdict != "PASS" and (reason := review.gate.why_escalate(report.findings, run.limits.rounds)):
        decided = replace(decided, escalated=reason, returns_to="")
    decided = replace(decided, notes=present.notes, closes_file=closes_file)
    sheet = blank_sheet(review, run.ledger.commits, reviewer)
    _close(run, review, decided, fill(sheet.sheet, sheet.boxes, answers))


def _decided(
    review: PhaseReview, verdict: Verdict, reviewer: str, by: str, findings: tuple[Finding, ...], back_to: str
) -> Decided:
    usual = review.item.workflow.phases[review.phase].next.get(verdict.lower(), review.phase)
    returns_to = "" if verdict == "PASS" else back_to or usual
    subject = review.gate.subject
    return Decided(
        review.phase, review.topic, review.round, subject, verdict, reviewer, by, findings, returns_to=returns_to
    )


def _close(run: Run, review: PhaseReview, decided: Decided, text: str) -> None:
    review_log, document_log = review.logs
    files = {review_log: run.item.project.secrets.scrub(text).encode(), document_log: review.item.read(review.document)}
    if review.opened and decided.closes_file:
        files[review.path] = None
    summary = f"close {_name(review)} with {decided.verdict}"
    run.ledger.commit(summary, review.item.after(decided), Edits(files, handed=review.handed))
    text = f"{_name(review)}: {decided.verdict} from {decided.by}, with {count(len(decided.findings), 'finding')}"
    listed = "\n".join(map(str, decided.findings))
    run.say(Progress("good" if decided.verdict == "PASS" else "warn", text, output=listed))


def _name(review: PhaseReview) -> str:
    return f"review round {review.round}" if review.topic == CODE else f"{review.topic} review round {review.round}"
