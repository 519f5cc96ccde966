"""Keeps agents at work side by side, on threads, and settles their tasks on this one, a step at a time."""

import itertools
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from orchestrator.agents.calling import Caller, require_budget, why_spent
from orchestrator.checks.baseline import take_baseline
from orchestrator.checks.known_failures import KnownFailures
from orchestrator.checks.task import Rejected
from orchestrator.errors import Paused
from orchestrator.items.claims import announce, claiming
from orchestrator.items.item import Item, saved_file
from orchestrator.items.logs import final_results
from orchestrator.items.transaction import Transaction
from orchestrator.journal.evidence import Attempt, CheckResult
from orchestrator.journal.marks import asks_more
from orchestrator.journal.records import Added, Baselined, Blocked, Decided
from orchestrator.plan.graph import waves
from orchestrator.plan.model import Task, ids_in
from orchestrator.plan.reader import read_plan
from orchestrator.progress import Activity, Progress
from orchestrator.repo.attempts import SavedAttempt, label_of
from orchestrator.repo.checkout import InTheWay
from orchestrator.review.pull_checks import FailedRun
from orchestrator.tasks.attempt import attempt
from orchestrator.tasks.land import land
from orchestrator.tasks.lane import GLANCE_SECONDS, Lane
from orchestrator.tasks.queue import LandingQueue
from orchestrator.tasks.ready import ReadySteps
from orchestrator.text import count, listing, one_line

_WAKE_SECONDS = 0.5
_MOST_THREADS = 256
"""They start as they are needed, and `limits.jobs` can be raised during a run."""
_AT_ONCE_SECONDS = 30
_SEVERAL = 3


