"""`matrix`, `attempt` and `land`: tasks are attempted on many machines, a wave at a time, and landed on one.

`attempt`: one agent call on one task, and its checks. The change goes into a file, and no branch moves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

from orchestrator.agents.calling import require_budget
from orchestrator.agents.choosing import agents_for, require_installed, with_installed_agent
from orchestrator.checks.task import Prover, Rejected
from orchestrator.commands.run import run_item
from orchestrator.engine.context import Run
from orchestrator.errors import InputError, Paused
from orchestrator.items.item import Item, unrecorded
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_started
from orchestrator.items.transaction import Transaction
from orchestrator.journal.evidence import Failure
from orchestrator.journal.records import Noted
from orchestrator.progress import Listener, Progress
from orchestrator.repo.attempts import SavedAttempt
from orchestrator.status.status import Ending
from orchestrator.tasks.attempt import attempt
from orchestrator.tasks.waves import (
    SUFFIX,
    NextAttempt,
    attempts_of,
    next_attempts,
    shared_item,
    take_handover,
    write_handover,
)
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


def matrix_of(item: Item, options: Options) -> Matrix:
    ready = next_attempts(item, options)
    chosen = [turn for turn in ready if turn.alone][:1] or ready[: min(options.jobs or MOST_JOBS, MOST_JOBS)]
    jobs = [Job(turn.task.id, one_line(turn.task.title, 60), turn.number, str(n)) for n, turn in enumerate(chosen, 1)]
    return Matrix(item.id, item.branch, jobs, len(ready) - len(jobs))


def attempt_task(project: Project, target: str | None, options: Options, folder: Path, say: Listener) -> Attempted:
    project.require_person("attempt")
    project.repo.user()
    item = shared_item(project, target, options.remote)
    turn = _turn_of(item, options)
    options = with_installed_agent(item, replace(options, remote=None))
    crew = agents_for(item, options)._replace(reviewers={})
    if not crew.implementer:
        hint = "Install claude, codex, gemini or opencode, or add --agent-cmd COMMAND."
        raise Paused("no-agent", f"task {turn.task.id} needs an agent, and none was given or is installed", hint=hint)
    require_installed(crew)
    folder.mkdir(parents=True, exist_ok=True)
    run = Run(Transaction(item, options.timeout), options, say)
    require_budget(run, turn.task.id)
    say(Progress("info", f"started attempt {turn.number}: {one_line(turn.task.title, 100)}", turn.task.id))
    draft = attempt(run, item, crew.implementer, turn.task, turn.number, turn.earlier)
    failure = draft.attempt.failure or _why_unproved(run, turn, draft)
    file = write_handover(item, turn, draft._replace(attempt=structs.replace(draft.attempt, failure=failure)), folder)
    # The file is the attempt now. On the shelf too, it would count twice if this clone also lands it.
    run.shelf.remove(draft)
    return Attempted(item.id, turn.task.id, turn.number, str(file), failure)


def _turn_of(item: Item, options: Options) -> NextAttempt:
    task = item.board.task(options.task or "")
    if turn := next((turn for turn in next_attempts(item, options) if turn.task.id == task.id), None):
        return turn
    message = f"task {task.id} is not waiting for an attempt"
    raise InputError("not-ready", message, hint=f"phasegate matrix {item.target}")


def _why_unproved(run: Run, turn: NextAttempt, draft: SavedAttempt) -> Failure | None:
    """Failing here spares the one machine that lands. A red baseline is left for that one to weigh."""
    with run.ledger.pool.lease(run.item.tip, bare=True) as worktree:
        if worktree.apply(draft.commit):
            return None
        tree = worktree.tree()
        try:
            Prover(run, turn.task, run.item.tip, tree).prove(worktree)
        except Rejected as rejected:
            return None if rejected.failure.kind == "baseline" else rejected.failure
    return None


def land_wave(
    project: Project, target: str | None, paths: Sequence[Path], options: Options, say: Listener
) -> WaveResult:
    project.require_person("land")
    project.require_committable()
    item = shared_item(project, target, options.remote)
    before = next_attempts(item, options)
    taken = list(_take(item, before, paths, say))
    try:
        ending = run_item(project, item.id, options, say)
    finally:
        if options.remote:
            project.remote(options.remote).mirror_refs(attempts_of(item).prefix)
    item = resolve_started(project, item.id)
    if taken and not item.state.completed and unrecorded(project, item.state):
        # A wave in which nothing landed has made no record, and this machine may not be here for the next one.
        noted = Noted("note", f"a wave made failed attempts at task {listing(taken)}", project.repo.user())
        Transaction(item, options.timeout, options.remote).record("count a wave's spending", lambda _: noted)
    # Attempts and review rounds are limited, and each wave that calls for another has used up one or the other.
    after = _attempts_of(next_attempts(item, options))
    more = bool(after) and bool(taken or after - _attempts_of(before))
    return WaveResult(ending, more, bool(after) and not more)


def _attempts_of(found: list[NextAttempt]) -> set[tuple[str, int]]:
    return {(turn.task.id, turn.number) for turn in found}


def _take(item: Item, awaited: list[NextAttempt], paths: Sequence[Path], say: Listener) -> Iterator[str]:
    """One bad file does not hold back the others."""
    waiting = {turn.task.id: turn for turn in awaited}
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
