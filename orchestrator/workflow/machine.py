"""The only thing that changes an item's phase."""

from transitions import Machine

from orchestrator.workflow.model import Workflow


class PhaseMachine:
    def __init__(self, workflow: Workflow, phase: str) -> None:
        # Automatic transitions would let `to_complete()` jump every gate.
        self._machine = Machine(states=list(workflow.phases), initial=phase, auto_transitions=False)
        for name, source in workflow.phases.items():
            for outcome, target in source.next.items():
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
