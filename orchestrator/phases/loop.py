"""Takes an item's next step, again and again, for as long as the evidence lets it go on."""

from contextlib import suppress
from functools import partial
from typing import Literal

from orchestrator.agents.calling import Caller
from orchestrator.checks.final import check_finished_work
from orchestrator.errors import Failed, Paused
from orchestrator.items.transaction import Transaction
from orchestrator.journal.records import Absent, Moved
from orchestrator.phases.archive import archive
from orchestrator.phases.documents import is_unread_draft, write_document
from orchestrator.phases.facts import facts_of
from orchestrator.phases.gates import Facts, first_shut, why_shut
from orchestrator.phases.next_step import PhaseOutcome, Step, findings_to_fix, next_step
from orchestrator.progress import Progress
from orchestrator.review.pull_verdict import ask_pull
from orchestrator.review.review import PhaseReview
from orchestrator.review.reviewers import ask_agent
from orchestrator.review.rounds import ask_person, decide, from_file, signed
from orchestrator.tasks.lane import Lane
from orchestrator.tasks.ready import drop_landed
from orchestrator.tasks.scheduler import Scheduler, fix_checks, fix_findings
from orchestrator.workflow.machine import PhaseMachine
from orchestrator.workflow.model import STALE


class Loop:
    def __init__(self, tx: Transaction, caller: Caller, lane: Lane | None) -> None:
        self._tx, self._caller, self._lane = tx, caller, lane
        self._absent: list[Absent] = []
        """The reviewers that gave no verdict on this visit to a phase."""
        self.false_ticks: set[str] = set()
        """Tasks that were ticked by hand, and whose checks have failed in this run."""
        self.halt: Literal["until", "draft"] | None = None
        """Why it stopped before a step that it could have taken."""

    def run(self) -> None:
        drop_landed(self._tx.item)
        try:
            while self._tx.retry(self._turn):
                pass
        except (Failed, Paused):
            # A verdict stands, though the step that it led to could not be taken.
            if self._tx.item.unsaved_files:
                with suppress(Paused):
                    self._tx.retry(self._tx.save)
            raise

    def _turn(self) -> bool:
        tx = self._tx
        tx.catch_up()
        if tx.item.state.completed:
            return False
        self._caller.follow_settings(tx.item)
        facts = facts_of(tx.item)
        # Someone else's commit drops what was held. With no record of its absence, a reviewer is asked again.
        silent = {absent.reviewer for absent in self._absent if absent in facts.state.reviews}
        step = next_step(facts, [name for name in self._caller.agents.reviewers if name not in silent])
        self.halt = self._why_halt(step)
        if not self.halt and (not self._claim(step) or self._take(step, facts)):
            return True
        tx.save()
        return False

    def _why_halt(self, step: Step) -> Literal["until", "draft"] | None:
        item, options = self._tx.item, self._tx.space.options
        goes_back = step.outcome and step.outcome.name != "pass"
        if options.until and item.state.phase in item.workflow.path(options.until) and not goes_back:
            return "until"
        is_unseen = step.action == "tasks" and options.seen_plan not in (None, item.state.rules.digest)
        return "draft" if is_unseen and is_unread_draft(item) else None

    def _take(self, step: Step, facts: Facts) -> bool:
        """False once the item has gone as far as it can."""
        tx = self._tx
        match step.action:
            case "move":
                return self._move(step, facts)
            case "write":
                self._absent.clear()
                return write_document(tx, self._caller)
            case "tasks":
                return self._tasks()
            case "checks":
                fix_checks(tx, check_finished_work(tx, facts.state.phase))
            case "ask-agent":
                self._absent += filter(None, [ask_agent(tx, self._caller, step.reviewer)])
            case "ask-pull":
                return ask_pull(tx)
            case "ask-person":
                ask_person(tx)
            case "decide":
                decide(tx, signed(tx, from_file(PhaseReview(tx.item))))
            case "archive":
                archive(tx)
        return step.action not in ("ask-person", "archive")

    def _tasks(self) -> bool:
        if rejection := findings_to_fix(self._tx.item.state, self._tx.item.board):
            fix_findings(self._tx, rejection)
        Scheduler(self._tx, self._caller, self._lane, self.false_ticks).run()
        return not (self._tx.item.board.open() or self._tx.space.options.task)

    def _move(self, step: Step, facts: Facts) -> bool:
        assert step.outcome
        if self._tx.space.options.task and self._tx.item.phase.do == "tasks" and step.outcome.name == "pass":
            return False
        self._absent.clear()
        self._tx.hold(moved := move(facts, step.outcome))
        self._tx.say(Progress("info", f"{moved.source} -> {moved.target}: {moved.reason}"))
        return True

    def _claim(self, step: Step) -> bool:
        """Tasks are claimed one by one. Any other phase that calls agents is one lane's at a time."""
        item, lane, agents = self._tx.item, self._lane, self._caller.agents
        claim, has_agents = f"phase-{item.state.phase}", agents.implementer or any(agents.reviewers.values())
        if not lane or item.phase.do not in ("document", "review") or not has_agents:
            return True
        if step.outcome:
            if item.unsaved_files:
                self._tx.save()
            lane.release(claim)
            return True
        lane.look()
        if not (is_ours := lane.claim(claim)):
            lane.wait()
        return is_ours


def move(facts: Facts, outcome: PhaseOutcome) -> Moved:
    """The only maker of a phase change. The machine asks the gates itself, whatever step was chosen."""
    machine = PhaseMachine(facts.workflow, facts.state.phase, partial(why_shut, facts))
    if not (target := machine.follow(outcome.name, outcome.back_to)):
        raise RuntimeError(f"the workflow does not allow {outcome} in {facts.state.phase}")
    return Moved(facts.state.phase, target, outcome.name, outcome.reason, outcome.approved_by)


def go_back(tx: Transaction) -> None:
    """To the first phase that has work to do, and do none of it."""

    def step() -> None:
        tx.catch_up()
        if shut := first_shut(facts := facts_of(tx.item)):
            tx.hold(move(facts, PhaseOutcome(STALE, shut[1], back_to=shut[0])))
            tx.save()

    tx.retry(step)
