"""The end of a run: the pull request is told where the item stands."""

from orchestrator.engine.ledger import Ledger
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.pulls.link import Link
from orchestrator.engine.pulls.posting import note, post
from orchestrator.engine.pulls.tally import tally
from orchestrator.engine.reviews.review import Review
from orchestrator.errors import InputError, Paused, Waiting
from orchestrator.forge.model import Pull
from orchestrator.process.withheld import github_token


def follow(ledger: Ledger, remote: str | None, say: Listener) -> None:
    """The work is committed by now, so GitHub's refusal does not change how the run ends."""
    item = ledger.item
    if not github_token() or not (item.workflow.pull_gates or (remote and item.state.pull)):
        return
    try:
        link = Link(item.project, remote, say)
        if pull := link.pull_of(item):
            if pull.status == "closed":
                note(ledger, pull)
            post(ledger, link, pull)
            if item.state.completed and pull.state == "open":
                _require_approval_stands(ledger, link, pull)
    except (Paused, InputError) as trouble:
        say(Progress("warn", f"the pull request was not updated: {trouble.message}", output=trouble.hint))


def _require_approval_stands(ledger: Ledger, link: Link, pull: Pull) -> None:
    """Reviewers can change their minds between the archive and the merge."""
    item = ledger.item
    for phase in item.workflow.pull_gates[-1:]:
        gate = Review(item, phase).gate
        is_its_own = gate.rounds and gate.rounds[-1].pull == pull.number
        if is_its_own and (why := tally(link, pull, item, gate).why_unapproved):
            message = f"{item.id} is archived, but pull request {pull.number} is not approved now: {why}"
            raise Waiting("approval-withdrawn", message, hint=f"phasegate reopen {item.target}")
