"""Anyone who can push can write a record of an approval. One that was given on a pull request can be looked up."""

from collections.abc import Iterator

from orchestrator.engine.audit.gates import ClosedReview
from orchestrator.engine.audit.holdings import path_of
from orchestrator.engine.audit.report import Violation
from orchestrator.engine.item import Item
from orchestrator.engine.progress import Listener
from orchestrator.engine.pulls.link import Link
from orchestrator.engine.pulls.tally import tally
from orchestrator.errors import InputError, Paused


class Approvals:
    def __init__(self, say: Listener) -> None:
        self._say = say
        self.notes: list[str] = []

    def unconfirmed(self, item: Item) -> Iterator[Violation]:
        """For a complete item. With no token or no client it is left as a note, so that an audit needs neither."""
        for gate in (ClosedReview(item, phase).gate for phase in item.workflow.pull_gates):
            if not gate.rounds or not (decided := gate.rounds[-1]).pull_reviews:
                continue
            try:
                link = Link(item.project, None, self._say)
            except (InputError, Paused) as error:
                self.notes.append(f"the approval of {item.id} was not looked up: {error.message}")
                return
            pull = link.forge.pull(decided.pull)
            if why := tally(link, pull, item, gate).why_unapproved if pull else "there is no such pull request":
                path = path_of(item, item.state.record_of(decided))
                message = f"GitHub does not bear out the approval on pull request {decided.pull}: {why}"
                yield Violation("approval", path, 1, message, f"phasegate reopen {item.target}", item.id)
