"""The one door to agents. It meters every call, and sits out a rate limit or turns to another agent."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from orchestrator.agents.model import Agent, Call, Reply
from orchestrator.engine.calls.budget import dollars_left
from orchestrator.engine.calls.meter import note_spend
from orchestrator.engine.calls.strays import strays_of
from orchestrator.engine.context import Run
from orchestrator.engine.progress import Activity, Progress
from orchestrator.errors import Paused
from orchestrator.journal.evidence import Spend, stray_flag
from orchestrator.repo.worktrees.receipts import CallUnderWay, Receipt, read_receipt, write_receipt
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.text import duration, one_line, sha256

_FIRST_WAIT = 30
_LONGEST_WAIT = 900
_RECEIPT = "receipt.json"


class Answer(NamedTuple):
    reply: Reply
    receipt: Receipt
    is_earlier: bool = False
    """The call was not made again, so the worktree does not hold its work."""


def call_agent(run: Run, agent: Agent, call: Call, worktree: Worktree, about: object) -> Answer:
    """A reply that was not served is returned all the same, so that the caller can keep the work so far.

    `about` is all that the answer depends on. Until it is forgotten, the same question gets that answer for nothing.
    """
    agents, waited = [agent, *(other for other in run.fallbacks if other != agent)], 0.0
    questions = {each.name: sha256(ascii((each.name, each.command_for(call.role), about)).encode()) for each in agents}
    if earlier := _recall(run, agents, call, questions):
        return earlier
    for tries in count():
        chosen = min(agents, key=lambda each: max(run.limited_until.get(each.name, 0), time.time()))
        if (wait := run.limited_until.get(chosen.name, 0) - time.time()) > 0:
            _wait(run, call, chosen, wait)
            waited += wait
        elif chosen != agent:
            run.say(Progress("warn", f"{agent.name} is rate-limited, so {chosen.name} takes over", call.task))
        reply = (answer := _call(run, chosen, call, worktree, questions[chosen.name])).reply
        if not reply.trouble or reply.trouble.kind != "rate-limit" or run.launcher.stopped:
            break
        pause = max(reply.trouble.retry_after or min(_FIRST_WAIT * 2 ** min(tries, 10), _LONGEST_WAIT), 1)
        run.limited_until[chosen.name] = time.time() + pause
        if waited + min(run.limited_until.get(each.name, 0) for each in agents) - time.time() > run.limits.wait:
            break
    return answer


def forget(transcript: Path) -> None:
    """The answer is on record or is of no use, so the next call is really made."""
    (transcript / _RECEIPT).unlink(missing_ok=True)


def require_served(reply: Reply) -> None:
    if not reply.trouble or reply.is_served:
        return
    said = one_line(reply.trouble.message, 300) or "it said no more"
    if reply.trouble.kind == "key":
        hint = "Log in to the agent, or correct its key, then run again. No attempt was spent."
        raise Paused("bad-key", f"the agent's key was refused: {said}", hint=hint)
    hint = "Run again later, raise limits.wait, or name a `fallback` agent. No attempt was spent."
    raise Paused("rate-limit", f"the agent is rate-limited for longer than this run waits: {said}", hint=hint)


def _recall(run: Run, agents: Sequence[Agent], call: Call, questions: Mapping[str, str]) -> Answer | None:
    receipt = read_receipt(call.transcript / _RECEIPT)
    agent = next((each for each in agents if receipt and questions[each.name] == receipt.question), None)
    if not (receipt and agent and run.item.project.repo.objects.id(receipt.tree)):
        return None
    reply = agent.call(run.launcher, replace(call, finished=receipt.finished))
    _meter(run, agent, call, reply, receipt)
    if not _is_worth_keeping(reply, receipt):
        return None
    run.say(Progress("info", "the agent had already finished this, so it is not called again", call.task))
    return Answer(reply, receipt, is_earlier=True)


def _call(run: Run, agent: Agent, call: Call, worktree: Worktree, question: str) -> Answer:
    step = {"implementer": "agent", "reviewer": "review", "planner": "writing"}[call.role]

    def on_activity(text: str) -> None:
        run.say(Activity(call.task, step, text, call.attempt))

    on_activity("")
    under_way, file = CallUnderWay(run.item.project.repo, worktree.folder), call.transcript / _RECEIPT
    began, receipt = run.checkout.begin(), under_way.begin(worktree, file, question, call.files)
    call = replace(call, on_activity=on_activity, dollars_left=dollars_left(run, call.task), status=under_way.status)
    reply = agent.call(run.launcher, call)
    if is_cut_off := run.launcher.stopped or reply.finished.expired:
        under_way.end()
    else:
        under_way.finish(reply.finished)
    run.say(Activity(call.task, ""))
    _meter(run, agent, call, reply, receipt, strays_of(run, call, began))
    receipt = under_way.receipt(worktree, reply.finished)
    if not is_cut_off and _is_worth_keeping(reply, receipt):
        write_receipt(file, receipt)
    under_way.end()
    return Answer(reply, receipt)


def _is_worth_keeping(reply: Reply, receipt: Receipt) -> bool:
    """A call that failed and did nothing may go better next time."""
    return reply.is_served and (receipt.tree != receipt.given or not (reply.finished.exit_code or reply.trouble))


def _meter(run: Run, agent: Agent, call: Call, reply: Reply, receipt: Receipt, strayed: tuple[str, ...] = ()) -> None:
    served, seconds = reply.is_served and not run.launcher.stopped, reply.finished.seconds
    spend = Spend(receipt.id, call.role, call.task, agent.name, seconds, reply.usage, served, receipt.began, strayed)
    if strayed:
        run.say(Progress("warn", f"flag: {stray_flag(spend).text}", call.task))
    note_spend(run.item.project, run.item.state, spend)
    if served and reply.usage.dollars is None and dollars_left(run, call.task) is not None:
        run.say(Progress("warn", f"{agent.name} reported no cost, so the dollar budget cannot count this", call.task))


def _wait(run: Run, call: Call, agent: Agent, seconds: float) -> None:
    until = time.strftime("%H:%M:%S", time.localtime(time.time() + seconds))
    run.say(Progress("warn", f"{agent.name} is rate-limited; waiting {duration(seconds)}, until {until}", call.task))
    run.say(Activity(call.task, "waiting", f"for the rate limit, until {until}", call.attempt))
    run.launcher.sleep(seconds)
