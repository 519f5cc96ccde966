"""Keeps agents at work side by side, on threads, and settles their tasks on this one, a step at a time."""

import itertools
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import chain

from orchestrator.agents.calling import require_budget, why_spent
from orchestrator.engine.context import Run
from orchestrator.errors import Paused
from orchestrator.items.claims import announce, claiming
from orchestrator.items.logs import final_results
from orchestrator.journal.evidence import Attempt
from orchestrator.journal.records import Added, Blocked
from orchestrator.plan.model import Task, ids_in
from orchestrator.progress import Activity, Progress
from orchestrator.repo.attempts import SavedAttempt, label_of
from orchestrator.repo.checkout import BranchMoved
from orchestrator.tasks.attempt import attempt
from orchestrator.tasks.land import block, check_tick, land_draft, revive
from orchestrator.tasks.lane import GLANCE_SECONDS
from orchestrator.tasks.ready import ReadySteps
from orchestrator.text import count, listing, one_line

_WAKE_SECONDS = 0.5
_SETTLE = {"land": land_draft, "block": block, "check-tick": check_tick}


class Scheduler:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._agenda = ReadySteps(run)
        self._working: dict[str, Future[SavedAttempt]] = {}
        self._alone = False

    def drain(self) -> None:
        """Work until no task can move."""
        run = self._run
        self._agenda.drop_landed()
        revive(run, self._agenda)
        with ThreadPoolExecutor(run.limits.jobs) as threads:
            try:
                self._work(threads)
            except BaseException:
                run.launcher.stop()
                raise
        for task, step in self._agenda.steps():
            if step == "attempt":
                require_budget(run, task.id)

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
        """False once there is nothing to do, or to wait for."""
        run = self._run
        run.catch_up()
        self._collect()
        if run.lane:
            run.lane.keep_only(claim for task in run.item.board.ready() for claim in self._claims(task))
        with claiming(run.item.project):
            steps = self._agenda.steps(self._working)
            landings = [task.id for task, step in steps if step == "land"]
            # A task keeps its place among the jobs until it has landed, so that one job means one task at a time.
            self._dispatch(threads, [task for task, step in steps if step == "attempt"], busy=len(landings))
            announce(run.item, chain(*map(ids_in, [*self._working, *landings])))
        for task, step in steps:
            if step != "attempt":
                _SETTLE[step](run, self._agenda, task)
                run.say(Activity(task.id, ""))
                return True
        return self._wait()

    def _wait(self) -> bool:
        lane = self._run.lane
        # What other lanes land can free a task at any moment. With none, this wakes only to act on a signal
        # that another thread happened to receive.
        while self._working:
            if wait(self._working.values(), GLANCE_SECONDS if lane else _WAKE_SECONDS, FIRST_COMPLETED).done or lane:
                break
        return bool(self._working or (lane and lane.wait()))

    def _dispatch(self, threads: ThreadPoolExecutor, tasks: list[Task], busy: int) -> None:
        run = self._run
        for task in tasks:
            tries, in_flight = self._agenda.tries(task), len(self._working) + busy
            if not run.agent or in_flight >= (1 if tries.next_is_alone or self._alone else run.limits.jobs):
                return
            if why_spent(run, task.id, under_way=len(self._working)):
                continue
            if run.lane and not run.lane.claim_all(self._claims(task)):
                continue
            self._alone = tries.next_is_alone
            which = f" (attempt {len(tries.failed) + 1} of {run.limits.attempts})" if tries.failed else ""
            run.say(Progress("info", f"started{which}: {one_line(task.title, 100)}", task.id))
            work = run, run.item, run.agent, task, tries.next_number, tries.to_carry_on
            self._working[task.id] = threads.submit(attempt, *work)

    def _claims(self, task: Task) -> list[str]:
        """Each outcome on record gives a task a new name, so that a lane can claim it afresh."""
        board, attempts = self._run.item.board, self._run.item.state.attempts
        return [f"{label_of(board.tasks[id])}-{attempts.get(id, 0)}" for id in ids_in(task.id) if id in board.tasks]

    def _collect(self) -> None:
        for task_id in [task_id for task_id, future in self._working.items() if future.done()]:
            draft = self._working.pop(task_id).result()
            self._agenda.keep(draft)
            self._remark_on(task_id, draft.attempt)

    def _remark_on(self, task_id: str, made: Attempt) -> None:
        say = self._run.say
        if made.dropped:
            say(Progress("warn", f"dropped its changes to {listing(made.dropped)}", task_id))
        if made.refused:
            say(Progress("warn", f"refused its call of {listing(made.refused)}", task_id))
        for flag in made.flags:
            say(Progress("warn", f"flag: {flag.text}", task_id))
        if made.failure:
            say(Progress("bad", made.failure.summary, task_id, made.failure.output))
        elif made.error:
            say(Progress("warn", f"its agent exited {made.exit_code}: {made.error}", task_id))


def add_fix(run: Run, title: str, text: str, checks: Sequence[str] = ()) -> None:
    task = next(name for number in itertools.count(1) if (name := f"fix-{number}") not in run.item.board.tasks)
    run.ledger.hold(Added(task, title, text, run.item.code(), tuple(checks)))
    if run.item.state.setbacks > run.limits.rounds:
        run.ledger.hold(Blocked(task, f"the limit of {run.limits.rounds} rounds of fixes is reached"))


def answer_findings(run: Run) -> None:
    """If a review has sent the item back. Where it went further back and the plan gained tasks, those answer it."""
    item = run.item
    rejection = item.state.owed.get(item.state.phase)
    if rejection and (rejection.returns_to == item.state.phase or not item.board.open()):
        text = item.project.templates.prompt("findings.md", rejection=rejection)
        checks = [] if item.project_checks else [result.command for result in final_results(item) if result.passed]
        add_fix(run, f"answer the findings of review round {rejection.round}", text, checks)
