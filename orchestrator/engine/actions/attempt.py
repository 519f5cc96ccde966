"""`attempt`: one agent call on one task, and its checks. The change goes into a file, and no branch moves."""

from dataclasses import replace
from pathlib import Path

from msgspec import Struct, structs

from orchestrator.engine.calls.budget import require_budget
from orchestrator.engine.calls.crew import crew_for, require_installed, with_installed_agent
from orchestrator.engine.context import Run
from orchestrator.engine.item import Item
from orchestrator.engine.ledger import Ledger
from orchestrator.engine.options import Options
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import Project
from orchestrator.engine.proving.task import Prover, Rejected
from orchestrator.engine.tasks.attempt import attempt
from orchestrator.engine.waves.handover import write_handover
from orchestrator.engine.waves.wave import Turn, shared_item, turns
from orchestrator.errors import InputError, Paused
from orchestrator.journal.evidence import Failure
from orchestrator.repo.shelf import Draft
from orchestrator.text import one_line


class Attempted(Struct):
    item: str
    task: str
    attempt: int
    file: str
    failure: Failure | None


def attempt_task(project: Project, target: str | None, options: Options, folder: Path, say: Listener) -> Attempted:
    project.require_person("attempt")
    project.repo.user()
    item = shared_item(project, target, options.remote)
    turn = _turn_of(item, options)
    options = with_installed_agent(item, replace(options, remote=None))
    crew = crew_for(item, options)._replace(reviewers={})
    if not crew.implementer:
        hint = "Install claude, codex, gemini or opencode, or add --agent-cmd COMMAND."
        raise Paused("no-agent", f"task {turn.task.id} needs an agent, and none was given or is installed", hint=hint)
    require_installed(crew)
    folder.mkdir(parents=True, exist_ok=True)
    run = Run(Ledger(item, options.timeout), options, say)
    require_budget(run, turn.task.id)
    say(Progress("info", f"started attempt {turn.number}: {one_line(turn.task.title, 100)}", turn.task.id))
    draft = attempt(run, item, crew.implementer, turn.task, turn.number, turn.earlier)
    failure = draft.attempt.failure or _why_unproved(run, turn, draft)
    file = write_handover(item, turn, draft._replace(attempt=structs.replace(draft.attempt, failure=failure)), folder)
    # The file is the attempt now. On the shelf too, it would count twice if this clone also lands it.
    run.shelf.remove(draft)
    return Attempted(item.id, turn.task.id, turn.number, str(file), failure)


def _turn_of(item: Item, options: Options) -> Turn:
    task = item.board.task(options.task or "")
    if turn := next((turn for turn in turns(item, options) if turn.task.id == task.id), None):
        return turn
    message = f"task {task.id} is not waiting for an attempt"
    raise InputError("not-ready", message, hint=f"phasegate matrix {item.target}")


def _why_unproved(run: Run, turn: Turn, draft: Draft) -> Failure | None:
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
