"""The one door to agents. It meters every call, and sits out a rate limit or turns to another agent."""

import itertools
import math
import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from orchestrator.agents.choosing import AgentSet, agents_for
from orchestrator.agents.command import ERRORS, OUTPUT
from orchestrator.agents.model import AnyAgent, Call, Reply
from orchestrator.errors import Paused
from orchestrator.items.item import Item, note_spend
from orchestrator.items.remembered import switches
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import Spend, Spending, stray_flag, total
from orchestrator.progress import Activity, Progress
from orchestrator.repo.uncommitted import CheckoutWatch
from orchestrator.repo.worktrees.receipts import CallUnderWay, Receipt, read_receipt, write_receipt
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.settings import FILE, Budget
from orchestrator.text import duration, listing, one_line, printable, sha256

_PASSING = {
    "rate-limit": "is rate-limited",
    "outage": "cannot be served",
    "credit": "has used up its credit or its cap",
}
"""The troubles that time, or another agent, gets round."""
_FIRST_WAIT = 30
_LONGEST_WAIT = 900
_RECEIPT = "receipt.json"

_BLOCK = 1 << 20
_MOST_STRAYS = 50


class Called(NamedTuple):
    reply: Reply
    receipt: Receipt
    is_earlier: bool = False
    """The call was not made again, so the worktree does not hold its work."""


class Caller:
    def __init__(self, space: Workspace, agents: AgentSet) -> None:
        self.space, self.agents, self._say = space, agents, space.say
        self._checkout = CheckoutWatch(space.project.repo)
        self._limited_until: dict[str, float] = defaultdict(float)
        """By agent, the time at which its trouble should be over."""
        self._why: dict[str, str] = {}
        self._settings = space.project.settings

    def follow_settings(self, item: Item) -> None:
        if self._settings is not item.project.settings:
            self._settings, self.agents = item.project.settings, agents_for(item, self.space.options)

    def call(self, item: Item, agent: AnyAgent, call: Call, worktree: Worktree, about: object) -> Called:
        """A reply that was not served is returned all the same, so that the caller can keep the work so far.

        `about` is all that the answer depends on. Until it is forgotten, the same question gets it for nothing.
        """
        agents, waited = [agent, *(other for other in self.agents.fallbacks if other != agent)], 0.0
        questions = {a.name: sha256(ascii((a.name, a.command_for(call.role), about)).encode()) for a in agents}
        if earlier := self._recall(item, agents, call, questions):
            return earlier
        limited = self._limited_until
        for tries in itertools.count():
            chosen = min(agents, key=lambda each: max(limited[each.name], time.time()))
            # If all are out of credit, this call finds that out as the others did.
            if math.inf > (wait := limited[chosen.name] - time.time()) > 0:
                self._wait(call, chosen, wait)
                waited += wait
            elif chosen != agent:
                self._say(
                    Progress("warn", f"{agent.name} {self._why[agent.name]}, so {chosen.name} takes over", call.task)
                )
            reply = (answer := self._call(item, chosen, call, worktree, questions[chosen.name])).reply
            if not reply.trouble or reply.trouble.kind not in _PASSING or self.space.launcher.stopped:
                break
            pause = max(reply.trouble.retry_after or min(_FIRST_WAIT * 2 ** min(tries, 10), _LONGEST_WAIT), 1)
            self._why[chosen.name] = _PASSING[reply.trouble.kind]
            # Credit does not come back by itself.
            limited[chosen.name] = math.inf if reply.trouble.kind == "credit" else time.time() + pause
            if waited + min(limited[each.name] for each in agents) - time.time() > self.space.limits.wait:
                break
        return answer

    def _recall(
        self, item: Item, agents: Sequence[AnyAgent], call: Call, questions: Mapping[str, str]
    ) -> Called | None:
        receipt = read_receipt(call.transcript / _RECEIPT)
        agent = next((each for each in agents if receipt and questions[each.name] == receipt.question), None)
        if not (receipt and agent and item.project.repo.objects.id(receipt.tree)):
            return None
        reply = agent.call(self.space.launcher, replace(call, finished=receipt.finished))
        self._meter(item, agent, call, Called(reply, receipt))
        if not _is_worth_keeping(reply, receipt):
            return None
        self._say(Progress("info", "the agent had already finished this, so it is not called again", call.task))
        return Called(reply, receipt, is_earlier=True)

    def _call(self, item: Item, agent: AnyAgent, call: Call, worktree: Worktree, question: str) -> Called:
        step = {"implementer": "agent", "reviewer": "review", "planner": "writing"}[call.role]

        def on_activity(text: str) -> None:
            self._say(Activity(call.task, step, text, call.attempt))

        on_activity("")
        under_way, file = CallUnderWay(worktree.folder), call.transcript / _RECEIPT
        began, receipt = self._checkout.begin(), under_way.begin(worktree, file, question, call.files)
        call = replace(
            call, on_activity=on_activity, dollars_left=_dollars_left(item, call.task), status=under_way.status
        )
        reply = agent.call(self.space.launcher, call)
        if is_cut_off := self.space.launcher.stopped or reply.finished.expired:
            under_way.end()
        else:
            under_way.finish(reply.finished)
        self._say(Activity(call.task, ""))
        self._meter(item, agent, call, Called(reply, receipt), self._strays(item, call, began))
        receipt = under_way.receipt(worktree, reply.finished)
        if not is_cut_off and _is_worth_keeping(reply, receipt):
            write_receipt(file, receipt)
        under_way.end()
        return Called(reply, receipt)

    def _meter(self, item: Item, agent: AnyAgent, call: Call, called: Called, strayed: tuple[str, ...] = ()) -> None:
        reply, receipt, _ = called
        served, seconds = reply.is_served and not self.space.launcher.stopped, reply.finished.seconds
        spend = Spend(
            receipt.id, call.role, call.task, agent.name, seconds, reply.usage, served, receipt.began, strayed
        )
        if strayed:
            self._say(Progress("warn", f"flag: {stray_flag(spend).text}", call.task))
        note_spend(item, spend)
        if served and reply.usage.dollars is None and _dollars_left(item, call.task) is not None:
            text = f"{agent.name} reported no cost, so the dollar budget cannot count this"
            self._say(Progress("warn", text, call.task))

    def _wait(self, call: Call, agent: AnyAgent, seconds: float) -> None:
        until = time.strftime("%H:%M:%S", time.localtime(time.time() + seconds))
        text = f"{agent.name} {self._why[agent.name]}; waiting {duration(seconds)}, until {until}"
        self._say(Progress("warn", text, call.task))
        self._say(Activity(call.task, "waiting", f"for the service, until {until}", call.attempt))
        self.space.launcher.sleep(seconds)

    def _strays(self, item: Item, call: Call, began: int) -> tuple[str, ...]:
        """The checkout's files that changed during a call, and that its output names.

        The user may be at work there too, so a flag needs that evidence. The other files get a line.
        """
        root, changed = item.project.root, self._checkout.changed_since(began)
        spellings = {
            path: (f"{root}/{path}", os.path.relpath(root / path, call.folder)) for path in changed[:_MOST_STRAYS]
        }
        words = [word for each in spellings.values() for word in each]
        said = {word for name in (OUTPUT, ERRORS) for word in _found_in(call.transcript / name, words)}
        strays = [path for path, each in spellings.items() if said.intersection(each)]
        others = self._checkout.news([path for path in changed if path not in strays and not item.owns(path)])
        if others and switches(item.project, self.space.options, item):
            text = f"{listing(others)} changed in your checkout meanwhile; if that was not you, it was an agent"
            self._say(Progress("info", text, call.task))
        return tuple(map(printable, strays))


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
    if reply.trouble.kind == "credit":
        hint = "Add credit or raise the cap, or name a `fallback` agent, then run again. No attempt was spent."
        raise Paused("no-credit", f"the agent {_PASSING['credit']}: {said}", hint=hint)
    hint = "Run again later, raise limits.wait, or name a `fallback` agent. No attempt was spent."
    raise Paused(
        reply.trouble.kind,
        f"the agent {_PASSING[reply.trouble.kind]} for longer than this run waits: {said}",
        hint=hint,
    )


