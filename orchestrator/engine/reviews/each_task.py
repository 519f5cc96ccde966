"""The critics' look at one task, after its checks and before it lands."""

from typing import NamedTuple

from orchestrator.engine.context import Run
from orchestrator.engine.progress import Progress
from orchestrator.engine.reviews.critic import Question, ask, reviewer_brief
from orchestrator.journal.evidence import CheckResult, Failure, Finding, Flag
from orchestrator.journal.records import SELF
from orchestrator.plan.model import Task
from orchestrator.repo.history import History
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.review.findings import NoVerdict
from orchestrator.text import count


class TaskReview(NamedTuple):
    passed_by: tuple[str, ...] = ()
    deferred: tuple[Finding, ...] = ()
    flags: tuple[Flag, ...] = ()
    failure: Failure | None = None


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
