"""A workflow as a state machine. Each gate is a condition of the transitions that pass it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from transitions import Machine

from orchestrator.workflow.model import STALE, Workflow


class PhaseMachine:
    def __init__(self, workflow: Workflow, phase: str, why_shut: Callable[[str], str | None]) -> None:
        """`why_shut` is asked about a phase's gate."""
        self._workflow = workflow
        # Automatic transitions would let `to_complete()` jump every gate.
        self._machine = Machine(
            states=list(workflow.phases), initial=phase, auto_transitions=False, ignore_invalid_triggers=True
        )
        shut = {name: partial(_is_shut, why_shut, name) for name in workflow.phases}
        add = self._machine.add_transition
        for name, source in workflow.phases.items():
            if target := source.next.get("pass"):
                gates: list[Any] = [shut[each] for each in (*workflow.before(name), name)]
                # The first transition whose conditions hold is taken, so an optional phase is entered only if needed.
                while workflow.phases[target].optional:
                    add("pass", name, target, conditions=shut[target], unless=gates)
                    target = workflow.phases[target].next["pass"]
                add("pass", name, target, unless=gates)
            for outcome in source.next.keys() - {"pass"}:
                add(outcome, name, source.next[outcome], conditions=shut[name])
            for earlier in workflow.before(name):
                add(f"{STALE} to {earlier}", name, earlier, conditions=shut[earlier])
                # A reviewer can send the work further back than the workflow would.
                for outcome in ("warn", "fail") if source.by else ():
                    add(f"{outcome} to {earlier}", name, earlier, conditions=shut[name])

    def follow(self, outcome: str, back_to: str = "") -> str | None:
        """The phase that the item is then in. None if there is no such transition, or its conditions do not hold."""
        is_usual = back_to in ("", self._workflow.phases[self._machine.state].next.get(outcome))
        trigger = outcome if is_usual else f"{outcome} to {back_to}"
        return str(self._machine.state) if trigger in self._machine.events and self._machine.trigger(trigger) else None


def _is_shut(why_shut: Callable[[str], str | None], phase: str) -> bool:
    # transitions compares a condition's answer with True or False.
    return bool(why_shut(phase))
