"""Checks finished tasks ahead of their landing, side by side, each on top of the one before.

Nothing here lands. A result is kept under the digest of its code, so a landing finds it only for that very code.
"""

from collections.abc import Mapping
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field

from orchestrator.checks.old_tests import run_old_tests
from orchestrator.checks.runner import CheckRunner, ResultCache, excusing
from orchestrator.checks.task import in_order
from orchestrator.errors import Paused
from orchestrator.items.item import Item
from orchestrator.items.transaction import Transaction
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import CheckResult
from orchestrator.plan.model import Task
from orchestrator.progress import Activity, Progress

WORTHWHILE_SECONDS = 0.5
"""Quicker checks cost less than the worktree in which to run them ahead."""


@dataclass
class QueuedTask:
    task: Task
    attempt: str
    space: Workspace
    base: Future[str]
    built: Future[str] = field(default_factory=Future)
    """A commit with its change on top of `base`."""
    checked: Future[None] = field(default_factory=Future)
    results: list[CheckResult] = field(default_factory=list)
    is_whole: bool = False
    """Whether all that its landing would run has held."""
    is_crowded: bool = False

    @property
    def has_failed(self) -> bool:
        return self.checked.done() and any(not result.holds for result in self.results)


class LandingQueue:
    def __init__(self, tx: Transaction, threads: Executor) -> None:
        self._tx, self._threads = tx, threads
        self._queued: list[QueuedTask] = []
        self._unqueued: list[str] = []
        self._must_be_alone = False

    @property
    def width(self) -> int:
        """How many tasks may be checked at once."""
        limits = self._tx.space.limits
        width = 1 if self._must_be_alone or limits.jobs == 1 else limits.checks or limits.jobs
        return width if width > 1 and self._seconds_of_checks() >= WORTHWHILE_SECONDS else 1

    def running(self) -> list[Future[None]]:
        return [each.checked for each in self._queued if not each.checked.done()]

    def places(self) -> dict[str, str]:
        """What each finished task is doing, in words."""
        ids = [*(each.task.id for each in self._queued), *self._unqueued]
        checking = {*ids[:1], *(each.task.id for each in self._queued if not each.checked.done())}
        return {id: "checking" if id in checking else f"waiting behind task {ids[n - 1]}" for n, id in enumerate(ids)}

    def next_to_land(self, finished: Mapping[Task, str], *, expects_more: bool) -> Task | None:
        """`finished` has each task's attempt. None while the first in the queue is being checked."""
        self._drop_outdated(finished)
        ids, width = {each.task.id for each in self._queued}, self.width if finished else 1
        waiting = [task for task in finished if task.id not in ids]
        is_open = width > 1 and not any(each.has_failed for each in self._queued)
        if is_open and (self._queued or expects_more or len(waiting) > 1):
            while waiting and len(self.running()) < width:
                task = waiting.pop(0)
                self._start(task, finished[task])
        self._unqueued = [task.id for task in waiting]
        for id, place in self.places().items():
            if place != "checking":
                self._tx.say(Activity(id, place))
        if not self._queued:
            return next(iter(waiting), None)
        first = self._queued[0]
        # What a landing runs itself, it runs alone: a failure beside other checks does not count.
        if not first.checked.done() or (not first.is_whole and self.running()):
            return None
        first.checked.result()
        trusted = (result for result in first.results if not result.reused and (result.holds or not first.is_crowded))
        self._tx.space.checked_ahead = {(result.code, result.command) for result in trusted}
        return first.task

    def has_landed(self, task: Task) -> None:
        first = self._queued[0] if self._queued and self._queued[0].task.id == task.id else None
        if not (first and first.has_failed and first.is_crowded):
            return
        failed = first.results[-1]
        if (again := ResultCache(self._tx.item).recall(failed.code, failed.command)) and again.result.passed:
            self._must_be_alone = True
            text = f"`{failed.command}` failed beside other checks and passed alone, so checks now run one at a time"
            self._tx.say(Progress("warn", f"{text}. To start that way, set limits.checks to 1"))

    def cut(self, length: int = 0) -> None:
        """End the checks of all but the first so many."""
        for each in (dropped := self._queued[length:]):
            each.space.launcher.stop()
        wait([each.checked for each in dropped])
        del self._queued[length:]

    def _drop_outdated(self, finished: Mapping[Task, str]) -> None:
        def is_wanted(each: QueuedTask) -> bool:
            return finished.get(each.task) == each.attempt

        item = self._tx.item
        while self._queued and self._queued[0].checked.done() and not is_wanted(self._queued[0]):
            del self._queued[0]
        if self._queued and item.code(self._queued[0].base.result()) != item.code():
            self.cut()
        for number, each in enumerate(self._queued):
            if not is_wanted(each) or each.has_failed:
                self.cut(number + is_wanted(each))
                break

    def _start(self, task: Task, attempt: str) -> None:
        item, base = self._tx.item, self._queued[-1].built if self._queued else Future[str]()
        if not self._queued:
            base.set_result(item.tip)
        queued = QueuedTask(task, attempt, self._tx.space.in_background(), base)
        for other in (other for other in self._queued if not other.checked.done()):
            other.is_crowded = queued.is_crowded = True
        queued.checked = self._threads.submit(_check, item, queued)
        self._queued.append(queued)

    def _seconds_of_checks(self) -> float:
        """Those of the last landing, or else of the base."""
        item = self._tx.item
        if last := next(reversed(item.state.landed.values()), None):
            return sum(result.seconds for result in last.checks)
        seen = (ResultCache(item).recall(item.code(), command) for command in item.project_checks)
        return sum(each.result.seconds for each in seen if each)


def _check(item: Item, queued: QueuedTask) -> None:
    """Whatever stands in its way here is left for its landing to find, and to explain."""
    space, task, base = queued.space, queued.task, queued.base.result()
    try:
        with suppress(Paused):
            with space.pool.lease(base, bare=True) as worktree:
                if worktree.apply(queued.attempt):
                    return
                queued.built.set_result(item.project.repo.scratch_commit(tree := worktree.tree(), base))
                worktree.provide()
                runner = CheckRunner(space, item, worktree, tree, task.id)
                for command in in_order(item, task):
                    queued.results.append(runner.check(command, excusing(item)))
                    if not queued.results[-1].holds:
                        return
            old = run_old_tests(space, item, base, tree, task.id)
            if is_in_doubt := any(old.broken(queued.results).values()):
                ResultCache(item).forget(seen.result for seen in old.seen)
            queued.is_whole = not (is_in_doubt or task.falsifiers or space.launcher.stopped)
    finally:
        if not queued.built.done():
            queued.built.set_result(base)
