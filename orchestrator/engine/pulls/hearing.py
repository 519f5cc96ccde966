"""The gate that is `by: pull-request`: turns the reviews there into a round."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from orchestrator.engine.context import Run
from orchestrator.engine.pulls.link import Link
from orchestrator.engine.pulls.posting import note, push
from orchestrator.engine.pulls.tally import CHANGES, tally
from orchestrator.engine.reviews.review import Review
from orchestrator.engine.reviews.rounds import close_for_pull
from orchestrator.forge.model import Pull, PullReview
from orchestrator.journal.evidence import Finding
from orchestrator.process.withheld import github_token
from orchestrator.repo.checkout.publish import BranchMoved
from orchestrator.review.findings import read_finding
from orchestrator.text import listing, printable


def hear(run: Run) -> bool:
    """False while the reviewers have yet to decide."""
    if run.item.unsaved:
        # Whatever GitHub answers, the checks are not run again for it.
        run.ledger.commit(f"enter {run.item.state.phase}")
    item = run.item
    if not (item.state.pull or github_token()):
        return False
    link = Link(item.project, run.options.remote, run.say)
    if not (pull := link.pull_of(item)):
        return False
    if pull.state != "open":
        note(run.ledger, pull)
        return pull.status == "merged" and _close_round(run, link, pull)
    push(run.ledger, link)
    if run.item.tip != item.tip:
        raise BranchMoved
    return _close_round(run, link, pull)


def _close_round(run: Run, link: Link, pull: Pull) -> bool:
    review = Review(run.item)
    found = tally(link, pull, run.item, review.gate, spent=run.item.state.pull_reviews)
    for text in found.ignored:
        link.warn(text)
    if found.objectors and not found.requests:
        link.warn(f"{listing(found.objectors)} asked for changes, and must approve or have that review dismissed")
    if not (heard := found.requests if found.objectors else found.approvals):
        return False
    verdicts = {each.id: each.login for each in heard}
    findings = tuple(_findings(link, pull, heard))
    close_for_pull(run, review, "FAIL" if found.objectors else "PASS", pull.number, verdicts, findings)
    return True


def _findings(link: Link, pull: Pull, reviews: Sequence[PullReview]) -> Iterator[Finding]:
    """An approval's line comments are kept as deferred."""
    comments = link.forge.line_comments(pull)
    for review in reviews:
        if review.state == CHANGES and (review.body or "").strip():
            yield read_finding(review.body or "")
        for comment in comments:
            if comment.pull_request_review_id == review.id:
                line = comment.line or comment.original_line or 0
                yield replace(read_finding(comment.body or ""), file=printable(comment.path), line=line)