def _is_worth_keeping(reply: Reply, receipt: Receipt) -> bool:
    """A call that failed and did nothing may go better next time."""
    return reply.is_served and (receipt.tree != receipt.given or not (reply.finished.exit_code or reply.trouble))


def why_spent(item: Item, task: str = "", under_way: int = 0) -> str | None:
    """With no `task`, for a call that is not an attempt. `under_way` are the attempts that have yet to be noted."""
    for who, key, budget, spending in _accounts(item, task):
        for unit, limit in asdict(budget).items():
            used = (getattr(spending, unit) or 0) + (under_way if (key, unit) == ("item", "attempts") else 0)
            if limit is not None and used >= limit and (task or unit != "attempts"):
                return f"{who} has used {used:,} of its {limit:,} {unit} (budget.{key}.{unit})"
    return None


def require_budget(item: Item, task: str = "") -> None:
    if reason := why_spent(item, task):
        raise Paused("budget", reason, hint=f"Raise it in {FILE}, then run again. Finished work is kept.")


def _dollars_left(item: Item, task: str) -> float | None:
    left = (b.dollars - (spending.dollars or 0) for _, _, b, spending in _accounts(item, task) if b.dollars is not None)
    return min(left, default=None)


def _accounts(item: Item, task: str) -> Iterator[tuple[str, str, Budget, Spending]]:
    budgets = item.project.settings.budget
    if budgets.item != Budget():
        yield item.id, "item", budgets.item, total(item.spent())
    if task and budgets.task != Budget():
        yield f"task {task}", "task", budgets.task, total([spend for spend in item.spent() if spend.task == task])


def _found_in(file: Path, words: Collection[str]) -> set[str]:
    found: set[str] = set()
    if words and file.is_file():
        with file.open("rb") as stream:
            overlap, text = max(len(os.fsencode(word)) for word in words), b""
            while block := stream.read(_BLOCK):
                text = text[-overlap:] + block
                found.update(word for word in words if os.fsencode(word) in text)
    return found
