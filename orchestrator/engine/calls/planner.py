"""Has the agent write one document, and feeds back what is wrong with it. It may change nothing else."""

import os
from collections.abc import Callable
from typing import NamedTuple

from orchestrator.agents.model import Agent, Call
from orchestrator.engine.calls.budget import require_budget
from orchestrator.engine.calls.calling import call_agent, forget, require_served
from orchestrator.engine.context import Run
from orchestrator.engine.item import Item
from orchestrator.engine.progress import Progress
from orchestrator.errors import InputError
from orchestrator.text import listing


class Written(NamedTuple):
    data: bytes
    problem: str | None
    """What is still wrong after the last attempt."""


def have_written(run: Run, agent: Agent, path: str, data: bytes, fault_in: Callable[[bytes], str | None]) -> Written:
    """`data` is what the agent starts from."""
    item, name, problem = run.item, run.item.state.phase, None
    transcripts = [run.transcript(name, f"attempt-{number + 1}") for number in range(run.limits.attempts)]
    with run.ledger.pool.lease(item.tip) as worktree:
        worktree.write({path: data})
        for number, transcript in enumerate(transcripts, 1):
            require_budget(run)
            run.say(Progress("info", f"the agent is writing {path}"))
            call = Call(item.id, "planner", name, number, _brief(item, path, problem), worktree.folder, transcript)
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
    return Written(data, problem)


def _brief(item: Item, path: str, problem: str | None) -> str:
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
