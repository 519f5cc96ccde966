"""Gets a phase's document written: by the agent, which is told what is wrong with it, or by a person."""

import os
from collections.abc import Callable
from typing import NamedTuple

from orchestrator.agents.calling import Caller, forget, require_budget, require_served
from orchestrator.agents.model import Call
from orchestrator.errors import Failed, InputError
from orchestrator.items.item import Item
from orchestrator.items.rules import with_current_rules
from orchestrator.items.transaction import Edits, Transaction
from orchestrator.journal.records import PERSON, PLANNER, Blocked, Decided, Landed, Noted, Wrote
from orchestrator.phases.next_step import planners_question
from orchestrator.progress import Progress
from orchestrator.repo.history import History
from orchestrator.review.documents import template_for, why_unwritten
from orchestrator.review.findings import read_question
from orchestrator.text import count, listing
from orchestrator.workflow.model import PLAN_FILE


class AgentDraft(NamedTuple):
    data: bytes
    problem: str | None
    """What is still wrong after the last attempt."""
    question: str = ""
    """What the agent needs to know before it can write it."""


def write_document(tx: Transaction, caller: Caller) -> bool:
    """False if it is left for a person to write."""
    name, file = tx.item.state.phase, tx.item.phase.file
    if tx.item.read(path := tx.item.document(name)) is None:
        tx.commit(f"add {file}", edits=Edits({path: template_for(tx.item, name)}))
    item = tx.item
    written, lack = item.state.written.get(name), why_unwritten(item, name)
    is_unanswered = name in item.state.owed and written and written.digest == item.digest_of(name)
    if (lack or is_unanswered) and planners_question(item.state):
        return False
    if caller.agents.implementer and (lack or is_unanswered):
        _by_agent(tx, caller, path)
    elif lack:
        return False
    else:
        tx.hold(Wrote(name, file, item.digest_of(name), History(item.project.repo, item.tip).last_author(path)))
    return True


def _by_agent(tx: Transaction, caller: Caller, path: str) -> None:
    item, name = tx.item, tx.item.state.phase

    def fault_in(data: bytes) -> str | None:
        lack = why_unwritten(item, name, data)
        return lack and f"{path} {lack}"

    data, problem, question = have_written(caller, item, path, item.read(path) or b"", fault_in)
    if question:
        tx.commit("add a question", item.after(Noted("question", question, PLANNER)))
        return
    if problem:
        message = f"{problem}, after {count(tx.space.limits.attempts, 'attempt')}"
        raise Failed("unwritten", message, hint=f"Write it yourself, then: phasegate run {item.target}")
    if path == item.plan_path:
        item = with_current_rules(item.with_plan(data), tx.space.options)
    wrote = Wrote(name, item.phase.file, item.digest(data), PLANNER)
    tx.commit(f"write {item.phase.file}", item.after(wrote), Edits({path: data}))


def have_written(
    caller: Caller, item: Item, path: str, data: bytes, fault_in: Callable[[bytes], str | None], source: str = ""
) -> AgentDraft:
    """`data` is what the agent starts from, and `source` the text that it draws on. It may change nothing else."""
    space, agent, name, problem = caller.space, caller.agents.implementer, item.state.phase, None
    assert agent
    transcripts = [item.transcript(name, f"attempt-{number + 1}") for number in range(space.limits.attempts)]
    with space.pool.lease(item.tip) as worktree:
        worktree.write({path: data})
        for number, transcript in enumerate(transcripts, 1):
            require_budget(item)
            space.say(Progress("info", f"the agent is writing {path}"))
            brief = _planner_brief(item, path, problem, source)
            call = Call(item.id, "planner", name, number, brief, worktree.folder, transcript)
            about = item.wording(), len(item.state.reviews), item.code(), brief, data
            reply, receipt, is_earlier = caller.call(item, agent, call, worktree, about)
            require_served(reply)
            if question := read_question(reply.report):
                forget(transcript)
                return AgentDraft(data, None, question)
            if is_earlier:
                worktree.restore(receipt.tree, receipt.base)
            changes = {change.path: change.new for change in item.project.repo.changes(receipt.given, receipt.tree)}
            if not changes:
                reply.require_started()
            if dropped := sorted(changes.keys() - {path}):
                space.say(Progress("warn", f"dropped its changes to {listing(dropped)}"))
            if written := item.project.repo.objects.blob(changes.get(path, "")):
                data = os.fsencode(item.project.secrets.conceal(os.fsdecode(written), worktree.folder))
            try:
                problem = fault_in(data)
            except InputError as error:
                problem = f"{error.message}. {error.hint}"
            if not problem:
                break
            space.say(Progress("bad", f"attempt {number} fell short", output=f"{problem}\n{reply.errors}".strip()))
    for transcript in transcripts if problem else ():
        forget(transcript)
    return AgentDraft(data, problem)


def _planner_brief(item: Item, path: str, problem: str | None, source: str) -> str:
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
        source=source,
        notes=[note for note in item.state.events(Noted) if note.kind == "decision" or note.by == PLANNER],
    )


def is_unread_draft(item: Item) -> bool:
    """Whether the plan is as an agent wrote it, with no person's verdict and no work since."""
    for event in item.state.newest_first():
        if isinstance(event, Wrote) and event.file == PLAN_FILE:
            return event.by == PLANNER
        if isinstance(event, Landed | Blocked) or (isinstance(event, Decided) and event.reviewer == PERSON):
            break
    return False
