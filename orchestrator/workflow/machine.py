"""The only thing that changes an item's phase."""

from collections.abc import Callable
from functools import partial

from transitions import Machine

from orchestrator.workflow.model import Workflow


class PhaseMachine:
    def __init__(self, workflow: Workflow, phase: str, is_needed: Callable[[str], bool] = bool) -> None:
        """`is_needed` says whether an optional phase has anything to do."""
        # Automatic transitions would let `to_complete()` jump every gate.
        self._machine = Machine(states=list(workflow.phases), initial=phase, auto_transitions=False)
        for name, source in workflow.phases.items():
            for outcome, target in source.next.items():
                # The first transition whose condition holds is the one that is taken.
                while workflow.phases[target].optional:
                    self._machine.add_transition(outcome, name, target, conditions=partial(is_needed, target))
                    target = workflow.phases[target].next["pass"]
                self._machine.add_transition(outcome, name, target)
            for earlier in workflow.before(name):
                self._machine.add_transition(f"back to {earlier}", name, earlier)

    def follow(self, outcome: str) -> str:
        """The phase that `outcome` leads to."""
        self._machine.trigger(outcome)
        return str(self._machine.state)

    def go_back(self, phase: str) -> str:
        """Return to an earlier phase, whose evidence no longer holds."""
        return self.follow(f"back to {phase}")
