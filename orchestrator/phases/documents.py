"""Has the agent write one document, and feeds back what is wrong with it. It may change nothing else."""

import os
from collections.abc import Callable
from typing import NamedTuple

from orchestrator.agents.calling import call_agent, forget, require_budget, require_served
from orchestrator.agents.model import AnyAgent, Call
from orchestrator.engine.context import Outcome, Run
from orchestrator.errors import Failed, InputError
from orchestrator.items.item import Item
from orchestrator.items.rules import with_current_rules
from orchestrator.items.transaction import Edits
from orchestrator.journal.records import Wrote
from orchestrator.plan.ticks import digest
from orchestrator.progress import Progress
from orchestrator.repo.history import History
from orchestrator.review.documents import template_for, why_unwritten
from orchestrator.review.review import PhaseReview
from orchestrator.review.reviewers import judge
from orchestrator.text import count, listing


class AgentDraft(NamedTuple):
    data: bytes
    problem: str | None
    """What is still wrong after the last attempt."""


def have_written(
    run: Run, agent: AnyAgent, path: str, data: bytes, fault_in: Callable[[bytes], str | None]
) -> AgentDraft:
    """`data` is what the agent starts from."""
    item, name, problem = run.item, run.item.state.phase, None
    transcripts = [run.transcript(name, f"attempt-{number + 1}") for number in range(run.limits.attempts)]
    with run.ledger.pool.lease(item.tip) as worktree:
        worktree.write({path: data})
        for number, transcript in enumerate(transcripts, 1):
            require_budget(run)
            run.say(Progress("info", f"the agent is writing {path}"))
            call = Call(
                item.id, "planner", name, number, _planner_brief(item, path, problem), worktree.folder, transcript
            )
            about = item.wording(), len(item.state.reviews), item.code(), call.brief, data
            reply, receipt, is_earlier = call_agent(run, agent, call, worktree, about)
            require_served(reply)
            if is_earlier:
                worktree.restore(receipt.tree, receipt.base)
            changes = {change.path: change.new for change in item.project.repo.changes(receipt.given, receipt.tree)}
            if not changes:
                reply.require_started()
            if dropped := sorted(changes.keys() - {path}):
                run.say(Progress("warn", f"dropped its changes to {listing(dropped)}"))
            if written := item.project.repo.objects.blob(changes.get(path, "")):
                data = os.fsencode(item.project.secrets.conceal(os.fsdecode(written), worktree.folder))
            try:
                problem = fault_in(data)
            except InputError as error:
                problem = f"{error.message}. {error.hint}"
            if not problem:
                break
            run.say(Progress("bad", f"attempt {number} fell short", output=f"{problem}\n{reply.errors}".strip()))
    for transcript in transcripts if problem else ():
        forget(transcript)
    return AgentDraft(data, problem)


def _planner_brief(item: Item, path: str, problem: str | None) -> str:
    name = item.state.phase
    return item.project.templates.prompt(
        "planner.md",
        title=item.plan.title,
        goal=item.plan.goal,
        document=path,
        is_plan=path == item.plan_path,
        sections=item.phase.sections,
        earlier=[item.document(phase) for phase in item.workflow.before(name, "document")],
        landed=list(item.state.landed),
        rejection=item.state.owed.get(name),
        problem=problem,
    )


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
    return PhaseReview(item, phase).gate.why_shut() if item.workflow.phases[phase].by else None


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


def _by_agent(run: Run, agent: AnyAgent, name: str) -> None:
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
