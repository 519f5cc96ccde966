"""`show`: a plan as it was read. It needs no repository."""

from pathlib import Path

from msgspec import Struct

from orchestrator.items.target import PlanFile, find_any, item_name
from orchestrator.plan.model import LATEST, ByPerson, HowToRead, Plan, Task


class TaskOutline(Struct):
    id: str
    title: str
    done: bool
    after: tuple[str, ...]
    stated: tuple[str, ...]
    files: tuple[str, ...]
    checks: tuple[str, ...]
    commit: str | None
    falsifiers: tuple[str, ...]
    manual: tuple[str, ...]
    steps: tuple[str, ...]
    line: int
    group: str
    optional: bool
    why: dict[str, str]
    """The reason for each task in `after`."""
    by_person: ByPerson


class Outline(Struct):
    item: str
    title: str
    dialect: str
    goal: str
    constraints: tuple[str, ...]
    checks: tuple[str, ...]
    tasks: list[TaskOutline]
    read_as: str
    left_out: tuple[str, ...]


def outline(folder: Path, target: str | None, *, infer_parallel: bool = False, how: HowToRead = LATEST) -> Outline:
    found, project = find_any(folder, target, how=how)
    plan = found.plan
    if infer_parallel:
        from orchestrator.plan import parallel

        plan = parallel.infer_parallel(plan)
    if isinstance(found, PlanFile):
        return _outline(item_name(found.path, project), plan, set())
    return _outline(found.id, plan, set(found.state.landed))


def task_outline(task: Task, *, done: bool) -> TaskOutline:
    return TaskOutline(
        task.id,
        task.title,
        done,
        task.after,
        task.stated,
        task.files,
        task.checks,
        task.commit,
        task.falsifiers,
        task.manual,
        task.steps,
        task.line,
        task.group,
        task.optional,
        task.why(),
        task.by_person,
    )


def _outline(item: str, plan: Plan, landed: set[str]) -> Outline:
    tasks = [task_outline(task, done=task.done or task.id in landed) for task in plan.tasks]
    return Outline(
        item, plan.title, plan.dialect, plan.goal, plan.constraints, plan.checks, tasks, plan.read_as, plan.left_out
    )
