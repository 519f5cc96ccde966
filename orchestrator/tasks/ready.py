"""Which step each task could take now, going by the plan, the journal and the attempts that are kept.

With `--by-group`, several small tasks go to one agent call, as one task whose id lists theirs.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal

from orchestrator.items.claims import claims_on
from orchestrator.items.item import Item
from orchestrator.items.transaction import Transaction
from orchestrator.journal.evidence import Attempt
from orchestrator.journal.records import Retried
from orchestrator.plan.graph import remaining_path, waves
from orchestrator.plan.model import Plan, Task, ids_in
from orchestrator.progress import Progress
from orchestrator.repo.attempts import SavedAttempt, label_of
from orchestrator.settings import FILE

TaskStep = Literal["attempt", "land", "block", "check-tick", "recheck"]

NEED_A_PERSON = ("baseline", "permission", "question")
"""The failures that another attempt would only repeat."""

_RECHECKED = ("baseline", "check", "falsifier", "hook", "review", "setup", "timeout")
"""The failures that can pass with the same work."""
_MOST = 20


class AttemptHistory:
    """What a task's attempts so far call for next."""

    def __init__(self, item: Item, task: Task, saved: Sequence[SavedAttempt], most: int) -> None:
        """`most` is the limit on the attempts that the journal does not have yet."""
        self.task, self._saved, self._most = task, saved, most
        recorded = item.state.attempts.get(task.id, 0)
        self.pending = [each for each in saved if each.attempt.number > recorded]
        self.failed = [each for each in self.pending if each.attempt.failure]
        self.next_number = recorded + len(self.failed) + 1
        self._cause = _cause(self.failed[-1]) if self.failed else ""

    @property
    def can_land(self) -> bool:
        return any(not last.attempt.failure and not last.attempt.interrupted for last in self.pending[-1:])

    @property
    def need_a_person(self) -> bool:
        return self._cause in NEED_A_PERSON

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
        """The last attempt, recorded or not, if it failed in this way."""
        return [kept for kept in self._saved[-1:] if _cause(kept) == cause]


class ReadySteps:
    def __init__(self, tx: Transaction, false_ticks: set[str], *, has_agent: bool) -> None:
        self._tx, self._options, self._false_ticks, self._has_agent = tx, tx.space.options, false_ticks, has_agent
        self._store = tx.item.attempts
        self._saved: dict[str, list[SavedAttempt]] = defaultdict(list, self._store.by_label())
        self._split: set[str] = set()
        self._landed: dict[str, SavedAttempt] = {}
        self.rechecked: set[str] = set()
        """The commits of the attempts that have failed again in this run."""
        self._priority: tuple[Plan | None, dict[str, int]] = (None, {})

    def history(self, task: Task) -> AttemptHistory:
        return AttemptHistory(self._tx.item, task, self._saved[label_of(task)], self._tx.space.limits.attempts)

    def to_recheck(self, task: Task) -> SavedAttempt | None:
        """The last work of a task that was blocked: if `retry --recheck` asks, or the settings have changed since."""
        item, saved = self._tx.item, self._saved.get(label_of(task))
        if not saved or saved[-1].commit in self.rechecked or self.history(task).pending:
            return None
        retries = (each for each in map(item.state.renumbered, item.state.events(Retried)) if isinstance(each, Retried))
        retried, last = next((each for each in reversed([*retries]) if each.task == task.id), None), saved[-1]
        if not retried or last.attempt.number != item.state.attempts.get(task.id) or _cause(last) not in _RECHECKED:
            return None
        then, now = (item.project.repo.objects.id(f"{commit}:{FILE}") for commit in (last.commit, item.tip))
        return last if retried.recheck or (then != now and not retried.message) else None

    def keep(self, saved: SavedAttempt) -> None:
        others = [other for other in self._saved[saved.label] if other.attempt.number != saved.attempt.number]
        self._saved[saved.label] = [*others, saved]
        self._landed.pop(self._store.ref(saved), None)

    def revise(self, saved: SavedAttempt, attempt: Attempt) -> None:
        self.keep(self._store.revise(saved, attempt))

    def drop(self, saved: SavedAttempt) -> None:
        self._store.remove(saved)
        self._saved[saved.label].remove(saved)

    def has_landed(self, saved: SavedAttempt) -> None:
        """Its ref stays until `tidy`, which removes them all with one git."""
        self._saved[saved.label].remove(saved)
        self._landed[self._store.ref(saved)] = saved

    def tidy(self) -> None:
        self._store.remove(*self._landed.values())
        self._landed.clear()

    def steps(self, working: Collection[str] = ()) -> list[tuple[Task, TaskStep]]:
        """The task with the longest remaining path comes first."""
        item, only = self._tx.item, self._options.task
        if self._priority[0] is not item.plan:
            self._priority = item.plan, remaining_path(item.plan.tasks)
        taken = {*claims_on(item), *(task_id for each in working for task_id in ids_in(each))}
        free = [task for task in item.board.unhindered() if task.id not in taken and only in (None, task.id)]
        free.sort(key=lambda task: -self._priority[1].get(task.id, 1))
        if self._options.by_group and not only:
            free = self._in_batches(free, taken)
        return [(task, step) for task in free if (step := self._step(task))]

    def _in_batches(self, free: list[Task], taken: set[str]) -> list[Task]:
        """A group that runs out of attempts goes on one task at a time, which finds the one at fault."""

        def is_fresh(task: Task) -> bool:
            return task.id not in taken and self._step(task) == "attempt" and not self.history(task).pending

        batch_for: dict[str, Task] = {}
        for group in {task.group for task in free if task.group} - self._split:
            if not (batch := _batch_of(self._tx.item, group, is_fresh)):
                continue
            if self._step(batch) == "block":
                self._split.add(group)
                self._tx.say(Progress("warn", "out of attempts together, so now one at a time", batch.id))
            else:
                batch_for |= dict.fromkeys(ids_in(batch.id), batch)
        return list({(unit := batch_for.get(task.id, task)).id: unit for task in free}.values())

    def _step(self, task: Task) -> TaskStep | None:
        history = self.history(task)
        if history.can_land:
            return "land"
        if (self._is_claimed(task) or task.by_person == "confirm") and task.id not in self._false_ticks:
            return "check-tick"
        if task.id in self._tx.item.state.blocked:
            return None
        if self.to_recheck(task):
            return "recheck"
        if history.are_used_up:
            return "block"
        return "attempt" if self._has_agent and not task.by_person else None

    def _is_claimed(self, task: Task) -> bool:
        """A fix task has no box to tick. Where no agent can take it, a commit is the claim."""
        fix = self._tx.item.state.fixes.get(task.id)
        return not self._has_agent and fix.code != self._tx.item.code() if fix else task.done


def drop_landed(item: Item) -> None:
    """A kill may have come between a landing and the removal of its attempt."""
    saved = item.attempts.by_label() if item.state.landed else {}
    for task in (item.board.tasks[task_id] for task_id in item.state.landed if task_id in item.board.tasks):
        for last in saved.get(label_of(task), [])[-1:]:
            if not last.attempt.failure and not last.attempt.interrupted:
                item.attempts.remove(last)


def _cause(kept: SavedAttempt) -> str:
    return kept.attempt.failure.kind if kept.attempt.failure else ""


def _batch_of(item: Item, group: str, is_free: Callable[[Task], bool]) -> Task | None:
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
