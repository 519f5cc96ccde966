"""`run`: start or resume an item, and take it as far as it can go."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from filelock import FileLock, Timeout

from orchestrator.engine import presence
from orchestrator.engine.claims import claims_on
from orchestrator.engine.crew import crew_for, remarks_on
from orchestrator.engine.driver import drive
from orchestrator.engine.ending import Ending, ending_of
from orchestrator.engine.item import Item
from orchestrator.engine.ledger import make_local_folder
from orchestrator.engine.opening import Opening
from orchestrator.engine.options import Options
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import Project
from orchestrator.engine.sharing import level
from orchestrator.errors import Paused
from orchestrator.repo.pool import Pool
from orchestrator.repo.remote import Remote
from orchestrator.text import count


def run_item(project: Project, target: str | None, options: Options, say: Listener, *, apart: bool = False) -> Ending:
    """`apart` keeps a new item clear of every item that it does not wait for, whichever branch is checked out."""
    project.require_person("run")
    try:
        return _run(Opening(project, target, options, apart=apart), options, say)
    except Paused as pause:
        if not options.remote or pause.code != "branch-moved":
            raise
    say(Progress("info", "another lane started it first"))
    return _run(Opening(project, target, options, apart=apart), options, say)


def _run(opening: Opening, options: Options, say: Listener) -> Ending:
    item, project = opening.item, opening.item.project
    if item.state.completed:
        if options.remote and item.branch == item.state.started.branch:
            level(project, Remote(project.repo, options.remote), item.branch)
        Pool(project.repo).clear()
        return ending_of(item, options)
    options = opening.engage_agents()
    if not item.is_started and item.phase.do == "tasks":
        require_agent(item, options)
    with holding(item):
        run = opening.open(say)
        for remark in remarks_on(crew_for(run.item, options), options):
            say(Progress("info", remark))
        _announce_checks(item, say)
        with run.lane.open() if run.lane else nullcontext():
            drive(run)
    if run.item.state.completed:
        if run.lane:
            run.lane.drop_all()
        run.ledger.pool.clear()
        run.memory.clear()
    elif not run.false_ticks:
        require_agent(run.item, options)
    return ending_of(run.item, options, run.false_ticks)


@contextmanager
def holding(item: Item) -> Iterator[None]:
    """One run at a time works on an item. The lock dies with the process, so a kill leaves none to clear."""
    make_local_folder(item.project)
    lock = FileLock(item.project.local / f"{item.id}.item.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        hint = f"Wait for it to end. To watch it: phasegate status {item.target}"
        raise Paused("item-busy", f"another run is working on {item.id}", hint=hint) from None
    try:
        presence.announce(item, [])
        yield
    finally:
        presence.withdraw(item)
        lock.release()


def require_agent(item: Item, options: Options) -> None:
    taken = claims_on(item)
    ready = [task for task in item.board.ready() if options.task in (None, task.id) and task.id not in taken]
    if ready and not options.no_agent and not crew_for(item, options).implementer:
        raise Paused(
            "no-agent",
            f"task {ready[0].id} needs an agent, and none was given or is installed",
            hint="Install claude, codex, gemini or opencode, or add --agent-cmd COMMAND, which gets each task on stdin."
            " To do the tasks yourself, add --no-agent.",
        )


def _announce_checks(item: Item, say: Listener) -> None:
    if item.state.rules.reviewers and not any(p.by and not p.optional for p in item.workflow.phases.values()):
        text = f"the {item.workflow.name} workflow calls its reviewer only for a flag or a raised tier"
        say(Progress("warn", f"{text}; `reviewed` always does"))
    for check in item.state.rules.project_checks:
        if check.source == "evident":
            say(Progress("info", f"no project check was given, so using this repository's tests: `{check.command}`"))
    if unchecked := [task for task in item.board.open() if not item.checks_for(task)]:
        text = f"{count(len(unchecked), 'task')} will land flagged, with no check. Give one with --check COMMAND"
        say(Progress("warn", text))
