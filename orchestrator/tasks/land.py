"""Puts a change on the tip, proves it there, and commits it with its ticks, its record and the log.

The steps that settle a task: it lands, its tick is checked, or it is blocked. Each may move the branch.
"""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from orchestrator.checks.known_failures import KnownFailures
from orchestrator.checks.task import Proof, Prover, Rejected
from orchestrator.engine.context import Run
from orchestrator.errors import Paused
from orchestrator.items.cache import read_plan
from orchestrator.items.change import own_change
from orchestrator.items.item import ITEM_TRAILER, Item, saved_file
from orchestrator.items.transaction import Edits, task_message
from orchestrator.items.workspace import why_not_installed
from orchestrator.journal.evidence import Attempt, CheckResult, Failure, Flag
from orchestrator.journal.marks import asks_more
from orchestrator.journal.records import Blocked, Landed
from orchestrator.plan.model import Task, names
from orchestrator.progress import Progress
from orchestrator.repo.attempts import SavedAttempt
from orchestrator.repo.checkout import InTheWay
from orchestrator.repo.worktrees.receipts import KEPT
from orchestrator.repo.worktrees.worktree import HookRefused, Worktree
from orchestrator.review.reviewers import TaskReview, review_task
from orchestrator.tasks.leaks import find_local_paths, find_secrets
from orchestrator.tasks.ready import ReadySteps, members
from orchestrator.text import count, listing, printable

_HOOK_ROUNDS = 3


def land(run: Run, task: Task, drafts: Sequence[SavedAttempt], handed: Mapping[str, bytes] = {}) -> None:
    """Land the last of `drafts`. With none, the task was ticked by hand and its code is on the branch already."""
    if drafts:
        _require_change(run, task, drafts[-1])
    elif not task.checks and names_untouched_files(run.item, task):
        raise Rejected(Failure("no-change", _untouched(task)))
    repo, commit = run.item.project.repo, drafts[-1].commit if drafts else ""
    is_on_tip = bool(commit) and repo.objects.id(f"{commit}^") == run.item.tip
    with run.ledger.pool.lease(run.item.tip, tree=commit if is_on_tip else "", bare=True) as worktree:
        if commit and not is_on_tip and (conflicts := worktree.apply(commit)):
            summary = f"it conflicts with work that landed meanwhile, in {printable(listing(conflicts))}"
            raise Rejected(Failure("conflict", summary))
        for _ in range(_HOOK_ROUNDS):
            if _prove_and_commit(run, worktree, task, drafts, Edits(handed=handed)):
                return
            run.say(Progress("info", "a git hook rewrote the code, so the checks run again", task.id))
    raise Paused(
        "hook-unsettled",
        f"a git hook rewrites the code on every commit, so task {task.id} cannot land as it was checked",
        hint="Make the hook leave its own output alone, then run again. Finished work is kept.",
    )


