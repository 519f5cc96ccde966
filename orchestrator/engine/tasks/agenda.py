"""Which step each task could take now, going by the plan, the journal and the attempts on the shelf."""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal

from orchestrator.engine.claims import claims_on
from orchestrator.engine.context import Run
from orchestrator.engine.progress import Progress
from orchestrator.engine.tasks.batches import batch_of, ids_in
from orchestrator.engine.tasks.tries import Tries
from orchestrator.plan.graph import remaining_path
from orchestrator.plan.model import Plan, Task
from orchestrator.repo.shelf import Draft, label_of

Step = Literal["attempt", "land", "block", "check-tick"]


class Agenda:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._drafts: dict[str, list[Draft]] = defaultdict(list, run.shelf.drafts())
        self._split: set[str] = set()
        self._priority: tuple[Plan | None, dict[str, int]] = (None, {})

    def tries(self, task: Task) -> Tries:
        run = self._run
        return Tries(self._drafts[label_of(task)], run.item.state.attempts.get(task.id, 0), run.limits.attempts)

    def keep(self, draft: Draft) -> None:
        others = [other for other in self._drafts[draft.label] if other.attempt.number != draft.attempt.number]
        self._drafts[draft.label] = [*others, draft]

    def drop(self, draft: Draft) -> None:
        self._run.shelf.remove(draft)
        self._drafts[draft.label].remove(draft)

    def drop_landed(self) -> None:
        """A kill may have come between a landing and the removal of its draft."""
        item = self._run.item
        for task in (item.board.tasks[task_id] for task_id in item.state.landed if task_id in item.board.tasks):
            for draft in self._drafts[label_of(task)][-1:]:
                if not draft.attempt.failure and not draft.attempt.interrupted:
                    self.drop(draft)

    def steps(self, working: Collection[str] = ()) -> list[tuple[Task, Step]]:
        """The task with the longest remaining path comes first."""
        item, only = self._run.item, self._run.options.task
        if self._priority[0] is not item.plan:
            self._priority = item.plan, remaining_path(item.plan.tasks)
        taken = {*claims_on(item), *(task_id for each in working for task_id in ids_in(each))}
        free = [task for task in item.board.unhindered() if task.id not in taken and only in (None, task.id)]
        free.sort(key=lambda task: -self._priority[1].get(task.id, 1))
        if self._run.options.by_group and not only:
            free = self._in_batches(free, taken)
        return [(task, step) for task in free if (step := self._step(task))]

    def _in_batches(self, free: list[Task], taken: set[str]) -> list[Task]:
        """A group that runs out of attempts goes on one task at a time, which finds the one at fault."""

        def is_fresh(task: Task) -> bool:
            return task.id not in taken and self._step(task) == "attempt" and not self.tries(task).pending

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
        tries = self.tries(task)
        if tries.can_land:
            return "land"
        if self._is_claimed(task) and task.id not in self._run.false_ticks:
            return "check-tick"
        if task.id in self._run.item.state.blocked:
            return None
        if tries.are_used_up:
            return "block"
        return "attempt" if self._run.agent else None

    def _is_claimed(self, task: Task) -> bool:
        """A fix task has no box to tick. Where no agent can take it, a commit is the claim."""
        fix = self._run.item.state.fixes.get(task.id)
        return not self._run.agent and fix.code != self._run.item.code() if fix else task.done
