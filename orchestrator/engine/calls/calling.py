"""The one door to agents. It meters every call, and sits out a rate limit or turns to another agent."""

import os
import time
from dataclasses import replace
from itertools import count

from orchestrator.agents.model import Agent, Call, Reply
from orchestrator.engine.calls.budget import dollars_left
from orchestrator.engine.calls.meter import note_spend
from orchestrator.engine.context import Run
from orchestrator.engine.progress import Activity, Progress
from orchestrator.engine.strays import strays_of
from orchestrator.errors import Paused
from orchestrator.journal.evidence import Spend, stray_flag
from orchestrator.text import duration, one_line

_FIRST_WAIT = 30
_LONGEST_WAIT = 900


def call_agent(run: Run, agent: Agent, call: Call) -> Reply:
    """A reply that was not served is returned all the same, so that the caller can keep the work so far."""
    agents, waited = [agent, *(other for other in run.fallbacks if other != agent)], 0.0
    for tries in count():
        chosen = min(agents, key=lambda each: max(run.limited_until.get(each.name, 0), time.time()))
        if (wait := run.limited_until.get(chosen.name, 0) - time.time()) > 0:
            _wait(run, call, chosen, wait)
            waited += wait
        elif chosen != agent:
            run.say(Progress("warn", f"{agent.name} is rate-limited, so {chosen.name} takes over", call.task))
        reply = _metered(run, chosen, call)
        if not reply.trouble or reply.trouble.kind != "rate-limit" or run.shell.stopped:
            break
        pause = max(reply.trouble.retry_after or min(_FIRST_WAIT * 2 ** min(tries, 10), _LONGEST_WAIT), 1)
        run.limited_until[chosen.name] = time.time() + pause
        if waited + min(run.limited_until.get(each.name, 0) for each in agents) - time.time() > run.limits.wait:
            break
    return reply


def require_served(reply: Reply) -> None:
    if not reply.trouble or reply.is_served:
        return
    said = one_line(reply.trouble.message, 300) or "it said no more"
    if reply.trouble.kind == "key":
        hint = "Log in to the agent, or correct its key, then run again. No attempt was spent."
        raise Paused("bad-key", f"the agent's key was refused: {said}", hint=hint)
    hint = "Run again later, raise limits.wait, or name a `fallback` agent. No attempt was spent."
    raise Paused("rate-limit", f"the agent is rate-limited for longer than this run waits: {said}", hint=hint)


def _metered(run: Run, agent: Agent, call: Call) -> Reply:
    step = {"implementer": "agent", "reviewer": "review", "planner": "writing"}[call.role]

    def on_activity(text: str) -> None:
        run.say(Activity(call.task, step, text, call.attempt))

    on_activity("")
    began, started = run.checkout.begin(), round(time.time(), 2)
    reply = agent.call(run.shell, replace(call, on_activity=on_activity, dollars_left=dollars_left(run, call.task)))
    run.say(Activity(call.task, ""))
    served = reply.is_served and not run.shell.stopped
    seconds, strayed = reply.finished.seconds, strays_of(run, call, began)
    spend = Spend(os.urandom(5).hex(), call.role, call.task, agent.name, seconds, reply.usage, served, started, strayed)
    if strayed:
        run.say(Progress("warn", f"flag: {stray_flag(spend).text}", call.task))
    note_spend(run.item.project, run.item.state, spend)
    if served and reply.usage.dollars is None and dollars_left(run, call.task) is not None:
        run.say(Progress("warn", f"{agent.name} reported no cost, so the dollar budget cannot count this", call.task))
    return reply


def _wait(run: Run, call: Call, agent: Agent, seconds: float) -> None:
    until = time.strftime("%H:%M:%S", time.localtime(time.time() + seconds))
    run.say(Progress("warn", f"{agent.name} is rate-limited; waiting {duration(seconds)}, until {until}", call.task))
    run.say(Activity(call.task, "waiting", f"for the rate limit, until {until}", call.attempt))
    run.shell.sleep(seconds)
