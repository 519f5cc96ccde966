"""Gets from two sides to a result that is proved. What git cannot settle is a task for the agent, or for a person."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from orchestrator.agents.calling import Caller, require_budget
from orchestrator.agents.choosing import remarks_on, require_installed
from orchestrator.checks.task import Rejected
from orchestrator.errors import Failed, Paused
from orchestrator.items.item import Item
from orchestrator.items.locks import has_tool, relock
from orchestrator.journal.evidence import Failure
from orchestrator.journal.records import SYNC_TASK
from orchestrator.plan.model import Task
from orchestrator.progress import Progress
from orchestrator.repo.attempts import SavedAttempt, label_of
from orchestrator.repo.history import History
from orchestrator.repo.repository import SUBMODULE
from orchestrator.runners.installers import is_offline
from orchestrator.sync.combining import Combined, Sides
from orchestrator.sync.proving import Proved, checks_so_far, prove
from orchestrator.tasks.attempt import attempt, out_of_bounds
from orchestrator.tasks.ready import NEED_A_PERSON, AttemptHistory
from orchestrator.text import listing, printable

_MOST_COMMITS = 10
_MOST_FILES = 20


class Settled(NamedTuple):
    proved: Proved
    conflicts: list[str]
    attempts: Sequence[SavedAttempt] = ()


def settle(sides: Sides, caller: Caller) -> Settled:
    combined, failure = sides.combine(), None
    if not (to_edit := [path for path in combined.conflicts if not has_tool(path)]):
        try:
            return Settled(_judged(sides, combined, combined.sound), combined.conflicts)
        except Rejected as rejected:
            failure = rejected.failure
    if not caller.agents.implementer or _is_for_person(sides, to_edit) or (failure and failure.kind == "baseline"):
        raise _by_hand(sides, combined, failure)
    require_installed(caller.agents._replace(reviewers={}))
    for remark in remarks_on(caller.agents, sides.space.options):
        sides.space.say(Progress("info", remark))
    return _by_agent(sides, caller, combined, _task(sides, combined, failure))


def _judged(sides: Sides, combined: Combined, commit: str) -> Proved:
    written = sides.item.project.repo.changes(combined.sound, commit)
    if marked := sides.with_markers(commit, [change.path for change in written]):
        raise Rejected(Failure("conflict", f"conflict markers are left in {printable(listing(marked))}"))
    repo = sides.item.project.repo
    for path in (path for path in combined.conflicts if has_tool(path) and repo.objects.id(f"{commit}:{path}")):
        commit = _with_lock(sides, commit, path)
    return prove(sides, repo.tree_of(commit), written)


def _with_lock(sides: Sides, commit: str, path: str) -> str:
    """A lock file is not edited. Its tool makes it again, from the base's copy and the merged manifest."""
    space, transcript = sides.space, sides.item.transcript(SYNC_TASK, f"{path}.txt")
    with space.pool.lease(commit, bare=True) as worktree:
        if not (failure := relock(space, worktree, path, transcript)):
            space.say(Progress("info", f"made {path} again with its tool"))
            return space.project.repo.scratch_commit(worktree.tree(), commit)
        worktree.reset(sides.base.commit)
        if not is_offline(failure.output) and not relock(space, worktree, path, transcript):
            raise Rejected(failure)
    message = f"{path} conflicts, and cannot be made again here: {failure.summary}\n{failure.output}".rstrip()
    raise Paused(
        "lock-tool", message, hint=f"Install that tool or mend it, then again: phasegate sync {sides.item.target}"
    )


