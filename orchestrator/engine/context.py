"""What one `run` was asked for, and what its phases work with."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from orchestrator.agents.choosing import agents_for
from orchestrator.errors import InputError, Paused
from orchestrator.items.item import Item, saved_file
from orchestrator.items.options import Options
from orchestrator.items.rules import with_current_rules
from orchestrator.items.transaction import Edits, Transaction
from orchestrator.items.workspace import notify, pool_for
from orchestrator.journal.evidence import total
from orchestrator.plan.model import Plan
from orchestrator.process.launcher import Launcher
from orchestrator.progress import Listener, Progress, Totals
from orchestrator.repo.attempts import AttemptStore
from orchestrator.repo.uncommitted import CheckoutWatch
from orchestrator.tasks.lane import Lane
from orchestrator.text import decode


class Outcome(NamedTuple):
    """How a phase ended."""

    name: str
    reason: str
    approved_by: str = ""
    back_to: str = ""
    """The phase that a reviewer's findings go to."""


class Run:
    def __init__(self, ledger: Transaction, options: Options, say: Listener) -> None:
        from orchestrator.checks.runner import ResultCache

        item = ledger.item
        self.ledger = ledger
        self.options = options
        self.say = say
        self.limits = options.limits(item.project)
        self.agent, self.reviewers, self.fallbacks = agents_for(item, options)
        self.limited_until: dict[str, float] = {}
        """By agent, the time at which its rate limit should be over."""
        self.launcher = Launcher(item.project.secrets, self.limits.timeout, self.limits.idle)
        ledger.pool = pool_for(item.project, self.launcher, say)
        self.checkout = CheckoutWatch(item.project.repo)
        self.shelf = AttemptStore(item.project.repo, item.state.key)
        self.memory = ResultCache(item.project.local / "results" / item.state.key)
        self.lane = Lane(item, ledger.remote, options, say) if ledger.remote else None
        self.false_ticks: set[str] = set()
        """Tasks that were ticked by hand, and whose checks have failed in this run."""
        self._ruled: Plan | None = None
        ledger.on_saved = partial(notify, say=say)

    @property
    def item(self) -> Item:
        return self.ledger.item

    def transcript(self, *parts: str) -> Path:
        return self.item.transcripts.joinpath(*(part.replace("/", "-")[:200] for part in parts))

    def catch_up(self) -> None:
        """Take in other people's commits, and commit any edit to the plan, the checks or the documents."""
        self.ledger.refresh()
        if self.lane:
            self.lane.look()
        if not self.item.state.completed:
            self._take_plan()
            self._take_documents()
        item, spent = self.item, self.item.spent()
        done, spending = len(item.board.tasks) - len(item.board.open()), str(total(spent)) if spent else ""
        self.say(Totals(item.id, item.state.phase, done, len(item.state.blocked), len(item.board.tasks), spending))

    def _take_documents(self) -> None:
        for path in sorted(set(self.item.documents) - {self.item.plan_path}):
            if (saved := saved_file(self.item, path)) is not None:
                decode(saved, path)
                self.ledger.commit(f"update {Path(path).name}", edits=Edits({path: saved}, handed={path: saved}))
                self.say(Progress("info", f"committed your edit to {path}"))

    def _take_plan(self) -> None:
        item = self.item
        try:
            saved = saved_file(item, item.plan_path)
            if saved is None and item.plan is self._ruled:
                return
            edited = with_current_rules(item.with_plan(saved or item.plan_data), self.options)
        except InputError as error:
            raise Paused(error.code, error.message, hint=f"{error.hint} Then run again.") from None
        if edited is not item:
            self.ledger.commits = edited.commits()
            handed = {item.plan_path: saved} if saved else {}
            self.ledger.commit("update the plan" if saved else "update the checks", edited, Edits(handed=handed))
            self.say(
                Progress(
                    "info",
                    f"committed your edit to {item.plan_path}"
                    if saved
                    else "recorded the checks and options that stay with the item",
                )
            )
            for flag in edited.state.flags:
                if flag not in item.state.flags:
                    self.say(Progress("warn", f"flag: {flag}"))
        self._ruled = self.item.plan
