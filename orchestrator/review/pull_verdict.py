"""The gate that is `by: pull-request`: turns the reviews there into a round."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.errors import InputError
from orchestrator.forge import Forge, Pull, PullReview, find_site
from orchestrator.items.item import Item, load_item
from orchestrator.items.project import Project
from orchestrator.items.transaction import Transaction, level
from orchestrator.journal import codec
from orchestrator.journal.evidence import Finding, Flag
from orchestrator.journal.records import Pulled
from orchestrator.process.environment import github_token
from orchestrator.progress import Listener, Progress
from orchestrator.review.findings import read_finding
from orchestrator.review.gate import Gate
from orchestrator.review.review import PhaseReview
from orchestrator.review.rounds import decide, from_pull
from orchestrator.review.sameness import as_judged
from orchestrator.text import listing, printable

APPROVED, CHANGES, DISMISSED = "APPROVED", "CHANGES_REQUESTED", "DISMISSED"


class PullVerdicts(NamedTuple):
    approvals: list[PullReview]
    requests: list[PullReview]
    """Requests for changes that no round has taken up."""
    objectors: list[str]
    """Those whose latest verdict is a request for changes. As on GitHub, another's approval does not lift it."""
    ignored: list[str]
    """Why each of the other verdicts does not count."""

    @property
    def why_unapproved(self) -> str | None:
        if self.objectors:
            return f"{listing(self.objectors)} asked for changes"
        return None if self.approvals else "; ".join(self.ignored) or "nobody has approved it"


class PullLink:
    def __init__(self, project: Project, remote: str | None, say: Listener) -> None:
        self.remote = project.remote(remote or "origin")
        self.say = say
        self.forge = Forge(find_site(os.environ, self.remote.urls()), github_token(), self.warn)

    def warn(self, text: str) -> None:
        self.say(Progress("warn", text))

    def pull_of(self, item: Item) -> Pull | None:
        """The branch's open one, or else the item's last. An earlier item may have had a branch of this name."""
        started, known = item.state.started, item.state.pull
        is_read_from_base = item.branch in (started.base_branch, item.project.default_branch())
        pulls = self.forge.pulls(branch := started.branch if is_read_from_base else item.branch)
        if known and not pulls:
            # The list is asked for by the repository's owner, which a transfer changes.
            pulls = [pull for pull in [self.forge.pull(known.number)] if pull and pull.head.ref == branch]
        last = (pull for pull in pulls if known and pull.number == known.number)
        return next((p for p in pulls if p.state == "open" and not is_read_from_base), None) or next(last, None)


def ask_pull(tx: Transaction) -> bool:
    """False while the reviewers have yet to decide."""
    # Whatever GitHub answers, the checks are not run again for it.
    tx.save()
    item = tx.item
    if not (item.state.pull or github_token()):
        return False
    link = PullLink(item.project, tx.space.options.remote, tx.say)
    if not (pull := link.pull_of(item)):
        return False
    if pull.state != "open":
        note_pull(tx, pull)
        return pull.status == "merged" and _close_round(tx, link, pull)
    push(tx, link)
    return tx.item.tip != item.tip or _close_round(tx, link, pull)


def _close_round(tx: Transaction, link: PullLink, pull: Pull) -> bool:
    review = PhaseReview(tx.item)
    found = verdicts_on(link, pull, tx.item, review.gate, spent=tx.item.state.pull_reviews)
    for text in found.ignored:
        link.warn(text)
    if found.objectors and not found.requests:
        link.warn(f"{listing(found.objectors)} asked for changes, and must approve or have that review dismissed")
    if not (heard := found.requests if found.objectors else found.approvals):
        return False
    verdicts = {each.id: each.login for each in heard}
    findings = tuple(_findings(link, pull, heard))
    decide(tx, from_pull(review, "FAIL" if found.objectors else "PASS", pull.number, verdicts, findings))
    return True


def _findings(link: PullLink, pull: Pull, reviews: Sequence[PullReview]) -> Iterator[Finding]:
    """An approval's line comments are kept as deferred."""
    comments = link.forge.line_comments(pull)
    for review in reviews:
        if review.state == CHANGES and (review.body or "").strip():
            yield read_finding(review.body or "")
        for comment in comments:
            if comment.pull_request_review_id == review.id:
                line = comment.line or comment.original_line or 0
                yield replace(read_finding(comment.body or ""), file=printable(comment.path), line=line)


def verdicts_on(link: PullLink, pull: Pull, item: Item, gate: Gate, *, spent: Collection[int] = ()) -> PullVerdicts:
    """`spent` are the approvals that may not count again."""
    found = PullVerdicts([], [], [], [])
    for login, reviews in _verdicts(link, pull).items():
        latest, why = reviews[-1], None
        if latest.state == DISMISSED:
            why = "it was dismissed"
        elif login.lower() == pull.login.lower():
            why = "they opened the pull request"
        elif not link.forge.can_write(login):
            why = "they have no write permission"
        elif latest.state == CHANGES:
            lifted = max((index for index, each in enumerate(reviews) if each.state != CHANGES), default=-1)
            found.objectors.append(login)
            found.requests.extend(each for each in reviews[lifted + 1 :] if each.id not in item.state.pull_reviews)
        elif not (why := _why_outdated(link, item, gate, latest.commit_id or "")):
            if latest.id in spent:
                why = "it closed an earlier round"
            else:
                found.approvals.append(latest)
        if why:
            found.ignored.append(f"the review by {login} does not count: {why}")
    return found


def _verdicts(link: PullLink, pull: Pull) -> dict[str, list[PullReview]]:
    by_login = defaultdict(list)
    for review in link.forge.reviews(pull):
        if review.login and review.state in (APPROVED, CHANGES, DISMISSED):
            by_login[review.login].append(review)
    return by_login


def _why_outdated(link: PullLink, item: Item, gate: Gate, commit: str) -> str | None:
    if not (then := _as_reviewed(link, item, commit)):
        return "the commit that it approved is gone, or does not hold this item"
    approved, now = PhaseReview(then, gate.phase).gate.subject, gate.subject
    is_same = as_judged(item.project.repo, now.files, approved.files) == approved.files
    if now.digest != approved.digest and not (is_same and now.documents == approved.documents):
        return "the change is no longer the one that it approved"
    briefed = then.state.pull.confirms if then.state.pull else ()
    return None if set(gate.flags) <= set(briefed) else "there is a flag that its briefing did not have"


def _as_reviewed(link: PullLink, item: Item, commit: str) -> Item | None:
    repo = item.project.repo
    if not re.fullmatch(r"[0-9a-f]{40,64}", commit) or not link.remote.has_commit(commit):
        return None
    first = f"/{codec.FOLDER}/{item.state.trace_of(item.state.records[0]).file}"
    for path in repo.paths(f"{commit}:{item.project.work}"):
        if path.endswith(first):
            with suppress(InputError):
                return load_item(item.project, item.branch, commit, f"{item.project.work}/{path.removesuffix(first)}")
    return None


def push(tx: Transaction, link: PullLink) -> None:
    level(tx.space, link.remote, tx.item.branch)
    tx.refresh()


def note_pull(tx: Transaction, pull: Pull, confirms: tuple[Flag, ...] = ()) -> None:
    event = Pulled(pull.number, pull.html_url, pull.base.ref, pull.status, confirms)
    if event != tx.item.state.pull:
        tx.record(f"note pull request {pull.number}", lambda item: event)