class Scheduler:
    def __init__(self, tx: Transaction, caller: Caller, lane: Lane | None, false_ticks: set[str]) -> None:
        """`false_ticks` gains the tasks that were ticked by hand, and whose checks fail."""
        self._tx, self._caller, self._lane, self._false_ticks = tx, caller, lane, false_ticks
        self._steps = ReadySteps(tx, false_ticks, has_agent=bool(caller.agents.implementer))
        self._threads = ThreadPoolExecutor(_MOST_THREADS + 2 * tx.space.limits.jobs)
        self._queue = LandingQueue(tx, self._threads)
        self._working: dict[str, Future[SavedAttempt]] = {}
        self._began: dict[str, float] = {}
        self._alone = False
        self._baseline: Baselined | None = None
        self._crashes: list[SavedAttempt] = []
        """The latest calls, for as long as each has failed at once and changed nothing."""

    def run(self) -> None:
        """Work until no task can move."""
        self._tx.save()
        take_baseline(self._tx)
        self._baseline = KnownFailures(self._tx.item.state).baseline
        self._revive()
        ahead = self._tx.space.in_background()
        with self._threads:
            try:
                self._threads.submit(ahead.pool.get_ready, self._tx.item.tip, self._later_worktrees())
                self._work()
            except BaseException:
                self._tx.space.launcher.stop()
                raise
            finally:
                ahead.launcher.stop()
                self._queue.cut()
                # What a full disk keeps from being removed here, the next run removes.
                with suppress(Paused, OSError):
                    self._steps.tidy()
        for task, step in self._steps.steps():
            if step == "attempt":
                require_budget(self._tx.item, task.id)

    def _later_worktrees(self) -> range:
        """The numbers of those that the first tasks do not use, and that the widest wave will."""
        space, now = self._tx.space, sum(step == "attempt" for _, step in self._steps.steps())
        widest = max(map(len, waves(self._tx.item.board.open())), default=0)
        return range(now, min(widest, space.limits.jobs) if now and not space.options.task else 0)

    def _work(self) -> None:
        try:
            while self._tx.retry(self._turn):
                pass
        except Paused:
            if working := [future for future in self._working.values() if not future.done()]:
                self._tx.say(Progress("warn", f"pausing once {count(len(working), 'agent')} at work can be kept"))
                wait(working)
            raise

    def _turn(self) -> bool:
        """False once there is nothing to do, or to wait for."""
        tx = self._tx
        tx.catch_up()
        if self._baseline and self._baseline not in tx.item.state.events(Baselined):
            # It was to be committed with the first task, and someone else's commit has dropped it.
            tx.hold(self._baseline)
        self._caller.follow_settings(tx.item)
        self._collect()
        self._require_working_agent()
        if self._lane:
            self._lane.look()
            self._lane.keep_only(claim for task in tx.item.board.ready() for claim in self._claims(task))
        with claiming(tx.item.project):
            steps = self._steps.steps(self._working)
            landings = [task.id for task, step in steps if step in ("land", "recheck")]
            self._dispatch([task for task, step in steps if step == "attempt"], len(landings))
            self._announce(landings)
        finished = {task: self._steps.history(task).pending[-1].commit for task, step in steps if step == "land"}
        others = [(task, step) for task, step in steps if step not in ("attempt", "land")]
        if others and (others[0][1] == "block" or not self._queue.running()):
            task, step = others[0]
            {"block": self._block, "check-tick": self._check_tick, "recheck": self._recheck}[step](task)
        else:
            # One that ends between these two looks must still wake the wait.
            checks = self._queue.running()
            first = self._queue.next_to_land(finished, expects_more=bool(self._working))
            checks += self._queue.running()
            self._announce(landings)
            if not first:
                return True if (finished or others) and not checks else self._wait(checks)
            self._land(task := first)
        tx.say(Activity(task.id, ""))
        return True

    def _announce(self, landings: Sequence[str]) -> None:
        places = dict.fromkeys(self._working, "working") | dict.fromkeys(landings, "checking")
        places |= {id: place for id, place in self._queue.places().items() if id in landings}
        announce(self._tx.item, {id: place for each, place in places.items() for id in ids_in(each)})

    def _wait(self, checks: Sequence[Future[None]]) -> bool:
        lane = self._lane
        # What other lanes land can free a task at any moment. With none, this wakes only to act on a signal
        # that another thread happened to receive.
        busy: list[Future[Any]] = [*self._working.values(), *checks]
        while busy:
            if wait(busy, GLANCE_SECONDS if lane else _WAKE_SECONDS, FIRST_COMPLETED).done or lane:
                break
        return bool(busy or (lane and lane.wait()))

    def _dispatch(self, tasks: list[Task], landings: int) -> None:
        """A finished task gives up its job only to a queue, so that one job means one task at a time."""
        item, limits = self._tx.item, self._tx.space.limits
        # Another task shows whether a crash was the task's fault or the agent's.
        crashed = {saved.label for saved in self._crashes}
        for task in sorted(tasks, key=lambda task: label_of(task) in crashed):
            history = self._steps.history(task)
            is_alone, width = history.next_is_alone or self._alone, self._queue.width if landings else 1
            busy = landings if is_alone or width == 1 else max(landings - width, 0)
            if len(self._working) + busy >= (1 if is_alone else limits.jobs):
                return
            if label_of(task) in crashed and any(self._is_new(task_id) for task_id in self._working):
                continue
            if why_spent(item, task.id, under_way=len(self._working)):
                continue
            if self._lane and not self._lane.claim_all(self._claims(task)):
                continue
            self._alone = history.next_is_alone
            which = f" (attempt {len(history.failed) + 1} of {limits.attempts})" if history.failed else ""
            self._tx.say(Progress("info", f"started{which}: {one_line(task.title, 100)}", task.id))
            self._began[task.id] = time.monotonic()
            self._working[task.id] = self._threads.submit(attempt, self._caller, item, history)

    def _is_new(self, task_id: str) -> bool:
        return time.monotonic() - self._began[task_id] < _AT_ONCE_SECONDS

    def _claims(self, task: Task) -> list[str]:
        """Each outcome on record gives a task a new name, so that a lane can claim it afresh."""
        board, attempts = self._tx.item.board, self._tx.item.state.attempts
        return [f"{label_of(board.tasks[id])}-{attempts.get(id, 0)}" for id in ids_in(task.id) if id in board.tasks]

    def _collect(self) -> None:
        for task_id in [task_id for task_id, future in self._working.items() if future.done()]:
            kept = self._working.pop(task_id).result()
            self._steps.keep(kept)
            self._remark_on(task_id, made := kept.attempt)
            is_crash = made.failure and made.failure.kind == "crash" and made.seconds < _AT_ONCE_SECONDS
            self._crashes = [*self._crashes, kept] if is_crash else []

    def _require_working_agent(self) -> None:
        """An agent that fails at once on several tasks, or on all that there are, has a trouble of its own."""
        if len(labels := {saved.label for saved in self._crashes}) < 2:
            return
        waiting = {label_of(task) for task, step in self._steps.steps() if step == "attempt"}
        if len(labels) < _SEVERAL and not labels >= waiting:
            return
        first = self._crashes[0]
        wait(self._working.values())
        self._collect()
        if first not in self._crashes:
            return
        for saved in self._crashes:
            self._steps.drop(saved)
        said = f": {error}" if (error := first.attempt.error) else ""
        message = f"the agent failed at once on several tasks in a row, and changed nothing{said}"
        raise Paused("agent-failing", message, hint="Mend what it complains of, then run again. No attempt was spent.")

    def _remark_on(self, task_id: str, made: Attempt) -> None:
        say = self._tx.say
        if made.dropped:
            say(Progress("warn", f"dropped its changes to {listing(made.dropped)}", task_id))
        if made.refused:
            say(Progress("warn", f"refused its call of {listing(made.refused)}", task_id))
        for flag in made.flags:
            say(Progress("warn", f"flag: {flag.text}", task_id))
        if made.failure:
            say(Progress("bad", made.failure.summary, task_id, made.failure.output))
        elif made.stopped:
            say(Progress("warn", f"its agent was stopped {made.stopped}, so its work is checked as it is", task_id))
        elif made.error:
            say(Progress("warn", f"its agent exited {made.exit_code}: {made.error}", task_id))

    def _land(self, task: Task) -> None:
        tx, pending = self._tx, self._steps.history(task).pending
        last = pending[-1]
        if _has_grown(tx.item, task, last):
            # As after an interrupt, the work is carried on and no attempt is spent.
            self._steps.revise(last, replace(last.attempt, interrupted=True))
            tx.say(Progress("info", "it was reworded after its agent was briefed, so it goes back", task.id))
            return
        try:
            land(tx, self._caller, task, pending)
        except Rejected as rejected:
            failure = rejected.failure
            self._steps.revise(last, replace(last.attempt, failure=failure))
            if failure.kind not in ("check", "baseline"):
                tx.say(Progress("bad", failure.summary, task.id, failure.output))
        except InTheWay as blocked:
            # The plan was edited while the checks ran. The next turn takes that in, and lands again.
            if blocked.paths != [tx.item.plan_path] or not saved_file(tx.item, tx.item.plan_path):
                raise
        else:
            self._steps.has_landed(last)
            self._queue.has_landed(task)
        finally:
            tx.space.checked_ahead = set()

    def _recheck(self, task: Task) -> None:
        """No attempt is spent, whatever comes of it."""
        tx, last = self._tx, self._steps.to_recheck(task)
        assert last
        tx.say(Progress("info", f"checking the work of attempt {last.attempt.number} again, with no agent", task.id))
        again = Attempt(
            last.attempt.number + 1,
            0,
            0,
            last.attempt.report,
            unlanded=last.attempt.unlanded,
            stopped=last.attempt.stopped,
        )
        try:
            land(tx, self._caller, task, [last._replace(attempt=again)])
        except Rejected as rejected:
            self._steps.rechecked.add(last.commit)
            tx.say(Progress("bad", f"it still cannot land: {rejected.failure.summary}", task.id))

    def _check_tick(self, task: Task) -> None:
        is_deferred = task.by_person and not task.done
        text = "for a person to confirm in the review" if is_deferred else "done by hand, so its checks run"
        self._tx.say(Progress("info", text, task.id))
        try:
            land(self._tx, self._caller, task, [])
        except Rejected as rejected:
            self._false_ticks.add(task.id)
            self._tx.say(Progress("bad", f"ticked, but not done: {rejected.failure.summary}", task.id))

    def _block(self, task: Task) -> None:
        tx, history = self._tx, self._steps.history(task)
        attempts = tuple(saved.attempt for saved in history.failed)
        flags, after = tuple(f for each in attempts for f in each.flags), f"after {count(len(attempts), 'attempt')}"
        assert attempts[-1].failure
        reason = attempts[-1].failure.summary + ("" if history.need_a_person else f", {after}")
        tx.commit(f"block task {task.id}", tx.item.after(Blocked(task.id, reason, attempts, flags)))
        tx.say(Progress("bad", f"blocked {after}; the last is on {tx.item.attempts.ref(history.failed[-1])}", task.id))

    def _revive(self) -> None:
        """Work that only a red baseline kept out is not paid for again once that is accepted."""
        known = KnownFailures(self._tx.item.state)
        for task in self._tx.item.board.ready() if known.accepted and known.red <= known.accepted else ():
            for saved in self._steps.history(task).ended_by("baseline"):
                self._steps.revise(saved, Attempt(saved.attempt.number + 1, 0, 0, saved.attempt.report))