def _prove_and_commit(run: Run, worktree: Worktree, task: Task, drafts: Sequence[SavedAttempt], edits: Edits) -> bool:
    """False if a hook changed the code. The worktree then holds the hook's version, to be proved in turn."""
    item, repo, tree = run.item, run.item.project.repo, worktree.tree()
    changes = repo.changes(item.tip, tree)
    if failure := find_secrets(item.project, item.tip, changes) or find_local_paths(item.project, worktree, changes):
        raise Rejected(failure)
    if warning := why_not_installed(run.ledger.pool, item.project, changes):
        run.say(Progress("warn", warning, task.id))
    # Where the work is on the branch already, only the item's base is known to lack it.
    proof = Prover(run, task, item.tip if drafts else own_change(item).start, tree).prove(worktree)
    files = tuple(printable(change.path) for change in changes)
    attempts = tuple(draft.attempt for draft in drafts)
    review = review_task(run, worktree, tree, task, attempts[-1].number, proof.checks) if attempts else TaskReview()
    if review.failure:
        raise Rejected(review.failure)
    first, *others = records = [_record(item, each, drafts, proof, files) for each in members(item, task)]
    records[0] = first = _with_unlanded(run, task, first, attempts)
    flags = (*(flag for record in records for flag in record.flags), *proof.flags, *review.flags)
    raised = (*first.flags, *proof.flags, *review.flags, *(flag for attempt in attempts for flag in attempt.flags))
    landed = item.after(
        replace(first, attempts=attempts, flags=raised, passed_by=review.passed_by, deferred=review.deferred),
        *(replace(record, landed_with=first.task) for record in others),
    )
    for each in members(item, task):
        landed = landed.with_ticked(each)
    worktree.ready_to_commit(tree, item.tip)
    try:
        commit = run.ledger.prepare(worktree, landed, task_message(item, task))
    except HookRefused as refusal:
        raise Rejected(Failure("hook", "a git hook refused the commit", refusal.output)) from None
    if item.code(commit) != item.code(tree):
        worktree.unstage(item.tip, item.own_paths)
        worktree.reset(item.tip, worktree.tree())
        return False
    run.ledger.publish(landed, commit, edits)
    run.ledger.commits.update({record.task: commit for record in records})
    run.say(Progress("good", f"landed as {commit[:8]}, {count(len(files), 'file')} changed", task.id))
    for flag in flags:
        run.say(Progress("warn", f"flag: {flag.text}", flag.task))
    return True


def _require_change(run: Run, task: Task, draft: SavedAttempt) -> None:
    repo = run.item.project.repo
    unchanged = repo.tree_of(draft.commit) == repo.tree_of(f"{draft.commit}^")
    if unchanged and (task.changes or task.falsifiers):
        expected = f"names {listing(task.changes, 4)}" if task.changes else "has a falsifier"
        raise Rejected(
            Failure(
                "no-change",
                f"{draft.attempt.by or 'the agent'} changed nothing, but the task {expected}",
                draft.attempt.report,
            )
        )


def _untouched(task: Task) -> str:
    return f"no commit of yours changes {listing(task.changes, 4)}, which it names"


def _record(item: Item, task: Task, drafts: Sequence[SavedAttempt], proof: Proof, files: tuple[str, ...]) -> Landed:
    own = tuple(result for result in proof.checks if result.command in item.checks_for(task))
    falsified = tuple(result for result in proof.falsified if result.command in task.falsifiers)
    flags = tuple(_flags(item, task, drafts, own, files))
    return Landed(task.id, (), own, files, flags, falsified=falsified, debts=proof.debts)


def _with_unlanded(run: Run, task: Task, landed: Landed, attempts: Sequence[Attempt]) -> Landed:
    """A later attempt may have made room for a file, as by editing .gitignore."""
    last = {path: attempt for attempt in attempts for path in attempt.unlanded if path not in landed.files}
    if not last:
        return landed
    attempt = max(last.values(), key=lambda attempt: attempt.number)
    kept = run.transcript(task.id, f"attempt-{attempt.number}", KEPT).relative_to(run.item.project.root)
    where = f"it is in the checkout of {attempt.by}" if attempt.by else f"a copy is in {kept}/"
    text = (
        f"{listing(last)} did not land: git ignores it, it is in a submodule, or it is not a task's to change; {where}"
    )
    return replace(landed, unlanded=tuple(last), flags=(*landed.flags, Flag("unlanded", text, landed.task)))


def _flags(
    item: Item, task: Task, drafts: Sequence[SavedAttempt], results: Sequence[CheckResult], files: Sequence[str]
) -> Iterator[Flag]:
    if not results:
        yield Flag("no-check", "it has no check, so nothing shows that it works", task.id)
    is_proved = any(result.proves for result in results)
    for result in results:
        if result.is_hollow and (result.command in task.checks or not is_proved):
            yield Flag("no-tests", f"`{result.command}` ran no test, so it shows nothing", task.id)
    if drafts and not files:
        yield Flag("no-change", "it changed nothing", task.id)
    if not drafts and names_untouched_files(item, task):
        yield Flag("no-change", f"it was ticked by hand, and {_untouched(task)}", task.id)
    for step in task.manual:
        yield Flag("manual", f"manual step: {step}", task.id)


