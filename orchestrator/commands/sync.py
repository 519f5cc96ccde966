"""`sync`: bring the base into an item, in one commit that has the result, its proof, and any gate that it shuts."""

import shlex
from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from orchestrator.agents.calling import Caller
from orchestrator.agents.choosing import agents_for, with_installed_agent
from orchestrator.checks.final import check_finished_work
from orchestrator.checks.runner import ResultCache
from orchestrator.commands.opening import get_ready, holding, require_not_abandoned
from orchestrator.errors import Failed, InputError
from orchestrator.items.base import BaseTip, base_named, base_of, is_rewritten, unchecked_base
from orchestrator.items.change import has_arrived, own_change
from orchestrator.items.item import Item
from orchestrator.items.locks import has_tool
from orchestrator.items.logs import COMPLETE_LOG, complete_log
from orchestrator.items.messages import REBASED_TRAILER, chore_message
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.items.remembered import remember
from orchestrator.items.restacking import restack
from orchestrator.items.store import Store
from orchestrator.items.target import place_of_item, resolve_started
from orchestrator.items.transaction import NO_EDITS, Candidate, Edits, Transaction
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import Flag
from orchestrator.journal.records import Completed, Synced
from orchestrator.phases.facts import facts_of
from orchestrator.phases.gates import first_shut
from orchestrator.phases.next_step import PhaseOutcome, next_step
from orchestrator.phases.reopening import brought_back
from orchestrator.progress import Listener, Progress
from orchestrator.repo.checkout import Checkout
from orchestrator.repo.repository import REMOTES
from orchestrator.review.findings import in_short
from orchestrator.review.review import PhaseReview
from orchestrator.review.rounds import ask_person
from orchestrator.status.status import Status, status_of
from orchestrator.sync.combining import Sides
from orchestrator.sync.settling import settle
from orchestrator.text import count, printable
from orchestrator.workflow.model import STALE


class SyncResult(Struct):
    base: str
    commit: str
    how: str
    conflicts: tuple[str, ...]


def sync(
    project: Project, target: str | None, options: Options, say: Listener, *, rebase: bool = False
) -> tuple[Status, SyncResult | None]:
    """There is no result if the item had all of its base."""
    get_ready(project, "sync")
    item = require_not_abandoned(resolve_started(project, target))
    if item.state.completed and has_arrived(item):
        say(Progress("info", f"{item.id} is merged, so there is nothing to bring in"))
        return status_of(item), None
    store = Store(project)
    item = store.load(store.at_home(place_of_item(store, item)))
    space = Workspace(project, say, with_installed_agent(item, options))
    with holding(item):
        tx, caller = Transaction.begin(item, space), Caller(space, agents_for(item, space.options))
        Checkout(project.repo).is_checked_out(item.branch)
        remember(item, options)
        if not (rebase or options.base):
            restack(tx)
        synced = tx.retry(lambda: _sync(tx, caller, rebase=rebase))
        if synced:
            tx.retry(lambda: _renew_review(tx, caller))
    if tx.item.state.completed:
        space.pool.clear()
        ResultCache(tx.item).clear()
    status = status_of(tx.item)
    if synced and (command := _to_push(tx.item, synced)):
        status = structs.replace(status, next=command)
    return status, SyncResult(synced.base, synced.commit, synced.how, synced.conflicts) if synced else None


def _sync(tx: Transaction, caller: Caller, *, rebase: bool) -> Synced | None:
    tx.catch_up()
    item, sides = tx.item, _sides(tx, rebase=rebase)
    is_straight = not (sides.rebase and sides.own_commits("--merges"))
    if sides.has_base and is_straight and not sides.moved and not unchecked_base(item):
        tx.say(Progress("info", f"{item.id} has all of {sides.base.name}"))
        return None
    # Where a person has done git's part, only the proof is left.
    sides.rebase = sides.rebase and not (sides.has_base and is_straight)

    trial, parents, checks, conflicts, saved = settle(sides, caller)
    attempts = tuple(structs.replace(each.attempt, report=in_short(each.attempt.report)) for each in saved)
    synced = Synced(
        by=item.project.repo.user(),
        base=sides.base.name,
        commit=sides.base.commit,
        how="rebase" if sides.rebase else "hand" if sides.has_base else "merge",
        conflicts=tuple(map(printable, conflicts)),
        attempts=attempts,
        checks=checks,
        flags=tuple(_dropped(sides, trial.item.tip, conflicts)),
    )
    trial.hold(synced)
    tx.publish(_prepare(trial, parents, _message(sides, synced))._replace(parent=item.tip))
    tx.commits = tx.item.commits()
    for kept in saved[-1:]:
        item.attempts.remove(kept)

    did = {"rebase": "rebased onto", "merge": "merged", "hand": "checked it against"}[synced.how]
    proof = f"{count(len(checks), 'check')} held" if checks else "there was no check to run"
    tx.say(Progress("good", f"{did} {synced.base}, as {tx.item.tip[:8]}; {proof}"))
    if tx.item.state.decided() and item.state.completed and tx.item.state.completed:
        tx.say(Progress("good", "its own change is the same, so the approval stands"))
    return synced


