"""Puts a change on the tip, proves it there, and commits it with its ticks, its record and the log."""

from collections.abc import Iterator, Sequence

from orchestrator.engine.checking import run_checks
from orchestrator.engine.context import Run
from orchestrator.engine.messages import task_message
from orchestrator.engine.progress import Progress
from orchestrator.engine.reviews.each_task import TaskReview, review_task
from orchestrator.engine.tasks.claims import names_untouched_files
from orchestrator.errors import Paused
from orchestrator.journal.evidence import CheckResult, Failure, Flag
from orchestrator.journal.records import Landed
from orchestrator.plan.model import Task
from orchestrator.repo.shelf import Draft
from orchestrator.repo.worktree import HookRefused, Worktree
from orchestrator.text import count, listing, printable

_HOOK_ROUNDS = 3


class Rejected(Exception):
    """The work is at fault, and goes back to whoever did it."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def land(run: Run, task: Task, drafts: Sequence[Draft]) -> None:
    """Land the last of `drafts`. With none, the task was ticked by hand and its code is on the branch already."""
    if drafts:
        _require_change(run, task, drafts[-1])
    elif not task.checks and names_untouched_files(run.item, task):
        raise Rejected(Failure("no-change", _untouched(task)))
    with run.ledger.pool.lease(run.item.tip) as worktree:
        if drafts and (conflicts := worktree.apply(drafts[-1].commit)):
            summary = f"it conflicts with work that landed meanwhile, in {printable(listing(conflicts))}"
            raise Rejected(Failure("conflict", summary))
        for _ in range(_HOOK_ROUNDS):
            if _prove_and_commit(run, worktree, task, drafts):
                return
            run.say(Progress("info", "a git hook rewrote the code, so the checks run again", task.id))
    raise Paused(
        "hook-unsettled",
        f"a git hook rewrites the code on every commit, so task {task.id} cannot land as it was checked",
        hint="Make the hook leave its own output alone, then run again. Finished work is kept.",
    )


def _prove_and_commit(run: Run, worktree: Worktree, task: Task, drafts: Sequence[Draft]) -> bool:
    """False if a hook changed the code. The worktree then holds the hook's version, to be proved in turn."""
    item, repo, tree = run.item, run.item.project.repo, worktree.tree()
    results = _prove(run, worktree, tree, task)
    files = tuple(printable(change.path) for change in repo.changes(item.tip, tree))
    attempts = tuple(draft.attempt for draft in drafts)
    review = review_task(run, worktree, tree, task, attempts[-1].number, results) if attempts else TaskReview()
    if review.failure:
        raise Rejected(review.failure)
    flags = (*_flags(run, task, drafts, results, files), *review.flags)
    raised = (*flags, *(flag for attempt in attempts for flag in attempt.flags))
    record = Landed(task.id, attempts, results, files, raised, review.passed_by, review.deferred)
    landed = item.with_ticked(task).after(record)
    worktree.restore(tree, item.tip)
    try:
        commit = run.ledger.prepare(worktree, landed, task_message(item, task))
    except HookRefused as refusal:
        raise Rejected(Failure("hook", "a git hook refused the commit", refusal.output)) from None
    if item.code(commit) != item.code(tree):
        worktree.unstage(item.tip, item.own_paths)
        worktree.restore(worktree.tree(), item.tip)
        return False
    run.ledger.publish(landed, commit)
    run.ledger.commits[task.id] = commit
    run.say(Progress("good", f"landed as {commit[:8]}, {count(len(files), 'file')} changed", task.id))
    for flag in flags:
        run.say(Progress("warn", f"flag: {flag.text}", task.id))
    return True


def _prove(run: Run, worktree: Worktree, tree: str, task: Task) -> tuple[CheckResult, ...]:
    results = []
    for result in run_checks(run, worktree, tree, run.item.checks_for(task), task.id):
        if not result.passed:
            raise Rejected(Failure("check", f"`{result.command}` {result.outcome}", result.output))
        results.append(result)
    return tuple(results)


def _require_change(run: Run, task: Task, draft: Draft) -> None:
    objects = run.item.project.repo.objects
    unchanged = objects.id(f"{draft.commit}^{{tree}}") == objects.id(f"{draft.commit}^^{{tree}}")
    if unchanged and (task.changes or task.falsifiers):
        expected = f"names {listing(task.changes, 4)}" if task.changes else "has a falsifier"
        raise Rejected(
            Failure("no-change", f"the agent changed nothing, but the task {expected}", draft.attempt.report)
        )


def _untouched(task: Task) -> str:
    return f"no commit of yours changes {listing(task.changes, 4)}, which it names"


def _flags(
    run: Run, task: Task, drafts: Sequence[Draft], results: Sequence[CheckResult], files: Sequence[str]
) -> Iterator[Flag]:
    if not results:
        yield Flag("no-check", "it has no check, so nothing shows that it works", task.id)
    if drafts and not files:
        yield Flag("no-change", "it changed nothing", task.id)
    if not drafts and names_untouched_files(run.item, task):
        yield Flag("no-change", f"it was ticked by hand, and {_untouched(task)}", task.id)
    for step in task.manual:
        yield Flag("manual", f"manual step: {step}", task.id)
