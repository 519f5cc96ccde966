"""Which step each task could take now, going by the plan, the journal and the attempts on the shelf."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal

from orchestrator.engine.context import Run
from orchestrator.items.claims import claims_on
from orchestrator.items.item import Item
from orchestrator.plan.graph import remaining_path, waves
from orchestrator.plan.model import Plan, Task, ids_in
from orchestrator.progress import Progress
from orchestrator.repo.attempts import SavedAttempt, label_of

TaskStep = Literal["attempt", "land", "block", "check-tick"]

_NEED_A_PERSON = ("baseline", "permission", "question")
"""The failures that another attempt would only repeat."""

_MOST = 20


class AttemptHistory:
    def __init__(self, drafts: Sequence[SavedAttempt], recorded: int, most: int) -> None:
        """`recorded` is the number of the last attempt that the journal has, and `most` the limit on those after it."""
        self._drafts, self._most = drafts, most
        self.pending = [draft for draft in drafts if draft.attempt.number > recorded]
        self.failed = [draft for draft in self.pending if draft.attempt.failure]
        self.next_number = recorded + len(self.failed) + 1
        self._cause = _cause(self.failed[-1]) if self.failed else ""

    @property
    def can_land(self) -> bool:
        return any(not last.attempt.failure and not last.attempt.interrupted for last in self.pending[-1:])

    @property
    def need_a_person(self) -> bool:
        return self._cause in _NEED_A_PERSON

    @property
    def are_used_up(self) -> bool:
        return self.need_a_person or len(self.failed) >= self._most

    @property
    def next_is_alone(self) -> bool:
        """After a conflict the last attempt has the branch to itself, so that crowding alone blocks no task."""
        return self._cause == "conflict" and len(self.failed) + 1 == self._most

    @property
    def to_carry_on(self) -> list[SavedAttempt]:
        """An answer carries on from the work that led to the question."""
        return self.pending or self.ended_by("question")

    def ended_by(self, cause: str) -> list[SavedAttempt]:
        """The last draft, recorded or not, if it failed in this way."""
        return [draft for draft in self._drafts[-1:] if _cause(draft) == cause]


class ReadySteps:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._drafts: dict[str, list[SavedAttempt]] = defaultdict(list, run.shelf.drafts())
        self._split: set[str] = set()
        self._priority: tuple[Plan | None, dict[str, int]] = (None, {})

    def tries(self, task: Task) -> AttemptHistory:
        run = self._run
        return AttemptHistory(
            self._drafts[label_of(task)], run.item.state.attempts.get(task.id, 0), run.limits.attempts
        )

    def keep(self, draft: SavedAttempt) -> None:
        others = [other for other in self._drafts[draft.label] if other.attempt.number != draft.attempt.number]
        self._drafts[draft.label] = [*others, draft]

    def drop(self, draft: SavedAttempt) -> None:
        self._run.shelf.remove(draft)
        self._drafts[draft.label].remove(draft)

    def drop_landed(self) -> None:
        """A kill may have come between a landing and the removal of its draft."""
        item = self._run.item
        for task in (item.board.tasks[task_id] for task_id in item.state.landed if task_id in item.board.tasks):
            for draft in self._drafts[label_of(task)][-1:]:
                if not draft.attempt.failure and not draft.attempt.interrupted:
                    self.drop(draft)

    def steps(self, working: Collection[str] = ()) -> list[tuple[Task, TaskStep]]:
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

    def _step(self, task: Task) -> TaskStep | None:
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


def _cause(draft: SavedAttempt) -> str:
    return draft.attempt.failure.kind if draft.attempt.failure else ""


def members(item: Item, task: Task) -> list[Task]:
    return [item.board.tasks[task_id] for task_id in ids_in(task.id)]


def batch_of(item: Item, group: str, is_free: Callable[[Task], bool]) -> Task | None:
    """The group's open tasks that wait for nothing but each other, if there are several."""
    inside: dict[str, Task] = {}
    for wave in waves([task for task in item.board.open() if task.group == group]):
        for task in filter(is_free, wave):
            if len(inside) < _MOST and inside.keys() >= set(item.board.waits_for(task)):
                inside[task.id] = task
    return _joined(list(inside.values())) if len(inside) > 1 else None


def _joined(tasks: Sequence[Task]) -> Task:
    def every(values: Callable[[Task], Iterable[str]]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(value for task in tasks for value in values(task)))

    ids = [task.id for task in tasks]
    return Task(
        id=",".join(ids),
        title=tasks[0].group,
        text="\n\n".join(f"### Task {task.id}: {task.title}\n\n{task.text}".strip() for task in tasks),
        after=every(lambda task: (other for other in task.after if other not in ids)),
        changes=every(lambda task: task.changes),
        checks=every(lambda task: task.checks),
        falsifiers=every(lambda task: task.falsifiers),
        inferred=every(lambda task: task.inferred),
        mutants=tuple(mutant for task in tasks for mutant in task.mutants),
        parents=tuple(dict.fromkeys(parent for task in tasks for parent in task.parents)),
        group=tasks[0].group,
    )