def _by_agent(sides: Sides, caller: Caller, combined: Combined, task: Task) -> Settled:
    """Attempts are kept, so an answer that was paid for is judged again before another is asked for."""
    item, say, limit = replace(sides.item, tip=combined.sound), sides.space.say, sides.space.limits.attempts
    for number in range(1, limit + 1):
        history = AttemptHistory(item, task, item.attempts.by_label().get(label_of(task), []), limit)
        if history.can_land:
            saved = history.pending[-1]
        else:
            require_budget(item, task.id)
            say(Progress("info", f"started{f' (attempt {number} of {limit})' * (number > 1)}: {task.title}", task.id))
            saved = attempt(caller, item, history, start=combined.marked)
        if not (
            failure := saved.attempt.failure
            or _crash(item, saved, [combined.marked, *(each.commit for each in history.failed)])
        ):
            try:
                return Settled(_judged(sides, combined, saved.commit), combined.conflicts, [*history.failed, saved])
            except Rejected as rejected:
                failure = rejected.failure
        if failure.kind == "baseline":
            break
        item.attempts.revise(saved, structs.replace(saved.attempt, failure=failure))
        say(Progress("bad", failure.summary, task.id, "" if failure.kind == "check" else failure.output))
        if failure.kind in NEED_A_PERSON:
            break
    raise _by_hand(sides, combined, failure)


def _crash(item: Item, saved: SavedAttempt, earlier: Sequence[str]) -> Failure | None:
    """A conflict that has no markers would otherwise look settled."""
    repo, made = item.project.repo, saved.attempt
    if made.exit_code and repo.tree_of(saved.commit) == repo.tree_of(earlier[-1]):
        return Failure("crash", f"the agent exited {made.exit_code} and changed nothing", made.error)
    return None


def _is_for_person(sides: Sides, paths: Sequence[str]) -> bool:
    """An agent may not change the plan or the settings, and cannot move a submodule."""
    changes = [
        change for change in sides.item.project.repo.changes(sides.item.tip, sides.base.commit) if change.path in paths
    ]
    return (
        any(map(sides.item.owns, paths))
        or bool(out_of_bounds(sides.item, changes))
        or any(SUBMODULE in (change.old_mode, change.new_mode) for change in changes)
    )


def _task(sides: Sides, combined: Combined, failure: Failure | None) -> Task:
    item, repo, base = sides.item, sides.item.project.repo, sides.base
    paths = [path for path in combined.conflicts if not has_tool(path)]
    ours, theirs = History(repo, item.tip), History(repo, base.commit)
    shown = paths[:_MOST_FILES]
    commits = theirs.commits(sides.fork, paths=shown, options=["--no-merges", f"--max-count={_MOST_COMMITS}"])
    landed = (task for task in item.board.tasks.values() if task.id in item.state.landed)
    text = item.project.templates.prompt(
        "sync.md",
        base=base.name,
        conflicts=paths,
        locks=list(filter(has_tool, combined.conflicts)),
        failure=failure,
        tasks=[task for task in landed if not paths or {*paths} & {*item.state.landed[task.id].files}],
        messages=[History(repo, commit).message() for commit in commits],
        ours=ours.patch(sides.fork, shown),
        theirs=theirs.patch(sides.fork, shown),
    )
    title = f"Combine this work ({item.code()[:8]}) with {base.name} ({base.commit[:8]})"
    return Task(SYNC_TASK, title, text=text, changes=tuple(paths), checks=tuple(checks_so_far(item)))


def _by_hand(sides: Sides, combined: Combined, failure: Failure | None) -> Failed:
    item, base = sides.item, sides.base.name
    again = f"phasegate sync {item.target}" + (f" --base {shlex.quote(base)}" if sides.moved else "")
    if not failure:
        message = f"{base} conflicts with {item.id} in {listing(combined.conflicts, 50)}; nothing was changed"
    else:
        message = f"with {base} brought in, {failure.summary}; nothing was changed\n{failure.output}".rstrip()
    if failure and failure.kind == "baseline":
        return Failed(
            "check-failed", message, hint=f"Mend {base} first or, to go on flagged: {again} --accept-baseline"
        )

    steps = [] if item.project.repo.branch() == item.branch else [f"git switch {shlex.quote(item.branch)}"]
    if sides.rebase:
        steps.append(f"git rebase --onto {shlex.quote(base)} {sides.fork[:12]}")
    elif not sides.has_base:
        steps.append(f"git merge {shlex.quote(base)}")
    first = f"Run `{' && '.join(steps)}`, settle" if steps else "Settle"
    last = "`git rebase --continue`" if sides.rebase and combined.conflicts else "commit it"
    code = "check-failed" if failure and failure.kind == "check" else "merge-conflict"
    return Failed(code, message, hint=f"{first} that and {last}. Then: {again}")
