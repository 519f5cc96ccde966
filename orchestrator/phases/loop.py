"""Moves an item through its phases, as far as the evidence lets it go."""

from contextlib import suppress

from orchestrator.engine.context import Outcome, Run
from orchestrator.engine.phases import KINDS
from orchestrator.items.item import Item
from orchestrator.journal.records import Moved
from orchestrator.progress import Progress
from orchestrator.repo.checkout import BranchMoved
from orchestrator.workflow.machine import PhaseMachine


def drive(run: Run) -> None:
    while True:
        # When someone else commits first, the step is taken again on their commit.
        with suppress(BranchMoved):
            run.catch_up()
            if run.item.state.completed:
                return
            if not (move := _go_back(run) or _go_on(run)):
                if run.item.unsaved:
                    run.ledger.commit(f"enter {run.item.state.phase}")
                return
            run.ledger.hold(move)
            run.say(Progress("info", f"{move.source} -> {move.target}: {move.reason}"))


def settle(run: Run) -> None:
    """Go back to the first phase that has work to do, and do none of it."""
    while True:
        with suppress(BranchMoved):
            run.catch_up()
            if move := _go_back(run):
                run.ledger.commit(f"enter {move.target}", run.item.after(move))
            return


def _go_back(run: Run) -> Moved | None:
    """Every gate behind the item is asked again before each step, so nothing completes on stale evidence."""
    item = run.item
    for name in item.workflow.before(item.state.phase):
        if reason := _why_stale(item, name):
            target = PhaseMachine(item.workflow, item.state.phase).go_back(name)
            return Moved(item.state.phase, target, "stale", reason)
    return None


def _go_on(run: Run) -> Moved | None:
    phase = run.item.state.phase
    if not (outcome := _advance(run)):
        return None
    item = run.item
    machine = PhaseMachine(item.workflow, phase, is_needed=lambda name: bool(_why_stale(item, name)))
    is_usual = outcome.back_to in ("", item.phase.next.get(outcome.name))
    target = machine.follow(outcome.name) if is_usual else machine.go_back(outcome.back_to)
    return Moved(phase, target, outcome.name, outcome.reason, outcome.approved_by)


def _advance(run: Run) -> Outcome | None:
    """Tasks are claimed one by one. Any other phase that calls agents is one lane's at a time."""
    kind, claim = run.item.phase.do, f"phase-{run.item.state.phase}"
    if not run.lane or kind not in ("document", "review") or not (run.agent or any(run.reviewers.values())):
        return KINDS[kind].advance(run)
    if not run.lane.claim(claim):
        run.lane.wait()
        raise BranchMoved
    outcome = KINDS[kind].advance(run)
    run.lane.release(claim)
    return outcome


def _why_stale(item: Item, phase: str) -> str | None:
    return KINDS[item.workflow.phases[phase].do].why_stale(item, phase)
