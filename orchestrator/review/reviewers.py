"""Asks reviewing agents about the change, a document or one task. They may read everything, and change nothing."""

from collections.abc import Mapping
from typing import NamedTuple

from orchestrator.agents.calling import Caller, forget, require_budget, require_served
from orchestrator.agents.command import OUTPUT
from orchestrator.agents.model import Call, Reply
from orchestrator.items.item import Item
from orchestrator.items.logs import final_results
from orchestrator.items.transaction import Transaction
from orchestrator.journal.evidence import CheckResult, Failure, Finding, Flag
from orchestrator.journal.records import CODE, SELF, Absent
from orchestrator.plan.model import Task
from orchestrator.progress import Progress
from orchestrator.repo.disks import was_deleted
from orchestrator.repo.history import History
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.review.accounts import answered
from orchestrator.review.findings import AgentReview, NoVerdict, read_report
from orchestrator.review.review import PhaseReview
from orchestrator.review.rounds import decide, from_agent
from orchestrator.review.writing import remarks
from orchestrator.settings import LOCAL
from orchestrator.text import count, listing, one_line, printable


class _Question(NamedTuple):
    reviewer: str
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


def ask_agent(tx: Transaction, caller: Caller, name: str) -> Absent | None:
    """For the current phase. Returns the record of its absence, if it gave no verdict."""
    item, review = tx.item, PhaseReview(tx.item)
    try:
        if not caller.agents.reviewers[name]:
            raise NoVerdict("this run has no command for it")
        brief = _brief_for_round(review, name, tx.commits)
        with tx.space.pool.lease(item.tip) as worktree:
            require_budget(item)
            question = _Question(name, brief, review.round + 1, review.gate.subject.digest)
            report = _ask(caller, item, worktree, item.tip, question)
    except NoVerdict as reason:
        tx.say(Progress("warn", f"review by {name} not run: {reason}"))
        if (absent := Absent(review.phase, review.topic, review.round, name, str(reason))) not in item.state.reviews:
            tx.hold(absent)
        return absent
    decide(tx, from_agent(tx, review, name, report))
    return None


def review_task(
    caller: Caller, item: Item, worktree: Worktree, tree: str, task: Task, attempt: int, checks: tuple[CheckResult, ...]
) -> TaskReview:
    """The critics' look at one task, after its checks and before it lands."""
    if not item.project.settings.review.each_task:
        return TaskReview()
    repo = item.project.repo
    patch = History(repo, tree).patch(item.tip, [change.path for change in repo.changes(item.tip, tree)])
    brief, passed = _brief(item, task=task, patch=patch, checks=checks), {}
    for name, agent in caller.agents.reviewers.items():
        if name == SELF or not agent:
            continue
        try:
            report = _ask(caller, item, worktree, tree, _Question(name, brief, attempt, patch, task.id))
        except NoVerdict as reason:
            caller.space.say(Progress("warn", f"review by {name} not run: {reason}", task.id))
            continue
        if report.verdict != "PASS":
            summary = f"its review by {name} is a {report.verdict}, with {count(len(report.findings), 'finding')}"
            return TaskReview(failure=Failure("review", summary, "\n".join(map(str, report.findings))))
        passed[name] = report
    flags = () if passed else (Flag("unreviewed", "no critic reviewed it before it landed", task.id),)
    return TaskReview(tuple(passed), tuple(f for report in passed.values() for f in report.findings), flags)


def _ask(caller: Caller, item: Item, worktree: Worktree, tree: str, question: _Question) -> AgentReview:
    """`tree` is what the worktree holds."""
    name, brief, number, subject, task = question
    caller.space.say(Progress("info", f"review by {name}", task))
    transcript = item.transcript(task or item.state.phase, f"review-{number}-{name}")
    call = Call(item.id, "reviewer", task, number, brief, worktree.folder, transcript)
    agent = caller.agents.reviewers[name]
    assert agent
    reply, receipt, _ = caller.call(item, agent, call, worktree, about=(item.wording(), subject))
    require_served(reply)
    if receipt.tree != receipt.given:
        worktree.restore(tree, item.tip)
    try:
        return _report(reply, [change.path for change in item.project.repo.changes(receipt.given, receipt.tree)])
    except NoVerdict:
        forget(transcript)
        if not (transcript / OUTPUT).exists():
            raise was_deleted(f"the reviewer's output, in {LOCAL}/,") from None
        raise


def _brief_for_round(review: PhaseReview, name: str, commits: Mapping[str, str]) -> str:
    item, scope, is_code = review.item, review.scope(name), review.topic == CODE
    return _brief(
        item,
        document=None if is_code else review.document,
        since=scope.since,
        patch=review.patch(scope),
        checks=final_results(item) if is_code else [],
        flags=review.gate.flags,
        answered=answered(review, commits),
        earlier_phases=item.workflow.before(review.phase, "document"),
    )


def _report(reply: Reply, edited: list[str]) -> AgentReview:
    if edited:
        raise NoVerdict(f"it edited {printable(listing(edited, 4))}, and its edits were discarded")
    if reply.finished.expired:
        raise NoVerdict(f"it was stopped {reply.finished.expired}")
    if code := reply.finished.exit_code:
        raise NoVerdict(f"it exited {code}: {one_line(reply.errors or reply.report, 200)}".removesuffix(": "))
    return read_report(reply.answer)


def _brief(item: Item, **values: object) -> str:
    plan = item.plan
    about = {"title": plan.title, "goal": plan.goal, "constraints": plan.constraints, "focus": plan.focus}
    unset: dict[str, object] = {
        **dict.fromkeys(("task", "document", "since")),
        "answered": [],
        "earlier_phases": [],
        "flags": [],
    }
    return item.project.templates.prompt(
        "reviewer.md", plan=item.plan_path, remarks=remarks(item), **about, **(unset | values)
    )
