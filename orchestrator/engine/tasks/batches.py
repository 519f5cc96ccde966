"""`--by-group`: several small tasks go to one agent call, as one task whose id lists theirs."""

from collections.abc import Callable, Iterable, Sequence

from orchestrator.engine.item import Item
from orchestrator.plan.graph import waves
from orchestrator.plan.model import Task

_MOST = 20


def ids_in(task_id: str) -> list[str]:
    return task_id.split(",")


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
