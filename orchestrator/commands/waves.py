"""`matrix`, `attempt` and `land`: tasks are attempted on many machines, a wave at a time, and landed on one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

from orchestrator.agents.calling import Caller, require_budget
from orchestrator.agents.choosing import agents_for, require_installed, with_installed_agent
from orchestrator.checks.task import Prover, Rejected
from orchestrator.commands.run import Ending, run_item
from orchestrator.errors import InputError, Paused
from orchestrator.items.item import Item, unrecorded
from orchestrator.items.target import resolve_started
from orchestrator.items.transaction import Transaction
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import Failure
from orchestrator.journal.records import Noted
from orchestrator.plan.model import Task
from orchestrator.progress import Listener, Progress
from orchestrator.repo.folders import make_local
from orchestrator.tasks.attempt import attempt
from orchestrator.tasks.ready import AttemptHistory
from orchestrator.tasks.waves import SUFFIX, next_attempts, shared_item, take_handover, write_handover
from orchestrator.text import count, listing, one_line

MOST_JOBS = 256
"""GitHub refuses a larger matrix."""


class Job(Struct):
    task: str
    title: str
    attempt: int
    key: str
    """Unique in the wave, and fit to be part of an artifact's name."""


class Matrix(Struct):
    item: str
    branch: str
    include: list[Job]
    later: int
    """The ready tasks that are left for another wave."""


class Attempted(Struct):
    item: str
    task: str
    attempt: int
    file: str
    failure: Failure | None


class WaveResult(NamedTuple):
    ending: Ending
    more: bool
    """Whether another wave has anything new to try."""
    stalled: bool
    """Tasks can start, but this wave brought no attempt, and another would only do the same."""


def matrix_of(space: Workspace, item: Item) -> Matrix:
    ready = next_attempts(space, item)
    alone = [each for each in ready if each.next_is_alone]
    chosen = alone[:1] or ready[: min(space.options.jobs or MOST_JOBS, MOST_JOBS)]
    jobs = [
        Job(each.task.id, one_line(each.task.title, 60), each.next_number, str(n)) for n, each in enumerate(chosen, 1)
    ]
    return Matrix(item.id, item.branch, jobs, len(ready) - len(jobs))


def attempt_task(space: Workspace, target: str | None, folder: Path) -> Attempted:
    """One agent call on one task, and its checks. The change goes into a file, and no branch moves."""
    space.project.require_person("attempt")
    space.project.repo.user()
    item = shared_item(space, target)
    task = item.board.task(space.options.task or "")
    if not (history := next((each for each in next_attempts(space, item) if each.task.id == task.id), None)):
        message = f"task {task.id} is not waiting for an attempt"
        raise InputError("not-ready", message, hint=f"phasegate matrix {item.target}")
    agents = agents_for(item, with_installed_agent(item, space.options))._replace(reviewers={})
    if not agents.implementer:
        hint = "Install claude, codex, gemini or opencode, or add --agent-cmd COMMAND."
        raise Paused("no-agent", f"task {task.id} needs an agent, and none was given or is installed", hint=hint)
    require_installed(agents)
    folder.mkdir(parents=True, exist_ok=True)
    make_local(space.project.local)
    space.work_on(item.state.started.base)
    require_budget(item, task.id)
    space.say(Progress("info", f"started attempt {history.next_number}: {one_line(task.title, 100)}", task.id))
    saved = attempt(Caller(space, agents), item, history)
    failure = saved.attempt.failure or _why_unproved(space, item, task, saved.commit)
    file = write_handover(
        item, history, saved._replace(attempt=structs.replace(saved.attempt, failure=failure)), folder
    )
    # The file is the attempt now. If it were kept here too, it would count twice when this clone lands it.
    item.attempts.remove(saved)
    return Attempted(item.id, task.id, history.next_number, str(file), failure)


def _why_unproved(space: Workspace, item: Item, task: Task, commit: str) -> Failure | None:
    """Failing here spares the one machine that lands. A red baseline is left for that one to weigh."""
    with space.pool.lease(item.tip, bare=True) as worktree:
        try:
            if not worktree.apply(commit):
                Prover(space, item, task, item.tip, worktree).prove()
        except Rejected as rejected:
            return None if rejected.failure.kind == "baseline" else rejected.failure
    return None


def land_wave(space: Workspace, target: str | None, paths: Sequence[Path]) -> WaveResult:
    """Check the changes of a wave again, land those that pass, and take the item as far as it goes."""
    project, options, say = space.project, space.options, space.say
    project.require_person("land")
    project.require_committable()
    item = shared_item(space, target)
    before = next_attempts(space, item)
    taken = list(_take(item, before, paths, say))
    try:
        ending = run_item(project, item.id, options, say)
    finally:
        if options.remote:
            project.remote(options.remote).mirror_refs(item.attempts.prefix)
    item = resolve_started(project, item.id)
    if taken and not item.state.completed and unrecorded(item):
        # A wave in which nothing landed has made no record, and this machine may not be here for the next one.
        noted = Noted("note", f"a wave made failed attempts at task {listing(taken)}", project.repo.user())
        Transaction.begin(item, space).record("count a wave's spending", lambda _: noted)
    # Attempts and review rounds are limited, and each wave that calls for another has used up one or the other.
    after = _attempts_of(next_attempts(space, item))
    more = bool(after) and bool(taken or after - _attempts_of(before))
    return WaveResult(ending, more, bool(after) and not more)


def _attempts_of(found: list[AttemptHistory]) -> set[tuple[str, int]]:
    return {(history.task.id, history.next_number) for history in found}


def _take(item: Item, awaited: list[AttemptHistory], paths: Sequence[Path], say: Listener) -> Iterator[str]:
    """One bad file does not hold back the others."""
    waiting = {history.task.id: history for history in awaited}
    files = [file for path in paths for file in (sorted(path.rglob(f"*{SUFFIX}")) if path.is_dir() else [path])]
    say(Progress("info", f"{count(len(files), 'attempt')} handed over"))
    for file in files:
        try:
            task, attempt = take_handover(item, waiting, file)
        except InputError as error:
            say(Progress("warn", f"left out {file.name}: {error.message}"))
            continue
        if attempt.dropped:
            say(Progress("warn", f"dropped its changes to {listing(attempt.dropped)}", task))
        if attempt.failure:
            say(Progress("bad", f"attempt {attempt.number}: {attempt.failure.summary}", task, attempt.failure.output))
        yield task
