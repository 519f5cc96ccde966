"""Decides which task gets an agent, lands or is blocked next.

Agents work side by side on threads. Everything that moves the branch happens here, one step at a time.
"""

from collections import defaultdict
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import chain
from typing import Literal

from msgspec.structs import replace

from orchestrator.engine import presence
from orchestrator.engine.calls.budget import require_budget, why_spent
from orchestrator.engine.claims import claiming, claims_on
from orchestrator.engine.context import Run
from orchestrator.engine.inputs import saved_file
from orchestrator.engine.lane import GLANCE_SECONDS
from orchestrator.engine.progress import Activity, Progress
from orchestrator.engine.proving.task import Rejected
from orchestrator.engine.tasks.attempt import attempt
from orchestrator.engine.tasks.batches import batch_of, ids_in
from orchestrator.engine.tasks.landing import land
from orchestrator.errors import Paused
from orchestrator.journal.evidence import Attempt
from orchestrator.journal.records import Blocked
from orchestrator.plan.graph import remaining_path
from orchestrator.plan.model import Plan, Task
from orchestrator.proof.allowance import Allowance
from orchestrator.repo.publish import BranchMoved, InTheWay
from orchestrator.repo.shelf import Draft, label_of
from orchestrator.text import count, listing, one_line

Step = Literal["attempt", "land", "block", "check-tick"]

_WAKE_SECONDS = 0.5
NEED_A_PERSON = ("baseline", "permission", "question")
"""The failures that another attempt would only repeat."""


