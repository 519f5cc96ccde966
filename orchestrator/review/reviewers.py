"""One call on a reviewing agent. It may read everything, and change nothing."""

from typing import NamedTuple

from orchestrator.agents.calling import call_agent, forget, require_budget, require_served
from orchestrator.agents.command import OUTPUT
from orchestrator.agents.model import AnyAgent, Call, Reply
from orchestrator.engine.context import Outcome, Run
from orchestrator.errors import Paused
from orchestrator.items.item import Item
from orchestrator.items.logs import final_results
from orchestrator.journal.evidence import CheckResult, Failure, Finding, Flag
from orchestrator.journal.records import PERSON, SELF, Absent, Decided
from orchestrator.journal.state import CODE
from orchestrator.plan.model import Task
from orchestrator.progress import Progress
from orchestrator.repo.disks import was_deleted
from orchestrator.repo.history import History
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.review.findings import AgentReview, NoVerdict, read_report
from orchestrator.review.pull_verdict import hear
from orchestrator.review.review import PhaseReview, is_current
from orchestrator.review.rounds import close_for_agent, close_for_person, open_round
from orchestrator.review.writing import answered, remarks
from orchestrator.settings import LOCAL
from orchestrator.text import count, listing, one_line, printable


class Question(NamedTuple):
    reviewer: str
    agent: AnyAgent
    brief: str
    number: int
    subject: str
    """What is judged. While that is the same, an answer that has been given is not paid for again."""
    task: str = ""


class TaskReview(NamedTuple):
    passed_by: tuple[str, ...] = ()
    deferred: tuple[Finding, ...] = ()
    flags: tuple[Flag, ...] = ()
    failure: Failure | None = None


def ask(run: Run, worktree: Worktree, tree: str, question: Question) -> AgentReview:
    """`tree` is what the worktree holds."""
    name, task = question.reviewer, question.task
    if not task:
        require_budget(run)
    run.say(Progress("info", f"review by {name}", task))
    transcript = run.transcript(task or run.item.state.phase, f"review-{question.number}-{name}")
    call = Call(run.item.id, "reviewer", task, question.number, question.brief, worktree.folder, transcript)
    reply, receipt, _ = call_agent(run, question.agent, call, worktree, about=(run.item.wording(), question.subject))
    require_served(reply)
    if receipt.tree != receipt.given:
        worktree.restore(tree, run.item.tip)
    try:
        return _report(reply, [change.path for change in run.item.project.repo.changes(receipt.given, receipt.tree)])
    except NoVerdict:
        forget(transcript)
        if not (transcript / OUTPUT).exists():
            raise was_deleted(f"the reviewer's output, in {LOCAL}/,") from None
        raise


def _report(reply: Reply, edited: list[str]) -> AgentReview:
    if edited:
        raise NoVerdict(f"it edited {printable(listing(edited, 4))}, and its edits were discarded")
    if reply.finished.expired:
        raise NoVerdict(f"it was stopped {reply.finished.expired}")
    if code := reply.finished.exit_code:
        raise NoVerdict(f"it exited {code}: {one_line(reply.errors or reply.report, 200)}".removesuffix(": "))
    return read_report(reply.answer)


def reviewer_brief(item: Item, **values: object) -> str:
    plan = item.plan
    defaults: dict[str, object] = {
        "task": None,
        "document": None,
        "since": None,
        "answered": [],
        "earlier_phases": [],
        "flags": [],
    }
    about = {"title": plan.title, "goal": plan.goal, "constraints": plan.constraints, "focus": plan.focus}
    return item.project.templates.prompt(
        "reviewer.md", plan=item.plan_path, remarks=remarks(item), **about, **(defaults | values)
    )


def review_task(
    run: Run, worktree: Worktree, tree: str, task: Task, attempt: int, checks: tuple[CheckResult, ...]
) -> TaskReview:
    item = run.item
    if not item.project.settings.review.each_task:
        return TaskReview()
    repo = item.project.repo
    patch = History(repo, tree).patch(item.tip, [change.path for change in repo.changes(item.tip, tree)])
    brief, passed = reviewer_brief(item, task=task, patch=patch, checks=checks), {}
    for name, agent in run.reviewers.items():
        if name == SELF or not agent:
            continue
        try:
            report = ask(run, worktree, tree, Question(name, agent, brief, attempt, patch, task.id))
        except NoVerdict as reason:
            run.say(Progress("warn", f"review by {name} not run: {reason}", task.id))
            continue
        if report.verdict != "PASS":
            summary = f"its review by {name} is a {report.verdict}, with {count(len(report.findings), 'finding')}"
            return TaskReview(failure=Failure("review", summary, "\n".join(map(str, report.findings))))
        passed[name] = report
    flags = () if passed else (Flag("unreviewed", "no critic reviewed it before it landed", task.id),)
    return TaskReview(tuple(passed), tuple(f for report in passed.values() for f in report.findings), flags)


def judge(run: Run) -> Outcome | None:
    """None while the review waits for a person."""
    panel = list(run.reviewers) if "agent" in run.item.phase.by else []
    while True:
        review = PhaseReview(run.item)
        gate, last = review.gate, next(reversed(review.gate.rounds), None)
        if last and run.item.state.owed.get(last.returns_to) is last:
            return Outcome(last.verdict.lower(), _summary(last), back_to=last.returns_to)
        if is_current(review) and not (reading := review.read()).problems:
            close_for_person(run, review, reading.answers)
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


def _call_on(run: Run, review: PhaseReview, name: str) -> bool:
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
    close_for_agent(run, review, name, report)
    return True


def _ask(run: Run, review: PhaseReview, name: str, agent: AnyAgent) -> AgentReview:
    item, scope, is_code = review.item, review.scope(name), review.topic == CODE
    brief = reviewer_brief(
        item,
        document=None if is_code else review.document,
        since=scope.since,
        patch=review.history.patch(scope.base, scope.paths),
        checks=final_results(item) if is_code else [],
        flags=review.gate.flags,
        answered=answered(review, run.ledger.commits),
        earlier_phases=item.workflow.before(review.phase, "document"),
    )
    with run.ledger.pool.lease(item.tip) as worktree:
        return ask(run, worktree, item.tip, Question(name, agent, brief, review.round + 1, review.gate.subject.digest))


def _wait(run: Run, review: PhaseReview) -> None:
    if not is_current(review):
        open_round(run, review)
    if not review.is_for_person:
        if run.item.unsaved:
            run.ledger.commit("note that a review did not run")
        refusal = "a person's PASS does not count, and " if PhaseReview(run.item).read().answers.verdict else ""
        raise Paused(
            "no-reviewer",
            f"{review.path} is ready, but {refusal}only a reviewing agent can pass it on this workflow",
            hint=f"phasegate run {run.item.target} --reviewer-cmd COMMAND",
        )


def _summary(decided: Decided) -> str:
    return f"round {decided.round}: {decided.verdict} from {decided.by}, {count(len(decided.findings), 'finding')}"