def names_untouched_files(item: Item, task: Task) -> bool:
    """Whether the task names files to change, and no commit that could be its work has changed any."""
    if not task.changes:
        return False
    paths = item.project.repo.paths_changed(item.tip, item.state.started.base, without_trailer=ITEM_TRAILER)
    # It may be a task that landed, and has been reworded since.
    paths += [path for key, landed in item.state.landed.items() if key not in item.board.tasks for path in landed.files]
    return not any(names(task, path) for path in paths)


def land_draft(run: Run, agenda: ReadySteps, task: Task) -> None:
    drafts = agenda.tries(task).pending
    if _has_grown(run.item, task, drafts[-1]):
        # As after an interrupt, the work is carried on and no attempt is spent.
        agenda.keep(run.shelf.revise(drafts[-1], replace(drafts[-1].attempt, interrupted=True)))
        run.say(Progress("info", "it was reworded after its agent was briefed, so it goes back", task.id))
        return
    try:
        land(run, task, drafts)
    except Rejected as rejected:
        failure = rejected.failure
        agenda.keep(run.shelf.revise(drafts[-1], replace(drafts[-1].attempt, failure=failure)))
        if failure.kind not in ("check", "baseline"):
            run.say(Progress("bad", failure.summary, task.id, failure.output))
    except InTheWay as blocked:
        # The plan was edited while the checks ran. The next turn takes that in, and lands again.
        if blocked.paths != [run.item.plan_path] or not saved_file(run.item, run.item.plan_path):
            raise
    else:
        agenda.drop(drafts[-1])


def _has_grown(item: Item, task: Task, draft: SavedAttempt) -> bool:
    """Whether the plan now asks something of the task that the draft's agent was not told."""
    briefed = item.project.repo.objects.blob(f"{draft.commit}^:{item.plan_path}")
    if briefed is None or item.plan.reticked(item.plan_data, briefed):
        return False
    then = {each.id: each for each in read_plan(briefed, item.plan_path, may_be_empty=True).tasks}
    return any(asks_more(each, then[each.id]) for each in members(item, task) if each.id in then)


def check_tick(run: Run, agenda: ReadySteps, task: Task) -> None:
    run.say(Progress("info", "done by hand, so its checks run", task.id))
    try:
        land(run, task, [])
    except Rejected as rejected:
        run.false_ticks.add(task.id)
        run.say(Progress("bad", f"ticked, but not done: {rejected.failure.summary}", task.id))


def block(run: Run, agenda: ReadySteps, task: Task) -> None:
    tries = agenda.tries(task)
    attempts = tuple(draft.attempt for draft in tries.failed)
    flags, after = tuple(flag for each in attempts for flag in each.flags), f"after {count(len(attempts), 'attempt')}"
    assert attempts[-1].failure
    reason = attempts[-1].failure.summary + ("" if tries.need_a_person else f", {after}")
    run.ledger.commit(f"block task {task.id}", run.item.after(Blocked(task.id, reason, attempts, flags)))
    run.say(Progress("bad", f"blocked {after}; the last is on {run.shelf.ref(tries.failed[-1])}", task.id))


def revive(run: Run, agenda: ReadySteps) -> None:
    """Work that only a red baseline kept out is not paid for again once that is accepted."""
    allowance = KnownFailures(run.item.state)
    for task in run.item.board.ready() if allowance.accepted and allowance.red <= allowance.accepted else ():
        for draft in agenda.tries(task).ended_by("baseline"):
            agenda.keep(run.shelf.revise(draft, Attempt(draft.attempt.number + 1, 0, 0, draft.attempt.report)))
