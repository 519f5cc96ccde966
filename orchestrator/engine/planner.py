"""Has the agent write the document of the phase that the item is in. It may change nothing else."""

from orchestrator.agents.command import Call, CommandAgent
from orchestrator.engine.context import Run
from orchestrator.engine.drafting import why_unwritten
from orchestrator.engine.item import Item
from orchestrator.engine.ledger import Edits
from orchestrator.engine.progress import Progress
from orchestrator.engine.rules import with_current_rules
from orchestrator.errors import Failed, InputError
from orchestrator.journal.records import Wrote
from orchestrator.plan.ticks import digest
from orchestrator.text import count, listing


def have_written(run: Run, agent: CommandAgent) -> None:
    item, name = run.item, run.item.state.phase
    path, problem = item.document(name), None
    with run.ledger.pool.lease(item.tip) as worktree:
        for number in range(1, run.limits.attempts + 1):
            run.say(Progress("info", f"the agent is writing {path}"))
            transcript = run.transcript(name, f"attempt-{number}")
            call = Call(item.id, "planner", name, number, _brief(item, problem), worktree.folder, transcript)
            reply = agent.call(run.shell, call)
            changes = {change.path: change.new for change in worktree.stage_all(item.tip)}
            if not changes:
                reply.require_started()
            if dropped := sorted(changes.keys() - {path}):
                run.say(Progress("warn", f"dropped its changes to {listing(dropped)}"))
            data = item.project.repo.objects.blob(changes[path]) if changes.get(path) else item.read(path)
            assert data is not None
            if not (problem := _problem(item, data)):
                break
            run.say(Progress("bad", problem, output=reply.errors))
        else:
            message = f"{problem}, after {count(run.limits.attempts, 'attempt')}"
            raise Failed("unwritten", message, hint=f"Write it yourself, then: phasegate run {item.target}")
    if path == item.plan_path:
        item = with_current_rules(item.with_plan(data), run.options)
    wrote = Wrote(name, item.phase.file, digest(data), "the planner agent")
    run.ledger.commit(f"write {item.phase.file}", item.after(wrote), Edits({path: data}))


def _problem(item: Item, data: bytes) -> str | None:
    try:
        lack = why_unwritten(item, item.state.phase, data) if data else "is empty"
    except InputError as error:
        return f"{error.message}. {error.hint}"
    return f"{item.document(item.state.phase)} {lack}" if lack else None


def _brief(item: Item, problem: str | None) -> str:
    name = item.state.phase
    return item.project.templates.prompt(
        "planner.md",
        title=item.plan.title,
        goal=item.plan.goal,
        document=item.document(name),
        is_plan=item.document(name) == item.plan_path,
        sections=item.phase.sections,
        earlier=[item.document(phase) for phase in item.workflow.before(name, "document")],
        landed=list(item.state.landed),
        rejection=item.state.owed.get(name),
        problem=problem,
    )
