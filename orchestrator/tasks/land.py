"""Puts a change on the tip, proves it there, and commits it with its ticks, its record and the log."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from orchestrator.agents.calling import Caller
from orchestrator.checks.task import Proof, Prover, Rejected
from orchestrator.errors import Paused
from orchestrator.items.change import own_change
from orchestrator.items.item import ITEM_TRAILER, Item
from orchestrator.items.messages import task_message
from orchestrator.items.transaction import Candidate, Edits, Transaction
from orchestrator.journal.evidence import Attempt, CheckResult, Failure, Flag
from orchestrator.journal.records import Landed
from orchestrator.plan.model import Task, names
from orchestrator.progress import Progress
from orchestrator.repo.attempts import SavedAttempt
from orchestrator.repo.worktrees.receipts import KEPT
from orchestrator.repo.worktrees.worktree import HookRefused, Worktree
from orchestrator.review.findings import in_short
from orchestrator.review.reviewers import TaskReview, review_task
from orchestrator.tasks.leaks import find_local_paths, find_secrets
from orchestrator.text import count, listing, printable

_HOOK_ROUNDS = 3


def land(
    tx: Transaction, caller: Caller, task: Task, saved: Sequence[SavedAttempt], handed: Mapping[str, bytes] = {}
) -> None:
    """Land the last of `saved`. With none, the task was ticked by hand and its code is on the branch already."""
    item, commit = tx.item, saved[-1].commit if saved else ""
    if failure := _why_no_change(item, task, saved):
        raise Rejected(failure)
    is_on_tip = bool(commit) and item.project.repo.objects.id(f"{commit}^") == item.tip
    attempts = tuple(replace(each.attempt, report=in_short(each.attempt.report)) for each in saved)
    with tx.space.pool.lease(item.tip, tree=commit if is_on_tip else "", bare=True) as worktree:
        if commit and not is_on_tip and (conflicts := worktree.apply(commit)):
            summary = f"it conflicts with work that landed meanwhile, in {printable(listing(conflicts))}"
            raise Rejected(Failure("conflict", summary))
        for _ in range(_HOOK_ROUNDS):
            tree = worktree.tree()
            records = _prove(caller, item, worktree, task, attempts)
            candidate = _prepare(tx, worktree, tree, task, records, Edits(handed=handed))
            if item.code(candidate.item.tip) == item.code(tree):
                _publish(tx, task, candidate, records)
                return
            tx.say(Progress("info", "a git hook rewrote the code, so the checks run again", task.id))
            worktree.unstage(item.tip, item.own_paths)
            worktree.reset(item.tip, worktree.tree())
    raise Paused(
        "hook-unsettled",
        f"a git hook rewrites the code on every commit, so task {task.id} cannot land as it was checked",
        hint="Make the hook leave its own output alone, then run again. Finished work is kept.",
    )


def _why_no_change(item: Item, task: Task, saved: Sequence[SavedAttempt]) -> Failure | None:
    if not saved:
        return Failure("no-change", why) if not task.checks and (why := _why_untouched(item, task)) else None
    repo, (attempt, commit, _) = item.project.repo, saved[-1]
    if repo.tree_of(commit) != repo.tree_of(f"{commit}^") or not (task.changes or task.falsifiers):
        return None
    expected = f"names {listing(task.changes, 4)}" if task.changes else "has a falsifier"
    return Failure("no-change", f"{attempt.by or 'the agent'} changed nothing, but the task {expected}", attempt.report)


def _prove(caller: Caller, item: Item, worktree: Worktree, task: Task, attempts: tuple[Attempt, ...]) -> list[Landed]:
    """A record for each task that lands. The first has what they share."""
    space, tree, changes = caller.space, worktree.tree(), worktree.staged(item.tip)
    if failure := find_secrets(item.project, item.tip, changes) or find_local_paths(item.project, worktree, changes):
        raise Rejected(failure)
    # Where the work is on the branch already, only the item's base is known to lack it.
    proof = Prover(space, item, task, item.tip if attempts else own_change(item).start, worktree).prove(attempts)
    review = (
        review_task(caller, item, worktree, tree, task, attempts[-1].number, proof.checks) if attempts else TaskReview()
    )
    if review.failure:
        raise Rejected(review.failure)
    files = tuple(printable(change.path) for change in changes)
    first, *others = (_record(item, each, bool(attempts), proof, files) for each in item.board.members(task))
    first = _with_unlanded(item, task, first, attempts)
    flags = (*first.flags, *proof.flags, *review.flags, *(flag for attempt in attempts for flag in attempt.flags))
    if attempts and (limit := attempts[-1].stopped):
        flags += (Flag("stopped", f"its agent was stopped {limit}, so it may not have finished", first.task),)
    first = replace(first, attempts=attempts, flags=flags, passed_by=review.passed_by, deferred=review.deferred)
    return [first, *(replace(record, landed_with=first.task) for record in others)]


def _prepare(
    tx: Transaction, worktree: Worktree, tree: str, task: Task, records: list[Landed], edits: Edits
) -> Candidate:
    landed = tx.item.after(*records)
    for each in tx.item.board.members(task):
        # One that is still to be confirmed is ticked by the archive.
        if records[0].attempts or each.by_person != "confirm":
            landed = landed.with_ticked(each)
    worktree.ready_to_commit(tree, landed.tip)
    try:
        return tx.prepare(worktree, landed, task_message(tx.item, task), edits)
    except HookRefused as refusal:
        if refusal.is_of_message:
            raise
        raise Rejected(Failure("hook", "a git hook refused the commit", refusal.output)) from None


def _publish(tx: Transaction, task: Task, candidate: Candidate, records: list[Landed]) -> None:
    tx.publish(candidate)
    tx.commits.update({record.task: tx.item.tip for record in records})
    tx.say(Progress("good", f"landed as {tx.item.tip[:8]}, {count(len(records[0].files), 'file')} changed", task.id))
    for flag in (flag for record in records for flag in record.flags):
        tx.say(Progress("warn", f"flag: {flag.text}", flag.task))


def _record(item: Item, task: Task, is_attempted: bool, proof: Proof, files: tuple[str, ...]) -> Landed:
    own = tuple(result for result in proof.checks if result.command in item.board.checks_for(task))
    falsified = tuple(result for result in proof.falsified if result.command in task.falsifiers)
    flags = tuple(_flags(item, task, is_attempted, own, files))
    return Landed(
        task.id, (), own, files, flags, falsified=falsified, debts=proof.debts, broke=proof.broke, edited=proof.edited
    )


def _with_unlanded(item: Item, task: Task, landed: Landed, attempts: Sequence[Attempt]) -> Landed:
    """A later attempt may have made room for a file, as by editing .gitignore."""
    last = {path: attempt for attempt in attempts for path in attempt.unlanded if path not in landed.files}
    if not last:
        return landed
    attempt = max(last.values(), key=lambda attempt: attempt.number)
    kept = item.transcript(task.id, f"attempt-{attempt.number}", KEPT).relative_to(item.project.root)
    where = f"it is in the checkout of {attempt.by}" if attempt.by else f"a copy is in {kept}/"
    text = (
        f"{listing(last)} did not land: git ignores it, it is in a submodule, or it is not a task's to change; {where}"
    )
    return replace(landed, unlanded=tuple(last), flags=(*landed.flags, Flag("unlanded", text, landed.task)))


def _flags(
    item: Item, task: Task, is_attempted: bool, results: Sequence[CheckResult], files: Sequence[str]
) -> Iterator[Flag]:
    if task.by_person == "confirm" and not (is_attempted or task.done):
        yield Flag("manual", f"manual step: {task.title}", task.id)
    if not (results or task.by_person):
        yield Flag("no-check", "it has no check, so nothing shows that it works", task.id)
    is_proved = any(result.proves for result in results)
    for result in results:
        if result.is_hollow and (result.command in task.checks or not is_proved):
            yield Flag("no-tests", f"`{result.command}` ran no test, so it shows nothing", task.id)
    if is_attempted and not (files or task.by_person):
        yield Flag("no-change", "it changed nothing", task.id)
    if not is_attempted and (why := _why_untouched(item, task)):
        yield Flag("no-change", f"it was ticked by hand, and {why}", task.id)
    for step in task.manual:
        yield Flag("manual", f"manual step: {step}", task.id)


def _why_untouched(item: Item, task: Task) -> str | None:
    """For a box that was ticked by hand: the task names files, and no commit that could be its work changed any."""
    if not task.changes:
        return None
    paths = item.project.repo.paths_changed(
        item.tip, item.state.started.base, own_change(item).base, without_trailer=ITEM_TRAILER
    )
    # It may be a task that landed, and has been reworded since.
    paths += [path for key, landed in item.state.landed.items() if key not in item.board.tasks for path in landed.files]
    if any(names(task, path) for path in paths):
        return None
    return f"no commit of yours changes {listing(task.changes, 4)}, which it names"