class Scheduler:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._drafts: dict[str, list[Draft]] = defaultdict(list, run.shelf.drafts())
        self._working: dict[str, Future[Draft]] = {}
        self._split: set[str] = set()
        self._alone: str | None = None
        self._priority: tuple[Plan | None, dict[str, int]] = (None, {})

    def drain(self) -> None:
        """Work until no task can move."""
        self._revive()
        with ThreadPoolExecutor(self._run.limits.jobs) as threads:
            try:
                self._work(threads)
            except BaseException:
                self._run.shell.stop()
                raise
        for task, step in self._steps():
            if step == "attempt":
                require_budget(self._run, task.id)

    def _work(self, threads: ThreadPoolExecutor) -> None:
        try:
            while True:
                with suppress(BranchMoved):
                    if not self._turn(threads):
                        return
        except Paused:
            if working := [future for future in self._working.values() if not future.done()]:
                self._run.say(Progress("warn", f"pausing once {count(len(working), 'agent')} at work can be kept"))
                wait(working)
            raise

    def _turn(self, threads: ThreadPoolExecutor) -> bool:
        self._run.catch_up()
        self._collect()
        if self._run.lane:
            self._run.lane.keep_only(claim for task in self._run.item.board.ready() for claim in self._claims(task))
        with claiming(self._run.item.project):
            steps = self._steps()
            landings = [task.id for task, step in steps if step == "land"]
            # A task keeps its place among the jobs until it has landed, so that one job means one task at a time.
            self._dispatch(threads, [task for task, step in steps if step == "attempt"], busy=len(landings))
            presence.announce(self._run.item, chain(*map(ids_in, [*self._working, *landings])))
        for task, step in steps:
            if step != "attempt":
                {"land": self._land, "block": self._block, "check-tick": self._check_tick}[step](task)
                self._run.say(Activity(task.id, ""))
                return True
        lane = self._run.lane
        # What other lanes land can free a task at any moment. With none, this wakes only to act on a signal
        # that another thread happened to receive.
        while self._working:
            if wait(self._working.values(), GLANCE_SECONDS if lane else _WAKE_SECONDS, FIRST_COMPLETED).done or lane:
                break
        return bool(self._working or (lane and lane.wait()))

    def _steps(self) -> list[tuple[Task, Step]]:
        """What each task could do now, the one with the longest remaining path first."""
        item, only = self._run.item, self._run.options.task
        if self._priority[0] is not item.plan:
            self._priority = item.plan, remaining_path(item.plan.tasks)
        taken = {*claims_on(item), *chain(*map(ids_in, self._working))}
        free = [
            task
            for task in item.board.open()
            if task.id not in taken and only in (None, task.id) and not item.board.waits_for(task)
        ]
        free.sort(key=lambda task: -self._priority[1].get(task.id, 1))
        if self._run.options.by_group and not only:
            free = self._in_batches(free, taken)
        return [(task, step) for task in free if (step := self._step(task))]

    def _in_batches(self, free: list[Task], taken: set[str]) -> list[Task]:
        """A group that runs out of attempts goes on one task at a time, which finds the one at fault."""

        def is_fresh(task: Task) -> bool:
            return task.id not in taken and self._step(task) == "attempt" and not self._pending(task)

        batch_for: dict[str, Task] = {}
        for group in {task.group for task in free if task.group} - self._split:
            if not (batch := batch_of(self._run.item, group, is_fresh)):
                continue
            if self._step(batch) == "block":
                self._split.add(group)
                self._run.say(Progress("warn", "out of attempts together, so now one at a time", batch.id))
            else:
                batch_for |= dict.fromkeys(ids_in(batch.id), batch)
        return list({(unit := batch_for.get(task.id, task)).id: unit for task in free}.values())

    def _step(self, task: Task) -> Step | None:
        drafts = self._pending(task)
        if drafts and not drafts[-1].attempt.failure and not drafts[-1].attempt.interrupted:
            return "land"
        if self._is_claimed(task) and task.id not in self._run.false_ticks:
            return "check-tick"
        if task.id in self._run.item.state.blocked:
            return None
        failed = self._failed(task)
        if len(failed) >= self._run.limits.attempts or (failed and _cause(failed[-1]) in NEED_A_PERSON):
            return "block"
        return "attempt" if self._run.agent else None

    def _is_claimed(self, task: Task) -> bool:
        """A fix task has no box to tick. Where no agent can take it, a commit is the claim."""
        fix = self._run.item.state.fixes.get(task.id)
        return not self._run.agent and fix.code != self._run.item.code() if fix else task.done

    def _pending(self, task: Task) -> list[Draft]:
        """The task's attempts that no record has accounted for yet."""
        recorded = self._run.item.state.attempts.get(task.id, 0)
        return [draft for draft in self._drafts[label_of(task)] if draft.attempt.number > recorded]

    def _revive(self) -> None:
        """Work that only a red baseline kept out is not paid for again once that is accepted."""
        run, allowance = self._run, Allowance(self._run.item.state)
        for task in run.item.board.ready() if allowance.accepted and allowance.red <= allowance.accepted else ():
            for draft in self._ended_by(task, "baseline"):
                self._keep(run.shelf.revise(draft, Attempt(draft.attempt.number + 1, 0, 0, draft.attempt.report)))

    def _ended_by(self, task: Task, cause: str) -> list[Draft]:
        return [draft for draft in self._drafts[label_of(task)][-1:] if _cause(draft) == cause]

    def _failed(self, task: Task) -> list[Draft]:
        return [draft for draft in self._pending(task) if draft.attempt.failure]

    def _dispatch(self, threads: ThreadPoolExecutor, tasks: list[Task], busy: int) -> None:
        run = self._run
        for task in tasks:
            in_flight, failed = len(self._working) + busy, self._failed(task)
            # After a conflict the last attempt has the branch to itself, so that crowding alone blocks no task.
            last = failed[-1].attempt.failure if len(failed) + 1 == run.limits.attempts and failed else None
            alone = bool(last and last.kind == "conflict")
            if not run.agent or in_flight >= (1 if alone or self._alone else run.limits.jobs):
                return
            if why_spent(run, task.id, under_way=len(self._working)) or not self._claim(task):
                continue
            self._alone = task.id if alone else None
            number = run.item.state.attempts.get(task.id, 0) + len(failed) + 1
            tries = f" (attempt {len(failed) + 1} of {run.limits.attempts})" if failed else ""
            run.say(Progress("info", f"started{tries}: {one_line(task.title, 100)}", task.id))
            # An answer carries on from the work that led to the question.
            earlier = self._pending(task) or self._ended_by(task, "question")
            self._working[task.id] = threads.submit(attempt, run, run.item, run.agent, task, number, earlier)

    def _claims(self, task: Task) -> list[str]:
        """Each outcome on record gives a task a new name, so that it can be claimed afresh."""
        board, attempts = self._run.item.board, self._run.item.state.attempts
        return [f"{label_of(board.tasks[id])}-{attempts.get(id, 0)}" for id in ids_in(task.id) if id in board.tasks]

    def _claim(self, task: Task) -> bool:
        if not (lane := self._run.lane) or all(map(lane.claim, self._claims(task))):
            return True
        for claim in self._claims(task):
            lane.release(claim)
        return False

    def _collect(self) -> None:
        for task_id in [task_id for task_id, future in self._working.items() if future.done()]:
            draft = self._working.pop(task_id).result()
            self._keep(draft)
            if draft.attempt.dropped:
                self._run.say(Progress("warn", f"dropped its changes to {listing(draft.attempt.dropped)}", task_id))
            if draft.attempt.refused:
                self._run.say(Progress("warn", f"refused its call of {listing(draft.attempt.refused)}", task_id))
            for flag in draft.attempt.flags:
                self._run.say(Progress("warn", f"flag: {flag.text}", task_id))
            if failure := draft.attempt.failure:
                self._run.say(Progress("bad", failure.summary, task_id, failure.output))
            elif draft.attempt.error:
                self._run.say(
                    Progress("warn", f"its agent exited {draft.attempt.exit_code}: {draft.attempt.error}", task_id)
                )

    def _keep(self, draft: Draft) -> None:
        others = [other for other in self._drafts[draft.label] if other.attempt.number != draft.attempt.number]
        self._drafts[draft.label] = [*others, draft]

    def _land(self, task: Task) -> None:
        run, drafts = self._run, self._pending(task)
        try:
            land(run, task, drafts)
            run.shelf.remove(drafts[-1])
        except Rejected as rejected:
            failure = rejected.failure
            self._keep(run.shelf.revise(drafts[-1], replace(drafts[-1].attempt, failure=failure)))
            if failure.kind not in ("check", "baseline"):
                run.say(Progress("bad", failure.summary, task.id, failure.output))
        except InTheWay as blocked:
            # The plan was edited while the checks ran. The next turn takes that in, and lands again.
            if blocked.paths != [run.item.plan_path] or not saved_file(run.item, run.item.plan_path):
                raise

    def _check_tick(self, task: Task) -> None:
        self._run.say(Progress("info", "done by hand, so its checks run", task.id))
        try:
            land(self._run, task, [])
        except Rejected as rejected:
            self._run.false_ticks.add(task.id)
            self._run.say(Progress("bad", f"ticked, but not done: {rejected.failure.summary}", task.id))

    def _block(self, task: Task) -> None:
        drafts = self._failed(task)
        attempts = tuple(draft.attempt for draft in drafts)
        flags = tuple(flag for each in attempts for flag in each.flags)
        assert attempts[-1].failure
        tries = "" if _cause(drafts[-1]) in NEED_A_PERSON else f", after {count(len(attempts), 'attempt')}"
        reason = attempts[-1].failure.summary + tries
        self._run.ledger.commit(
            f"block task {task.id}", self._run.item.after(Blocked(task.id, reason, attempts, flags))
        )
        ref = self._run.shelf.ref(drafts[-1])
        self._run.say(
            Progress("bad", f"blocked after {count(len(attempts), 'attempt')}; the last is on {ref}", task.id)
        )


def _cause(draft: Draft) -> str:
    return draft.attempt.failure.kind if draft.attempt.failure else ""
