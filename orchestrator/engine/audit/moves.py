"""Whether a phase change was legal, and had its evidence, as the journal stood at the time."""

from orchestrator.journal.board import Board
from orchestrator.journal.evidence import Subject
from orchestrator.journal.records import Moved
from orchestrator.journal.state import State
from orchestrator.plan.model import Plan
from orchestrator.review.gate import Gate
from orchestrator.text import listing
from orchestrator.workflow.machine import PhaseMachine


def why_illegal(state: State, move: Moved, plan: Plan | None) -> str | None:
    """`plan` is None if the plan has been edited since."""
    workflow = state.started.workflow
    if move.source != state.phase:
        # Two clones that took the same step have both recorded it.
        return None if move.target == state.phase else f"was made while the item was in {state.phase}"
    is_back = move.target in workflow.before(move.source)
    if move.outcome == "stale":
        return None if is_back else "skips a gate"
    if not (is_back and move.outcome != "pass"):
        if move.outcome not in workflow.phases[move.source].next:
            return f"follows {move.outcome!r}, in which that phase never ends"
        machine = PhaseMachine(workflow, move.source, lambda name: name == move.target or bool(_why_shut(state, name)))
        if (target := machine.follow(move.outcome)) != move.target:
            return f"is not in the {workflow.name} workflow, which goes to {target}"
    lack = _lack(state, plan) if move.outcome == "pass" else None
    return lack and f"had no evidence: {lack}"


def _lack(state: State, plan: Plan | None) -> str | None:
    name = state.phase
    phase = state.started.workflow.phases[name]
    if phase.do == "tasks":
        ids = [task.id for task in Board(plan, state).open()] if plan else []
        ids = ids or [task for task in state.fixes if task not in state.landed and task not in state.skipped]
        return f"task {listing(ids)} had not landed" if ids else None
    if phase.do == "checks":
        return None if name in state.checked and state.checked[name].passed else "the checks had not passed"
    if phase.do == "document" and name not in state.written:
        return f"{phase.file} was not written"
    return _why_shut(state, name) if phase.by else None


def _why_shut(state: State, name: str) -> str | None:
    """The code of that time may be gone, so the last verdict is taken to be about it. `gates` asks that of today's."""
    flags = tuple(state.raised) if state.started.workflow.phases[name].do == "review" else ()
    gate = Gate(state, name, Subject("", (), {}), state.rules.tier, flags)
    return (gate._replace(subject=gate.rounds[-1].subject) if gate.rounds else gate).why_shut()
