"""Brings the branch, the pull request, its status comment and the ticket's label level with the journal."""

import re
import shlex
from typing import NamedTuple

from orchestrator.errors import InputError, Paused, Waiting
from orchestrator.forge import Pull, Refused
from orchestrator.items.change import destination_of, has_arrived, own_change
from orchestrator.items.item import Item
from orchestrator.items.logs import common
from orchestrator.items.task_rows import task_rows
from orchestrator.items.transaction import Transaction
from orchestrator.journal.evidence import Flag
from orchestrator.journal.log_rows import rounds
from orchestrator.plan.ids import read_ref
from orchestrator.process.environment import github_token
from orchestrator.progress import Progress
from orchestrator.render.markdown import LONGEST_BODY, LONGEST_TITLE, cut, escape, inert
from orchestrator.review.pull_verdict import PullLink, note_pull, push, verdicts_on
from orchestrator.review.review import PhaseReview, file_boxes, flag_label, required_boxes
from orchestrator.review.writing import evidence
from orchestrator.status.status import standing_of
from orchestrator.text import one_line

_LABEL = "phasegate:"
_LONGEST_LABEL = 50


class Briefing(NamedTuple):
    body: str
    confirms: tuple[Flag, ...]
    """The flags that it asks an approver to sign off. One that a template or the cut left out is not among them."""


def open_pull(tx: Transaction, link: PullLink, *, draft: bool) -> Pull:
    base = _base(tx.item, link)
    push(tx, link)
    item, title = tx.item, one_line(inert(tx.item.plan.title or tx.item.id), LONGEST_TITLE)
    return link.forge.open(item.branch, base, title, _briefing(item, "").body, draft=draft)


def post(tx: Transaction, link: PullLink, pull: Pull) -> None:
    """The flags are on the page before the commit that says so can be approved."""
    if pull.state == "open" and pull.base.ref != tx.item.branch:
        push(tx, link)
        item, changes = tx.item, {}
        body, confirms = _briefing(item, pull.body or "")
        if body.split() != (pull.body or "").split():
            changes["body"] = body
        if item.state.started.stacked and pull.base.ref == item.state.started.base_branch:
            changes |= {"base": base} if (base := _base(item, link)) != pull.base.ref else {}
        pull = link.forge.update(pull, **changes) if changes else pull
        note_pull(tx, pull, confirms)
        push(tx, link)
    link.forge.keep_comment(pull, mark(tx.item, "status"), _status_comment(tx.item))
    _label(tx.item, link)


def _base(item: Item, link: PullLink) -> str:
    """On a stack, the branch of the item below, for as long as that is not merged."""
    started, into = item.state.started, destination_of(item)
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


def _label(item: Item, link: PullLink) -> None:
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


def follow(tx: Transaction, remote: str | None) -> None:
    """The work is committed by now, so GitHub's refusal does not change how the run ends."""
    item = tx.item
    if not github_token() or not (item.workflow.pull_gates or (remote and item.state.pull)):
        return
    try:
        link = PullLink(item.project, remote, tx.say)
        if pull := link.pull_of(item):
            if pull.status == "closed":
                note_pull(tx, pull)
            post(tx, link, pull)
            if item.state.completed and pull.state == "open":
                _require_approval_stands(tx, link, pull)
    except (Paused, InputError) as trouble:
        tx.say(Progress("warn", f"the pull request was not updated: {trouble.message}", output=trouble.hint))


def _require_approval_stands(tx: Transaction, link: PullLink, pull: Pull) -> None:
    """Reviewers can change their minds between the archive and the merge."""
    item = tx.item
    for phase in item.workflow.pull_gates[-1:]:
        gate = PhaseReview(item, phase).gate
        is_its_own = gate.rounds and gate.rounds[-1].pull == pull.number
        if is_its_own and (why := verdicts_on(link, pull, item, gate).why_unapproved):
            message = f"{item.id} is archived, but pull request {pull.number} is not approved now: {why}"
            raise Waiting("approval-withdrawn", message, hint=f"phasegate reopen {item.target}")


def mark(item: Item, part: str) -> str:
    return f"<!-- phasegate {part} {item.state.uid} -->"


def _briefing(item: Item, present: str) -> Briefing:
    """The `present` body, with our part of it brought up to date."""
    gates = item.workflow.pull_gates
    review = PhaseReview(item, item.state.phase if item.state.phase in gates else next(iter(gates), None))
    scope = review.scope(None)
    text = item.project.templates.document(
        "PULL_REQUEST.md",
        **evidence(review, item.commits()),
        is_gate=bool(gates),
        required=required_boxes(review, scope) if gates else [],
        cleared=item.state.cleared,
        files=file_boxes(review, scope),
        file_count=len(scope.paths),
        rounds=rounds(item.state),
    ).decode()
    begin, end = mark(item, "briefing"), mark(item, "end")
    before, after = _around(present, begin, end)
    room = LONGEST_BODY - len(f"{before}{begin}\n\n\n{end}{after}")
    text = cut(inert(text), room)
    if len(text) > room:
        return Briefing(present, ())
    shown = (flag for flag in review.gate.flags if inert(escape(flag_label(flag))) in text)
    return Briefing(f"{before}{begin}\n\n{text}\n{end}{after}", tuple(shown) if gates else ())


def _status_comment(item: Item) -> str:
    step = standing_of(item)
    values = {"standing": step.standing, "reason": step.reason, "next": step.command, "tasks": task_rows(item, {})}
    text = item.project.templates.document("PULL_STATUS.md", **common(item), **values).decode()
    return cut(inert(text), LONGEST_BODY - len(mark(item, "status")) - 1)


def _around(body: str, begin: str, end: str) -> tuple[str, str]:
    """What people wrote. If they removed one of our marks, all of it is theirs."""
    begin, end = re.escape(begin), re.escape(end)
    if ours := re.search(rf"{begin}(?:(?!{begin}).)*?{end}", body, re.DOTALL):
        return body[: ours.start()], body[ours.end() :]
    return f"{body}\n\n" if body else "", ""
