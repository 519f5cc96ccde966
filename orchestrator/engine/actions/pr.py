"""`pr`: push an item's branch, and open or update its pull request."""

from typing import Literal

from msgspec import Struct

from orchestrator.engine.actions.guards import get_ready, holding
from orchestrator.engine.items.bases import fetch_destination, has_arrived
from orchestrator.engine.items.restacking import restack
from orchestrator.engine.items.target import resolve_started
from orchestrator.engine.ledger import Ledger
from orchestrator.engine.outlook.standing import standing_of
from orchestrator.engine.progress import Listener
from orchestrator.engine.project import Project
from orchestrator.engine.pulls.link import Link
from orchestrator.engine.pulls.posting import note, open_pull, post
from orchestrator.errors import InputError


class Posted(Struct):
    item: str
    number: int
    url: str
    action: Literal["opened", "updated"]
    next: str


def post_pull_request(project: Project, target: str | None, remote: str, say: Listener, *, draft: bool) -> Posted:
    get_ready(project, "pr")
    item = resolve_started(project, target)
    link = Link(project, remote, say)
    pull = link.pull_of(item)
    fetch_destination(item, link.remote)
    if item.state.completed and has_arrived(item):
        message = f"{item.id} is merged, so there is nothing to make a pull request of"
        raise InputError("already-merged", message, hint=f"phasegate log {item.target}")
    with holding(item):
        ledger = Ledger(item)
        if pull and pull.state != "open":
            note(ledger, pull)
        restack(ledger, say)
        current = pull if pull and pull.state == "open" else open_pull(ledger, link, draft=draft)
        post(ledger, link, current)
    *_, command = standing_of(ledger.item, None)
    return Posted(item.id, current.number, current.html_url, "updated" if current is pull else "opened", command)
