"""One call on a reviewing agent. It may read everything, and change nothing."""

from typing import NamedTuple

from orchestrator.agents.command import OUTPUT
from orchestrator.agents.model import Agent, Call, Reply
from orchestrator.engine.calls.budget import require_budget
from orchestrator.engine.calls.calling import call_agent, forget, require_served
from orchestrator.engine.context import Run
from orchestrator.engine.item import Item
from orchestrator.engine.progress import Progress
from orchestrator.engine.reviews import facts
from orchestrator.repo.disks import was_deleted
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.review.findings import NoVerdict, Report, read_report
from orchestrator.settings import LOCAL
from orchestrator.text import listing, one_line, printable


class Question(NamedTuple):
    reviewer: str
    agent: Agent
    brief: str
    number: int
    subject: str
    """What is judged. While that is the same, an answer that has been given is not paid for again."""
    task: str = ""


def ask(run: Run, worktree: Worktree, tree: str, question: Question) -> Report:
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


def _report(reply: Reply, edited: list[str]) -> Report:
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
        "reviewer.md", plan=item.plan_path, remarks=facts.remarks(item), **about, **(defaults | values)
    )
