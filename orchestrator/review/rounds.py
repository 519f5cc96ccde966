"""Opens and closes a round. A verdict can come from the file, from an agent or from a pull request, and each is made
into a `Decision`.
"""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.errors import Paused, Waiting
from orchestrator.items.item import scrubbed
from orchestrator.items.transaction import BranchMoved, Edits, Transaction
from orchestrator.journal.evidence import Finding, Verdict
from orchestrator.journal.records import PERSON, SELF, Decided
from orchestrator.progress import Progress
from orchestrator.render.markdown import escape
from orchestrator.repo.objects import blob_id
from orchestrator.review.findings import AgentReview, weighed
from orchestrator.review.review import PhaseReview, finding_key, flag_key, still_confirmed
from orchestrator.review.sheet import FINDINGS, Answers, as_item, fill
from orchestrator.review.signatures import sign, signer_of
from orchestrator.review.writing import blank_sheet
from orchestrator.text import count, listing


class Decision(NamedTuple):
    review: PhaseReview
    record: Decided
    log: str


def decide(tx: Transaction, decision: Decision) -> None:
    """The only way in which a verdict comes to count. It is committed with the step that it leads to."""
    review, decided, text = decision
    review_log, document_log = review.logs
    files = {review_log: tx.space.project.secrets.scrub(text).encode(), document_log: review.item.read(review.document)}
    if (review.opened or review.is_lost) and decided.closes_file:
        files[review.path] = None
    tx.hold(decided, edits=Edits(files, handed=review.handed))
    said = f"{decided.name}: {decided.verdict} from {decided.by}, with {count(len(decided.findings), 'finding')}"
    listed = "\n".join(map(str, decided.findings))
    tx.say(Progress("good" if decided.verdict == "PASS" else "warn", said, output=listed))


def ask_person(tx: Transaction) -> None:
    """Put the review file out, unless it is."""
    if not (review := PhaseReview(tx.item)).is_current:
        _open_round(tx, review)
    if not review.is_for_person:
        tx.save("" if tx.item.unsaved_files else "note that a review did not run")
        refusal = "a person's PASS does not count, and " if PhaseReview(tx.item).read().answers.verdict else ""
        raise Paused(
            "no-reviewer",
            f"{review.path} is ready, but {refusal}only a reviewing agent can pass it on this workflow",
            hint=f"phasegate run {tx.item.target} --reviewer-cmd COMMAND",
        )


def _open_round(tx: Transaction, review: PhaseReview) -> None:
    """A file that is out of date hands on its words, and the ticks that still hold."""
    opened, old = blank_sheet(review, tx.commits, review.reader), review.opened
    answers = scrubbed(review.answers_for(opened.boxes), tx.space.project.secrets)
    item, blank, text = review.item, opened.sheet.encode(), fill(opened, answers).encode()
    summary, edits = f"{'update' if old else 'open'} {opened.name}", Edits({review.path: text}, handed=review.handed)
    blob = blob_id(blank, like=item.tip) if text == blank else ""
    candidate = tx.prepare_chore(summary, item.after(replace(opened, blob=blob)), edits)
    if blob and candidate.item.read(review.path) != blank:
        # A hook has laid the file out in its own way, so the history will not have the blank sheet.
        candidate = tx.prepare_chore(summary, item.after(opened), edits)
    tx.publish(candidate)
    if review.is_lost:
        why = "this history lacks its blank sheet, as after a squash"
        tx.say(Progress("warn", f"{review.path} was written again, since {why}. Its old words are in {item.tip[:8]}"))
    if old and (changed := review.changed_since(old.subject)):
        tx.say(Progress("warn", f"{listing(changed)} changed, which clears the verdict and the ticks that it affects"))


def from_file(review: PhaseReview) -> Decision:
    answers, problems = review.read()
    if problems:
        # It was saved again since the step was chosen.
        raise BranchMoved
    assert review.text and answers.verdict
    boxes = review.sheet.boxes
    confirmed = still_confirmed(review, review.scope(PERSON))
    confirmed |= {box.key: box.stamp for box in boxes if box.required and box.key in answers.ticked}
    findings = answers.findings(boxes)
    # An open finding that a person accepts is deferred. One that they do not accept is theirs too.
    findings += [f for f in review.gate.open_findings if answers.verdict == "PASS" or finding_key(f) not in confirmed]
    decided = replace(
        _decided(review, answers.verdict, PERSON, review.editor, tuple(findings), answers.back_to),
        confirmed=confirmed,
        cleared=tuple(flag for flag in review.gate.flags if flag_key(flag) in confirmed),
        notes=answers.notes,
    )
    return Decision(review, decided, review.text)


def signed(tx: Transaction, decision: Decision) -> Decision:
    """A run never signs what it finds in the file, since an agent may have put that there."""
    project, item, decided = tx.space.project, tx.item, decision.record
    if not (signers := project.settings.require.signers) or decided.verdict != "PASS":
        return decision
    if not tx.space.options.signs:
        message = f"{decision.review.shown} has PASS ticked, and this project takes only signed approvals"
        raise Waiting("unsigned", message, hint=f"If that verdict is yours, sign it: phasegate approve {item.target}")
    if (allowed := item.read(signers)) is None:
        message = f"`require.signers` names {signers}, which is not committed on {item.branch}"
        raise Paused("cannot-sign", message, hint=f"Commit it on the base branch, then: phasegate sync {item.target}")
    decided = replace(decided, signature=sign(tx.space, item, decided))
    if not signer_of(tx.space, item, decided, allowed):
        message = f"your key is not in {signers}, so `verify` would refuse your approval"
        raise Paused("cannot-sign", message, hint="Have it added on the base branch, or ask someone who is listed.")
    return decision._replace(record=decided)


def from_pull(
    review: PhaseReview, verdict: Verdict, pull: int, logins: Mapping[int, str], findings: tuple[Finding, ...]
) -> Decision:
    """`logins` has the author of each review that gave the verdict."""
    gate, by = review.gate, ", ".join(dict.fromkeys(logins.values()))
    decided = replace(
        _decided(review, verdict, PERSON, by, findings + gate.open_findings, ""),
        cleared=gate.flags if verdict == "PASS" else (),
        pull=pull,
        pull_reviews=tuple(logins),
    )
    log = review.item.project.templates.document("PULL_REVIEW.md", title=review.item.plan.title, decided=decided)
    return Decision(review, decided, log.decode())


def from_agent(tx: Transaction, review: PhaseReview, reviewer: str, report: AgentReview) -> Decision:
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
    if report.verdict != "PASS" and (reason := review.gate.why_escalate(report.findings, tx.space.limits.rounds)):
        decided = replace(decided, escalated=reason, returns_to="")
    decided = replace(decided, notes=present.notes, closes_file=closes_file)
    return Decision(review, decided, fill(blank_sheet(review, tx.commits, reviewer), answers))


def _decided(
    review: PhaseReview, verdict: Verdict, reviewer: str, by: str, findings: tuple[Finding, ...], back_to: str
) -> Decided:
    usual = review.item.workflow.phases[review.phase].next.get(verdict.lower(), review.phase)
    returns_to = "" if verdict == "PASS" else back_to or usual
    subject = review.gate.subject
    return Decided(
        review.phase, review.topic, review.round, subject, verdict, reviewer, by, findings, returns_to=returns_to
    )
