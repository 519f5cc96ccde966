"""`run`: start or resume an item, and take it as far as it can go."""

from contextlib import nullcontext

from orchestrator.engine.actions.guards import holding
from orchestrator.engine.calls.crew import crew_for, remarks_on
from orchestrator.engine.claims import claims_on
from orchestrator.engine.driver import drive
from orchestrator.engine.item import Item
from orchestrator.engine.items.bases import fetch_destination, has_arrived
from orchestrator.engine.items.restacking import restack
from orchestrator.engine.ledger import Ledger
from orchestrator.engine.opening import Opening
from orchestrator.engine.options import Options
from orchestrator.engine.outlook.ending import Ending, ending_of
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import Project
from orchestrator.engine.pulls.following import follow
from orchestrator.engine.worktrees import pool_for
from orchestrator.errors import Paused
from orchestrator.plan.typos import misspelt_fields
from orchestrator.process.withheld import github_token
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
    item = opening.item
    if item.state.completed:
        item = _see_to_archived(item, options, say)
        pool_for(item.project).clear()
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
            restack(run.ledger, say)
            drive(run)
        follow(run.ledger, options.remote, say)
    if run.item.state.completed:
        if run.lane:
            run.lane.drop_all()
        run.ledger.pool.clear()
        run.memory.clear()
    elif not run.false_ticks:
        require_agent(run.item, options)
    return ending_of(run.item, options, run.false_ticks)


def _see_to_archived(item: Item, options: Options, say: Listener) -> Item:
    """Until it is merged, its branch may still need a push, a new base, or its pull request brought up to date."""
    if not (options.remote or item.state.pull or item.state.started.stacked):
        return item
    if remote := options.remote or (item.state.pull and github_token() and "origin"):
        fetch_destination(item, item.project.remote(remote))
    with holding(item):
        # A branch that was deleted once it was merged is not pushed again.
        is_due = not has_arrived(item) or item.branch == item.state.started.base_branch
        is_shared = is_due and item.branch == item.state.started.branch
        ledger = Ledger(item, options.timeout, options.remote if is_shared else None)
        ledger.refresh()
        if is_due:
            restack(ledger, say)
        follow(ledger, options.remote, say)
    return ledger.item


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
    for task in item.board.open():
        for text in misspelt_fields(task):
            say(Progress("warn", text, task.id))
    if unchecked := [task for task in item.board.open() if not item.checks_for(task)]:
        text = f"{count(len(unchecked), 'task')} will land flagged, with no check. Give one with --check COMMAND"
        say(Progress("warn", text))
