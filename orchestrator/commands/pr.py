"""`pr`: push an item's branch, and open or update its pull request."""

from typing import Literal

from msgspec import Struct

from orchestrator.commands.opening import get_ready, holding, require_not_abandoned
from orchestrator.errors import InputError
from orchestrator.items.change import destination_of, has_arrived
from orchestrator.items.project import Project
from orchestrator.items.restacking import restack
from orchestrator.items.target import resolve_started
from orchestrator.items.transaction import Transaction
from orchestrator.items.workspace import Workspace
from orchestrator.progress import Listener
from orchestrator.review.pull_verdict import PullLink, note_pull
from orchestrator.status.pull_request import open_pull, post
from orchestrator.status.status import standing_of


class Posted(Struct):
    item: str
    number: int
    url: str
    action: Literal["opened", "updated"]
    next: str


def post_pull_request(project: Project, target: str | None, remote: str, say: Listener, *, draft: bool) -> Posted:
    get_ready(project, "pr")
    item = require_not_abandoned(resolve_started(project, target))
    link = PullLink(project, remote, say)
    pull = link.pull_of(item)
    link.remote.fetch([destination_of(item)])
    if item.state.completed and has_arrived(item):
        message = f"{item.id} is merged, so there is nothing to make a pull request of"
        raise InputError("already-merged", message, hint=f"phasegate log {item.target}")
    with holding(item):
        tx = Transaction.begin(item, Workspace(project, say))
        if pull and pull.state != "open":
            note_pull(tx, pull)
        restack(tx)
        current = pull if pull and pull.state == "open" else open_pull(tx, link, draft=draft)
        post(tx, link, current)
    command = standing_of(tx.item).command
    return Posted(item.id, current.number, current.html_url, "updated" if current is pull else "opened", command)
