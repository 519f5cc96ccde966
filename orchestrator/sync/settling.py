"""Gets from two sides to a result that is proved. What git cannot settle is a task for the agent, or for a person."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from orchestrator.agents.calling import Caller, require_budget
from orchestrator.agents.choosing import remarks_on, require_installed
from orchestrator.checks.baseline import acceptance, hold_baseline
from orchestrator.checks.known_failures import KnownFailures
from orchestrator.checks.runner import checking
from orchestrator.checks.task import Rejected
from orchestrator.errors import Failed, Paused
from orchestrator.items.faults import provide_for_change
from orchestrator.items.item import Item
from orchestrator.items.locks import has_tool, relock
from orchestrator.items.options import NO_OPTIONS
from orchestrator.items.rules import with_current_rules
from orchestrator.items.transaction import Transaction
from orchestrator.journal.evidence import Change, CheckResult, Failure
from orchestrator.journal.records import SYNC_TASK
from orchestrator.plan.model import Task
from orchestrator.progress import Progress
from orchestrator.repo.attempts import SavedAttempt, label_of
from orchestrator.repo.history import History
from orchestrator.repo.repository import SUBMODULE
from orchestrator.runners.cases import Observation
from orchestrator.runners.installers import is_offline
from orchestrator.sync.combining import Combined, Sides
from orchestrator.tasks.attempt import attempt, out_of_bounds
from orchestrator.tasks.leaks import find_local_paths
from orchestrator.tasks.ready import NEED_A_PERSON, AttemptHistory
from orchestrator.text import listing, printable

_MOST_COMMITS = 10
_MOST_FILES = 20


class Settled(NamedTuple):
    trial: Transaction
    """The item at a scratch commit that has the result, holding what was found. It is never published."""
    parents: list[str]
    checks: tuple[CheckResult, ...]
    conflicts: list[str]
    attempts: Sequence[SavedAttempt] = ()


def settle(sides: Sides, caller: Caller) -> Settled:
    combined, failure = sides.combine(), None
    if not (to_edit := combined.to_edit):
        try:
            return _judged(sides, combined, combined.sound)
        except Rejected as rejected:
            failure = rejected.failure
    if not caller.agents.implementer or _is_for_person(sides, to_edit) or (failure and failure.kind == "baseline"):
        raise _by_hand(sides, combined, failure)
    require_installed(caller.agents._replace(reviewers={}))
    for remark in remarks_on(caller.agents, sides.space.options):
        sides.space.say(Progress("info", remark))
    return _by_agent(sides, caller, combined, _task(sides, combined, failure))


def _judged(sides: Sides, combined: Combined, commit: str) -> Settled:
    written = sides.item.project.repo.changes(combined.sound, commit)
    if marked := sides.with_markers(commit, [change.path for change in written]):
        raise Rejected(Failure("conflict", f"conflict markers are left in {printable(listing(marked))}"))
    repo = sides.item.project.repo
    for path in (path for path in combined.conflicts if has_tool(path) and repo.objects.id(f"{commit}:{path}")):
        commit = _with_lock(sides, commit, path)
    return _proved(sides, combined, repo.tree_of(commit), written)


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
        given = history.failed[-1].commit if history.failed else combined.marked
        if not (failure := saved.attempt.failure or _crash(item, saved, given)):
            try:
                return _judged(sides, combined, saved.commit)._replace(attempts=[*history.failed, saved])
            except Rejected as rejected:
                failure = rejected.failure
        if failure.kind == "baseline":
            break
        item.attempts.revise(saved, structs.replace(saved.attempt, failure=failure))
        say(Progress("bad", failure.summary, task.id, "" if failure.kind == "check" else failure.output))
        if failure.kind in NEED_A_PERSON:
            break
    raise _by_hand(sides, combined, failure)


def _crash(item: Item, saved: SavedAttempt, given: str) -> Failure | None:
    """A conflict that has no markers would otherwise look settled."""
    repo, made = item.project.repo, saved.attempt
    if made.exit_code and repo.tree_of(saved.commit) == repo.tree_of(given):
        return Failure("crash", f"the agent exited {made.exit_code} and changed nothing", made.error)
    return None


def _is_for_person(sides: Sides, paths: Sequence[str]) -> bool:
    """An agent may not change the plan or the settings, and cannot move a submodule."""
    item = sides.item
    changes = [change for change in item.project.repo.changes(item.tip, sides.base.commit) if change.path in paths]
    is_submodule = any(SUBMODULE in (change.old_mode, change.new_mode) for change in changes)
    return is_submodule or any(map(item.owns, paths)) or bool(out_of_bounds(item, changes))


def _task(sides: Sides, combined: Combined, failure: Failure | None) -> Task:
    item, repo, base, paths = sides.item, sides.item.project.repo, sides.base, combined.to_edit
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
    return Task(SYNC_TASK, title, text=text, changes=tuple(paths), checks=tuple(_checks_so_far(item)))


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


def _proved(sides: Sides, combined: Combined, tree: str, written: Sequence[Change]) -> Settled:
    """All that the result has to show before the branch moves. `written` is what an agent changed."""
    space, project, parents = sides.space, sides.item.project, sides.parents(tree)
    item = replace(sides.item, tip=project.repo.scratch_commit(tree, *parents))
    with space.pool.lease(sides.base.commit, tree=tree, bare=True) as worktree:
        if failure := find_local_paths(project, worktree, written) or provide_for_change(worktree, sides.base.commit):
            raise Rejected(failure)

    item = item.with_plan(item.read(item.plan_path) or b"").after(*filter(None, [sides.moved]))
    trial = Transaction(with_current_rules(item, NO_OPTIONS), space)
    hold_baseline(trial)
    trial.hold(*acceptance(trial.item) if space.options.accept_baseline else ())
    item, known = trial.item, KnownFailures(trial.item.state)

    def weigh(seen: Observation) -> CheckResult:
        return structs.replace(seen.result, excuse=known.excuse(seen.result, known.debts))

    with checking(space, item, item.tip, SYNC_TASK) as runner:
        results = [runner.check(command, weigh) for command in _checks_so_far(item)]
    checks = tuple(each if each.holds else _unless_old(sides, item, each) for each in results)
    return Settled(trial, parents, checks, combined.conflicts)


def _checks_so_far(item: Item) -> list[str]:
    """The project's, and those of the tasks that are done, bar any that later work is known to have broken."""
    done = {command for task in item.board.not_skipped() if task.id in item.board.settled for command in task.checks}
    done -= {flag.check for flag in item.state.raised if flag.kind == "check-broken"}
    return [command for command in item.board.final_checks() if command in item.project_checks or command in done]


def _unless_old(sides: Sides, item: Item, result: CheckResult) -> CheckResult:
    """No agent is asked to mend what was broken before the two sides met."""
    command, summary = result.command, f"`{result.command}` {result.outcome}"
    if command in KnownFailures(item.state).red:
        raise Rejected(Failure("baseline", f"{summary}, and is red on {sides.base.name} itself", result.output))
    if command not in item.project_checks and not sides.has_base:
        with checking(sides.space, sides.item, sides.item.tip, SYNC_TASK, aside="before the sync") as runner:
            if not runner.check(command, lambda seen: seen.result).holds:
                return structs.replace(result, excuse="failed, as it did before the sync")
    raise Rejected(Failure("check", summary, result.output))
