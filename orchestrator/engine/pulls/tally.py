"""What a pull request's reviews come to."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from orchestrator.engine.item import Item, load_item
from orchestrator.engine.pulls.link import Link
from orchestrator.engine.reviews.review import Review
from orchestrator.errors import InputError
from orchestrator.forge.model import Pull, PullReview
from orchestrator.journal import codec
from orchestrator.review.gate import Gate
from orchestrator.text import listing

APPROVED, CHANGES, DISMISSED = "APPROVED", "CHANGES_REQUESTED", "DISMISSED"


class Tally(NamedTuple):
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


def tally(link: Link, pull: Pull, item: Item, gate: Gate, *, spent: Collection[int] = ()) -> Tally:
    """`spent` are the approvals that may not count again."""
    found = Tally([], [], [], [])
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
        elif not (why := _why_stale(link, item, gate, latest.commit_id or "")):
            if latest.id in spent:
                why = "it closed an earlier round"
            else:
                found.approvals.append(latest)
        if why:
            found.ignored.append(f"the review by {login} does not count: {why}")
    return found


def _verdicts(link: Link, pull: Pull) -> dict[str, list[PullReview]]:
    by_login = defaultdict(list)
    for review in link.forge.reviews(pull):
        if review.login and review.state in (APPROVED, CHANGES, DISMISSED):
            by_login[review.login].append(review)
    return by_login


def _why_stale(link: Link, item: Item, gate: Gate, commit: str) -> str | None:
    if not (then := _as_reviewed(link, item, commit)):
        return "the commit that it approved is gone, or does not hold this item"
    if Review(then, gate.phase).gate.subject.digest != gate.subject.digest:
        return "the change is no longer the one that it approved"
    briefed = then.state.pull.confirms if then.state.pull else ()
    return None if set(gate.flags) <= set(briefed) else "there is a flag that its briefing did not have"


def _as_reviewed(link: Link, item: Item, commit: str) -> Item | None:
    repo = item.project.repo
    if not re.fullmatch(r"[0-9a-f]{40,64}", commit) or not link.remote.has_commit(commit):
        return None
    first = codec.file_path("", item.state.records[0])
    for path in repo.paths(f"{commit}:{item.project.work}"):
        if path.endswith(first):
            with suppress(InputError):
                return load_item(item.project, item.branch, commit, f"{item.project.work}/{path.removesuffix(first)}")
    return None
