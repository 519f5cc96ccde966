"""The `document` phase: over once its document has the required sections, and any review of it has passed."""

from orchestrator.agents.model import Agent
from orchestrator.engine.calls.planner import have_written
from orchestrator.engine.context import Outcome, Run
from orchestrator.engine.drafting import template_for, why_unwritten
from orchestrator.engine.item import Item
from orchestrator.engine.ledger import Edits
from orchestrator.engine.reviews.judging import judge
from orchestrator.engine.reviews.review import Review
from orchestrator.engine.rules import with_current_rules
from orchestrator.errors import Failed
from orchestrator.journal.records import Wrote
from orchestrator.plan.ticks import digest
from orchestrator.repo.history import History
from orchestrator.text import count


def advance(run: Run) -> Outcome | None:
    name = run.item.state.phase
    while _write(run, name):
        written = f"{run.item.phase.file} is written"
        if not run.item.phase.by:
            return Outcome("pass", written)
        outcome = judge(run)
        if not outcome or outcome.back_to != name:
            return outcome and Outcome(outcome.name, f"{written}; {outcome.reason}", *outcome[2:])
    return None


def why_stale(item: Item, phase: str) -> str | None:
    written = item.state.written.get(phase)
    if not written or written.digest != _digest(item, phase):
        return f"{item.workflow.phases[phase].file} was edited"
    return Review(item, phase).gate.why_shut() if item.workflow.phases[phase].by else None


def _write(run: Run, name: str) -> bool:
    """False if it is left for a person to write."""
    item, path = run.item, run.item.document(name)
    if item.read(path) is None:
        run.ledger.commit(f"add {item.phase.file}", item, Edits({path: template_for(item, name)}))
        item = run.item
    written, is_owed = item.state.written.get(name), name in item.state.owed
    is_edited = not written or written.digest != _digest(item, name)
    lack = why_unwritten(item, name)
    if run.agent and (lack or (is_owed and not is_edited)):
        _by_agent(run, run.agent, name)
    elif lack:
        return False
    elif is_edited or is_owed:
        author = History(item.project.repo, item.tip).last_author(path)
        run.ledger.hold(Wrote(name, item.phase.file, _digest(item, name), author))
    return True


def _by_agent(run: Run, agent: Agent, name: str) -> None:
    item, path = run.item, run.item.document(name)

    def fault_in(data: bytes) -> str | None:
        lack = why_unwritten(item, name, data)
        return lack and f"{path} {lack}"

    data, problem = have_written(run, agent, path, item.read(path) or b"", fault_in)
    if problem:
        message = f"{problem}, after {count(run.limits.attempts, 'attempt')}"
        raise Failed("unwritten", message, hint=f"Write it yourself, then: phasegate run {item.target}")
    if path == item.plan_path:
        item = with_current_rules(item.with_plan(data), run.options)
    wrote = Wrote(name, item.phase.file, digest(data), "the planner agent")
    run.ledger.commit(f"write {item.phase.file}", item.after(wrote), Edits({path: data}))


def _digest(item: Item, phase: str) -> str:
    return digest(item.read_document(item.document(phase)))
