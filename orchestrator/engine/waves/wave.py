"""Which tasks can be attempted now, given the attempts that earlier waves made."""

import shlex
from typing import NamedTuple

from orchestrator.engine.item import Item
from orchestrator.engine.items.target import resolve
from orchestrator.engine.options import Options
from orchestrator.engine.project import BRANCH_PREFIX, Project
from orchestrator.engine.sharing import take_in
from orchestrator.engine.tasks.tries import Tries
from orchestrator.errors import InputError
from orchestrator.plan.graph import remaining_path
from orchestrator.plan.model import Task
from orchestrator.repo.shelf import Draft, Shelf, label_of


class Turn(NamedTuple):
    """A task's next attempt."""

    task: Task
    number: int
    earlier: list[Draft]
    alone: bool


def shelf_of(item: Item) -> Shelf:
    return Shelf(item.project.repo, item.state.key)


def shared_item(project: Project, target: str | None, remote_name: str | None) -> Item:
    """With a remote, the item and its failed attempts as that has them."""
    if remote_name:
        remote = project.remote(remote_name)
        remote.fetch([BRANCH_PREFIX, *filter(None, [project.repo.branch()])])
        item = _started(project, target)
        take_in(project, remote, item.branch)
        remote.fetch_refs(shelf_of(item).prefix)
    return _started(project, target)


def _started(project: Project, target: str | None) -> Item:
    if isinstance(found := resolve(project, target), Item):
        return found
    hint = shlex.join(["phasegate", "run", str(found.path), "--no-agent"])
    raise InputError("not-started", f"{found.path} has not been started", hint=hint)


def turns(item: Item, options: Options) -> list[Turn]:
    """The one with the longest remaining path first."""
    if item.state.completed or item.phase.do != "tasks":
        return []
    drafts, most = shelf_of(item).drafts(), options.limits(item.project).attempts
    found = (_turn(item, task, drafts.get(label_of(task), []), most) for task in item.board.ready())
    priority = remaining_path(item.plan.tasks)
    return sorted(filter(None, found), key=lambda turn: -priority.get(turn.task.id, 1))


def _turn(item: Item, task: Task, drafts: list[Draft], most: int) -> Turn | None:
    tries = Tries(drafts, item.state.attempts.get(task.id, 0), most)
    if tries.can_land or tries.are_used_up:
        return None
    return Turn(task, tries.next_number, tries.to_carry_on, tries.next_is_alone)
