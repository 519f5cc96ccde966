"""In every shipped workflow, each gate holds the item back, and no jump is possible."""

import pytest

from orchestrator.journal.evidence import Flag
from orchestrator.phases.loop import move
from orchestrator.phases.next_step import PhaseOutcome, next_step
from orchestrator.workflow.machine import PhaseMachine
from tests.phases.values import WORKFLOWS, evidence, facts

PASS = PhaseOutcome("pass", "")
OUTCOMES = ("pass", "warn", "fail", "stale")
PHASES = [(name, phase) for name, flow in WORKFLOWS.items() for phase in flow.path()]
GATES = [
    (name, phase, gate)
    for name, phase in PHASES
    for gate in [*WORKFLOWS[name].before(phase), phase]
    if WORKFLOWS[name].phases[phase].next
]


def with_evidence(name, phase, but=None):
    events = [event for each in WORKFLOWS[name].path() if each != but for event in evidence(name, each)]
    # A flag gives even an optional review something to do.
    flags = (Flag("manual", "look at it"),) if but and WORKFLOWS[name].phases[but].optional else ()
    return facts(name, phase, *events, flags=flags)


@pytest.mark.parametrize(("name", "phase", "gate"), GATES)
def test_a_pass_needs_this_gate_and_every_earlier_one(name, phase, gate):
    assert move(with_evidence(name, phase), PASS).target in WORKFLOWS[name].path(phase)[1:]
    with pytest.raises(RuntimeError):
        move(with_evidence(name, phase, but=gate), PASS)


@pytest.mark.parametrize("name", WORKFLOWS)
def test_nothing_is_archived_past_a_shut_gate(name):
    *gates, last = WORKFLOWS[name].path()
    assert next_step(with_evidence(name, last)).action == "archive"
    for gate in gates:
        item = with_evidence(name, last, but=gate)
        assert move(item, next_step(item).outcome).target == gate


@pytest.mark.parametrize(("name", "phase"), PHASES)
def test_with_every_gate_open_the_only_way_is_on_to_the_next_phase(name, phase):
    flow = WORKFLOWS[name]
    ahead = [each for each in flow.path(phase)[1:] if not flow.phases[each].optional]
    assert reachable(flow, phase, lambda gate: None) == set(ahead[:1])


@pytest.mark.parametrize(("name", "phase"), PHASES)
def test_with_every_gate_shut_the_only_way_is_back(name, phase):
    assert reachable(WORKFLOWS[name], phase, lambda gate: "shut") == set(WORKFLOWS[name].before(phase))


def reachable(flow, phase, why_shut):
    """By any trigger that the machine has, whether or not `follow` would name it."""
    found = set()
    for trigger in PhaseMachine(flow, phase, why_shut)._machine.events:
        machine = PhaseMachine(flow, phase, why_shut)._machine
        found.update([machine.state] if machine.trigger(trigger) else [])
    asked = {PhaseMachine(flow, phase, why_shut).follow(each, to) for each in OUTCOMES for to in ("", *flow.phases)}
    assert asked - {None} == found
    return found


def test_an_optional_review_is_entered_only_when_its_gate_is_shut():
    assert move(with_evidence("quick", "verification", but="needs-review"), PASS).target == "needs-review"
    assert move(with_evidence("quick", "verification"), PASS).target == "complete"
