"""`run`: start or resume an item, and take it as far as it can go."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from orchestrator.engine import presence
from orchestrator.engine.context import Run
from orchestrator.engine.crew import crew_for
from orchestrator.engine.driver import drive
from orchestrator.engine.ending import Ending, ending_of
from orchestrator.engine.item import Item
from orchestrator.engine.items.footing import footing_for
from orchestrator.engine.items.planfile import PlanFile
from orchestrator.engine.items.request import item_to_run
from orchestrator.engine.items.roster import Roster
from orchestrator.engine.items.stacking import joined, warn_of_missing
from orchestrator.engine.items.target import resolve_in
from orchestrator.engine.items.turn import require_turn
from orchestrator.engine.ledger import finish_cut_off_landing, make_local_folder
from orchestrator.engine.options import Options
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import Project
from orchestrator.engine.start import resume, start
from orchestrator.errors import Paused
from orchestrator.repo.pool import Pool
from orchestrator.text import count


def run_item(project: Project, target: str | None, options: Options, say: Listener, *, apart: bool = False) -> Ending:
    """`apart` keeps a new item clear of every item that it does not wait for, whichever branch is checked out."""
    project.require_person("run")
    project.require_committable()
    finish_cut_off_landing(project)
    roster = Roster(project)
    found = resolve_in(roster.catalog, target)
    earlier = require_turn(roster, found)
    footing = footing_for(roster.catalog, earlier, options, apart=apart) if isinstance(found, PlanFile) else None
    item = item_to_run(project, found, options, footing)
    if item.state.completed:
        Pool(project.repo).clear()
        return ending_of(item, options)
    crew_for(item, options)
    if isinstance(found, PlanFile) and item.phase.do == "tasks":
        require_agent(item, options)
    with holding(item):
        if footing:
            item = item_to_run(project, found, options, joined(item, footing, say))
        ledger = start(item, found, say, options) if isinstance(found, PlanFile) else resume(found, say, options)
        run = Run(ledger, options, say)
        _announce_checks(item, say)
        warn_of_missing(roster.catalog, run.item, earlier, say)
        drive(run)
    if run.item.state.completed:
        ledger.pool.clear()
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
    ready = [task for task in item.board.ready() if options.task in (None, task.id)]
    if ready and not options.no_agent and not crew_for(item, options).implementer:
        raise Paused(
            "no-agent",
            f"task {ready[0].id} needs an agent, and none was given",
            hint="Add --agent-cmd COMMAND, which gets each task on stdin. To do the tasks yourself, add --no-agent.",
        )


def _announce_checks(item: Item, say: Listener) -> None:
    for check in item.state.rules.project_checks:
        if check.source == "evident":
            say(Progress("info", f"no project check was given, so using this repository's tests: `{check.command}`"))
    if unchecked := [task for task in item.board.open() if not item.checks_for(task)]:
        text = f"{count(len(unchecked), 'task')} will land flagged, with no check. Give one with --check COMMAND"
        say(Progress("warn", text))
