"""Takes a review as far as it can go: a person's saved verdict, then the agents, then a file for a person."""

from orchestrator.agents.model import Agent
from orchestrator.engine.context import Outcome, Run
from orchestrator.engine.logs import final_results
from orchestrator.engine.progress import Progress
from orchestrator.engine.pulls.hearing import hear
from orchestrator.engine.reviews import facts, rounds
from orchestrator.engine.reviews.checklist import is_current
from orchestrator.engine.reviews.critic import Question, ask, reviewer_brief
from orchestrator.engine.reviews.review import Review
from orchestrator.errors import Paused
from orchestrator.journal.records import PERSON, Absent, Decided
from orchestrator.journal.state import CODE
from orchestrator.review.findings import NoVerdict, Report
from orchestrator.text import count


def judge(run: Run) -> Outcome | None:
    """None while the review waits for a person."""
    panel = list(run.reviewers) if "agent" in run.item.phase.by else []
    while True:
        review = Review(run.item)
        gate, last = review.gate, next(reversed(review.gate.rounds), None)
        if last and run.item.state.owed.get(last.returns_to) is last:
            return Outcome(last.verdict.lower(), _summary(last), back_to=last.returns_to)
        if is_current(review) and not (reading := review.read()).problems:
            rounds.close_for_person(run, review, reading.answers)
        elif (gate.why_shut() or not last or last.reviewer != PERSON) and (name := gate.next_reviewer(panel)):
            if not _call_on(run, review, name):
                panel.remove(name)
        elif gate.why_shut() and gate.is_for_pull:
            if not hear(run):
                return None
        elif gate.why_shut():
            _wait(run, review)
            return None
        elif last:
            return Outcome("pass", _summary(last), last.by)
        else:
            return Outcome("pass", f"risk tier {gate.tier} and no flag, so no review is needed")


def _call_on(run: Run, review: Review, name: str) -> bool:
    """False if the agent gave no verdict."""
    try:
        if not (agent := run.reviewers[name]):
            raise NoVerdict("this run has no command for it")
        report = _ask(run, review, name, agent)
    except NoVerdict as reason:
        run.say(Progress("warn", f"review by {name} not run: {reason}"))
        absent = Absent(review.phase, review.topic, review.round, name, str(reason))
        if absent not in review.item.state.reviews:
            run.ledger.hold(absent)
        return False
    rounds.close_for_agent(run, review, name, report)
    return True


def _ask(run: Run, review: Review, name: str, agent: Agent) -> Report:
    item, scope, is_code = review.item, review.scope(name), review.topic == CODE
    brief = reviewer_brief(
        item,
        document=None if is_code else review.document,
        since=scope.since,
        patch=review.history.patch(scope.base, scope.paths),
        checks=final_results(item) if is_code else [],
        flags=review.gate.flags,
        answered=facts.answered(review, run.ledger.commits),
        earlier_phases=item.workflow.before(review.phase, "document"),
    )
    with run.ledger.pool.lease(item.tip) as worktree:
        return ask(run, worktree, item.tip, Question(name, agent, brief, review.round + 1, review.gate.subject.digest))


def _wait(run: Run, review: Review) -> None:
    if not is_current(review):
        rounds.open_round(run, review)
    if not review.is_for_person:
        if run.item.unsaved:
            run.ledger.commit("note that a review did not run")
        refusal = "a person's PASS does not count, and " if Review(run.item).read().answers.verdict else ""
        raise Paused(
            "no-reviewer",
            f"{review.path} is ready, but {refusal}only a reviewing agent can pass it on this workflow",
            hint=f"phasegate run {run.item.target} --reviewer-cmd COMMAND",
        )


def _summary(decided: Decided) -> str:
    return f"round {decided.round}: {decided.verdict} from {decided.by}, {count(len(decided.findings), 'finding')}"
