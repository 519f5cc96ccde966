"""Brings the branch, the pull request, its status comment and the ticket's label level with the journal."""

import shlex

from orchestrator.engine.item import Item
from orchestrator.engine.items.bases import destination, has_arrived
from orchestrator.engine.items.catalog import Catalog
from orchestrator.engine.ledger import Ledger
from orchestrator.engine.pulls.briefing import briefing, mark, status_comment, title_of
from orchestrator.engine.pulls.link import Link
from orchestrator.engine.reviews.subject import own_change
from orchestrator.engine.sharing import level
from orchestrator.errors import InputError
from orchestrator.forge.model import Pull
from orchestrator.forge.rest import Refused
from orchestrator.journal.evidence import Flag
from orchestrator.journal.records import Pulled
from orchestrator.plan.ref import read_ref

_LABEL = "phasegate:"
_LONGEST_LABEL = 50


def push(ledger: Ledger, link: Link) -> None:
    level(ledger.item.project, link.remote, ledger.item.branch)
    ledger.refresh()


def open_pull(ledger: Ledger, link: Link, *, draft: bool) -> Pull:
    base = _base(ledger.item, link)
    push(ledger, link)
    item = ledger.item
    return link.forge.open(item.branch, base, title_of(item), briefing(item, "").body, draft=draft)


def post(ledger: Ledger, link: Link, pull: Pull) -> None:
    """The flags are on the page before the commit that says so can be approved."""
    if pull.state == "open" and pull.base.ref != ledger.item.branch:
        push(ledger, link)
        item, changes = ledger.item, {}
        body, confirms = briefing(item, pull.body or "")
        if body.split() != (pull.body or "").split():
            changes["body"] = body
        if item.state.started.stacked and pull.base.ref == item.state.started.base_branch:
            changes |= {"base": base} if (base := _base(item, link)) != pull.base.ref else {}
        pull = link.forge.update(pull, **changes) if changes else pull
        note(ledger, pull, confirms)
        push(ledger, link)
    link.forge.keep_comment(pull, mark(ledger.item, "status"), status_comment(ledger.item))
    _label(ledger.item, link)


def note(ledger: Ledger, pull: Pull, confirms: tuple[Flag, ...] = ()) -> None:
    event = Pulled(pull.number, pull.html_url, pull.base.ref, pull.status, confirms)
    if event != ledger.item.state.pull:
        ledger.record(f"note pull request {pull.number}", lambda item: event)


def _base(item: Item, link: Link) -> str:
    """On a stack, the branch of the item below, for as long as that is not merged."""
    started, into = item.state.started, destination(Catalog(item.project), item.state.started)
    if into == item.branch:
        message = f"{item.id} is on {into} itself, so there is no branch to make a pull request of"
        raise InputError("no-branch", message, hint="Push it with git. Next time, start the item without --here.")
    link.remote.fetch({into, started.base_branch})
    if not (tip := link.remote.tip(into)):
        hint = f"git push {shlex.join([link.remote.name, into])}"
        raise InputError("no-base-branch", f"{link.remote.name} has no branch {into} to merge into", hint=hint)
    if not started.stacked or item.state.restacked or started.base_branch == item.branch:
        return into
    if item.project.repo.is_ancestor(own_change(item).base, tip):
        return into
    if not link.remote.tip(started.base_branch):
        message = f"{item.id} builds on {started.base_branch}, which {link.remote.name} does not have"
        hint = f"Open that item's pull request first or, if it is merged: phasegate run {item.target}"
        raise InputError("lower-unpushed", message, hint=hint)
    return started.base_branch


def _label(item: Item, link: Link) -> None:
    if not (ref := read_ref(item.plan.front.ref)) or not ref.name.startswith("github:"):
        return
    place, _, number = ref.name.removeprefix("github:").partition("#")
    host, _, repository = place.partition("/")
    if host != link.forge.site.host:
        link.warn(f"the ticket is on {host}, and the token is for {link.forge.site.host}, so it gets no label")
        return
    phase = "awaiting-merge" if item.phase.until and not has_arrived(item) else item.state.phase
    try:
        link.forge.keep_label(repository, int(number), _LABEL, f"{_LABEL}{phase}"[:_LONGEST_LABEL])
    except Refused as refusal:
        link.warn(f"the ticket was not labelled: {refusal.message}")