def _has_grown(item: Item, task: Task, kept: SavedAttempt) -> bool:
    """Whether the plan now asks something of the task that its agent was not told."""
    briefed = item.project.repo.objects.blob(f"{kept.commit}^:{item.plan_path}")
    if briefed is None or item.plan.reticked(item.plan_data, briefed):
        return False
    then = {each.id: each for each in read_plan(briefed, item.plan_path, may_be_empty=True, how=item.how_to_read).tasks}
    return any(asks_more(each, then[each.id]) for each in item.board.members(task) if each.id in then)


def fix_checks(tx: Transaction, failures: Sequence[CheckResult]) -> None:
    if not failures:
        return
    text = tx.item.project.templates.prompt("fix.md", checks=failures)
    own = [result.command for result in failures if result.command not in tx.item.project_checks]
    _add_fix(tx, "make the failing checks pass", text, own)


def fix_findings(tx: Transaction, rejection: Decided) -> None:
    text = tx.item.project.templates.prompt("findings.md", rejection=rejection)
    _add_fix(tx, f"answer the findings of review round {rejection.round}", text, _checks_to_keep(tx.item))


def fix_runs(tx: Transaction, runs: Sequence[FailedRun]) -> None:
    text = tx.item.project.templates.prompt("pull_checks.md", runs=runs)
    _add_fix(tx, "make the pull request's checks pass", text, _checks_to_keep(tx.item), [run.key for run in runs])


def _checks_to_keep(item: Item) -> list[str]:
    """In a plan of steps or todos, the last task's checks verify the whole."""
    if item.project_checks and item.plan.dialect not in ("steps", "cursor"):
        return []
    return [each.command for each in final_results(item) if each.passed and each.command not in item.project_checks]


def _add_fix(tx: Transaction, title: str, text: str, checks: Sequence[str], runs: Sequence[str] = ()) -> None:
    """Going back to the tasks adds one, which carries what has to be fixed."""
    task = next(name for number in itertools.count(1) if (name := f"fix-{number}") not in tx.item.board.tasks)
    tx.hold(Added(task, title, text, tx.item.code(), tuple(checks), tuple(runs)))
    if (tx.item.state.pull_setbacks if runs else tx.item.state.setbacks) > (most := tx.space.limits.rounds):
        tx.hold(Blocked(task, f"the limit of {most} rounds of fixes is reached"))
