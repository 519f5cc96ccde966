"""The one door to agents. It meters every call, and sits out a rate limit or turns to another agent.

Reports an agent that wrote into the user's checkout. The user may be at work there too, so a flag needs evidence.
"""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from orchestrator.agents.command import ERRORS, OUTPUT
from orchestrator.agents.model import AnyAgent, Call, Reply
from orchestrator.engine.context import Run
from orchestrator.errors import Paused
from orchestrator.items.item import note_spend
from orchestrator.journal.evidence import Spend, Spending, stray_flag, total
from orchestrator.progress import Activity, Progress
from orchestrator.repo.worktrees.receipts import CallUnderWay, Receipt, read_receipt, write_receipt
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.settings import FILE, Budget
from orchestrator.text import duration, listing, one_line, printable, sha256

_FIRST_WAIT = 30
_LONGEST_WAIT = 900
_RECEIPT = "receipt.json"

_BLOCK = 1 << 20
_MOST = 50


class Called(NamedTuple):
    reply: Reply
    receipt: Receipt
    is_earlier: bool = False
    """The call was not made again, so the worktree does not hold its work."""


def call_agent(run: Run, agent: AnyAgent, call: Call, worktree: Worktree, about: object) -> Called:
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


def _recall(run: Run, agents: Sequence[AnyAgent], call: Call, questions: Mapping[str, str]) -> Called | None:
    receipt = read_receipt(call.transcript / _RECEIPT)
    agent = next((each for each in agents if receipt and questions[each.name] == receipt.question), None)
    if not (receipt and agent and run.item.project.repo.objects.id(receipt.tree)):
        return None
    reply = agent.call(run.launcher, replace(call, finished=receipt.finished))
    _meter(run, agent, call, reply, receipt)
    if not _is_worth_keeping(reply, receipt):
        return None
    run.say(Progress("info", "the agent had already finished this, so it is not called again", call.task))
    return Called(reply, receipt, is_earlier=True)


def _call(run: Run, agent: AnyAgent, call: Call, worktree: Worktree, question: str) -> Called:
    step = {"implementer": "agent", "reviewer": "review", "planner": "writing"}[call.role]

    def on_activity(text: str) -> None:
        run.say(Activity(call.task, step, text, call.attempt))

    on_activity("")
    under_way, file = CallUnderWay(worktree.folder), call.transcript / _RECEIPT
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
    return Called(reply, receipt)


def _is_worth_keeping(reply: Reply, receipt: Receipt) -> bool:
    """A call that failed and did nothing may go better next time."""
    return reply.is_served and (receipt.tree != receipt.given or not (reply.finished.exit_code or reply.trouble))


def _meter(
    run: Run, agent: AnyAgent, call: Call, reply: Reply, receipt: Receipt, strayed: tuple[str, ...] = ()
) -> None:
    served, seconds = reply.is_served and not run.launcher.stopped, reply.finished.seconds
    spend = Spend(receipt.id, call.role, call.task, agent.name, seconds, reply.usage, served, receipt.began, strayed)
    if strayed:
        run.say(Progress("warn", f"flag: {stray_flag(spend).text}", call.task))
    note_spend(run.item.project, run.item.state, spend)
    if served and reply.usage.dollars is None and dollars_left(run, call.task) is not None:
        run.say(Progress("warn", f"{agent.name} reported no cost, so the dollar budget cannot count this", call.task))


def _wait(run: Run, call: Call, agent: AnyAgent, seconds: float) -> None:
    until = time.strftime("%H:%M:%S", time.localtime(time.time() + seconds))
    run.say(Progress("warn", f"{agent.name} is rate-limited; waiting {duration(seconds)}, until {until}", call.task))
    run.say(Activity(call.task, "waiting", f"for the rate limit, until {until}", call.attempt))
    run.launcher.sleep(seconds)


def why_spent(run: Run, task: str = "", under_way: int = 0) -> str | None:
    """With no `task`, for a call that is not an attempt. `under_way` are the attempts that have yet to be noted."""
    for who, key, budget, spending in _accounts(run, task):
        for unit, limit in asdict(budget).items():
            used = (getattr(spending, unit) or 0) + (under_way if (key, unit) == ("item", "attempts") else 0)
            if limit is not None and used >= limit and (task or unit != "attempts"):
                return f"{who} has used {used:,} of its {limit:,} {unit} (budget.{key}.{unit})"
    return None


def require_budget(run: Run, task: str = "") -> None:
    if reason := why_spent(run, task):
        raise Paused("budget", reason, hint=f"Raise it in {FILE}, then run again. Finished work is kept.")


def dollars_left(run: Run, task: str) -> float | None:
    left = (b.dollars - (spending.dollars or 0) for _, _, b, spending in _accounts(run, task) if b.dollars is not None)
    return min(left, default=None)


def _accounts(run: Run, task: str) -> Iterator[tuple[str, str, Budget, Spending]]:
    budgets = run.item.project.settings.budget
    if budgets.item != Budget():
        yield run.item.id, "item", budgets.item, total(run.item.spent())
    if task and budgets.task != Budget():
        yield f"task {task}", "task", budgets.task, total([spend for spend in run.item.spent() if spend.task == task])


def strays_of(run: Run, call: Call, began: int) -> tuple[str, ...]:
    """The files that changed during a call, and that its output names in the checkout. The others get a line."""
    root = run.item.project.root
    changed = run.checkout.changed_since(began)
    spellings = {path: (f"{root}/{path}", os.path.relpath(root / path, call.folder)) for path in changed[:_MOST]}
    words = [word for each in spellings.values() for word in each]
    said = {word for name in (OUTPUT, ERRORS) for word in _found_in(call.transcript / name, words)}
    strays = [path for path, each in spellings.items() if said.intersection(each)]
    if others := run.checkout.news([path for path in changed if path not in strays and not run.item.owns(path)]):
        text = f"{listing(others)} changed in your checkout meanwhile; if that was not you, it was an agent"
        run.say(Progress("info", text, call.task))
    return tuple(printable(path) for path in strays)


def _found_in(file: Path, words: Collection[str]) -> set[str]:
    found: set[str] = set()
    if words and file.is_file():
        with file.open("rb") as stream:
            overlap, text = max(len(os.fsencode(word)) for word in words), b""
            while block := stream.read(_BLOCK):
                text = text[-overlap:] + block
                found.update(word for word in words if os.fsencode(word) in text)
    return found