def _dropped(sides: Sides, result: str, conflicts: Sequence[str]) -> Iterator[Flag]:
    objects = sides.item.project.repo.objects
    for path in conflicts:
        if objects.id(f"{result}:{path}") == objects.id(f"{sides.item.tip}:{path}") and not has_tool(path):
            text = f"{printable(path)} conflicted, and none of the change in {sides.base.name} was kept"
            yield Flag("base-dropped", text, path=printable(path))


def _sides(tx: Transaction, *, rebase: bool) -> Sides:
    item, ref = tx.item, tx.space.options.base
    moved = base_named(Store(item.project), ref) if ref else None
    base = BaseTip(ref, moved.base) if ref and moved else base_of(item)
    if not base or (moved and item.is_in(base.commit, item.state.records[0])):
        message = f"{item.id} is on {base.name if base else item.branch} itself, or its base is gone"
        raise InputError(
            "no-base-branch", message, hint="Bring in others' work with `git pull`, or give --base a branch."
        )
    if not (rebase or moved) and is_rewritten(item, base):
        message = f"{base.name} was rebased after {item.id} started from it, so a merge would have its commits twice"
        raise InputError("base-rewritten", message, hint=f"phasegate sync {item.target} --rebase")
    started = item.state.started
    is_there = moved and (moved.base_branch, moved.stacked) == (started.base_branch, started.stacked)
    return Sides(tx.space, item, base, rebase=rebase or bool(moved), moved=None if is_there else moved)


def _prepare(trial: Transaction, parents: list[str], message: str) -> Candidate:
    item, edits = _through_gates(trial)
    with trial.space.pool.lease(parents[0], bare=True) as worktree:
        if parents[1:]:
            worktree.merge_as(parents[1], item.tip)
        else:
            worktree.reset(parents[0], item.tip)
        return trial.prepare_exactly(worktree, item, message, edits)


def _through_gates(trial: Transaction) -> tuple[Item, Edits]:
    """The checks phases that it has passed are passed again. An archived item stays so, unless a gate is now shut."""
    for phase in [] if trial.item.board.open() else trial.item.workflow.before(trial.item.state.phase, "checks"):
        if failed := check_finished_work(trial, phase):
            message = f"with its base brought in, `{failed[0].command}` {failed[0].outcome}; nothing was changed"
            hint = f"Mend that on {trial.item.branch}, then: phasegate sync {trial.item.target}"
            raise Failed("check-failed", f"{message}\n{failed[0].output}".rstrip(), hint=hint)
    item = trial.item
    if not item.state.completed:
        return item, NO_EDITS
    if shut := first_shut(facts_of(item)):
        trial.say(Progress("warn", f"{item.id} comes back from the archive, to {shut[0]}: {shut[1]}"))
        return brought_back(item, PhaseOutcome(STALE, shut[1], back_to=shut[0]), synced=True)
    item = item.after(Completed(item.code(), item.state.completed.plan, own_change(item).files))
    return item, Edits({f"{item.folder}/{COMPLETE_LOG}": complete_log(item, trial.commits)})


def _message(sides: Sides, synced: Synced) -> str:
    did = {"rebase": "rebase onto", "merge": "merge", "hand": "check against"}[synced.how]
    message = chore_message(sides.item, f"{did} {synced.base}")
    return message + "".join(f"{REBASED_TRAILER}: {first}\n" for first in sides.own_commits()[:1] if sides.rebase)


def _renew_review(tx: Transaction, caller: Caller) -> None:
    """If a person is next, their file is made current. Anything else is left for `run`."""
    step = next_step(facts_of(tx.item), list(caller.agents.reviewers))
    if step.action == "ask-person" and PhaseReview(tx.item).is_for_person:
        ask_person(tx)


def _to_push(item: Item, synced: Synced) -> str | None:
    remote = item.project.repo.upstream(item.branch).partition("/")[0]
    if synced.how == "rebase" and item.project.repo.objects.id(f"{REMOTES}{remote}/{item.branch}"):
        return f"git push --force-with-lease {shlex.join([remote, item.branch])}"
    return f"phasegate pr {item.target}" if item.state.pull and item.state.completed else None
