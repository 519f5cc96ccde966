"""From a request to an item that can be worked on. All that can be refused is refused before anything changes."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from orchestrator.agents.choosing import agents_for, require_installed, with_installed_agent
from orchestrator.errors import InputError, Paused, Waiting, suggest
from orchestrator.items.base import base_named
from orchestrator.items.change import destination, owner
from orchestrator.items.claims import announce, forget_pause, lock_file, withdraw
from orchestrator.items.item import Item, with_saved_plan
from orchestrator.items.new import StartPoint, new_item, start_point_for
from orchestrator.items.options import Options
from orchestrator.items.order import ItemOrder
from orchestrator.items.project import BRANCH_PREFIX, Project
from orchestrator.items.rules import remarks_on_folder, require_allowed_workflow, with_current_rules
from orchestrator.items.start import (
    joined,
    remarks_on_stack,
    require_plain_plan,
    require_real_folders,
    resume,
    start,
    warn_of_missing,
)
from orchestrator.items.store import ItemRef, Store
from orchestrator.items.target import PlanFile, item_name, place_of, resolve_in, resolve_started
from orchestrator.items.transaction import Transaction, take_in
from orchestrator.items.workspace import Workspace
from orchestrator.phases.next_step import abandonment
from orchestrator.progress import Listener, Progress
from orchestrator.repo.checkout import Checkout
from orchestrator.repo.worktrees.pool import drop_linked
from orchestrator.status.overview import wait_of
from orchestrator.text import listing


class Opening:
    def __init__(self, project: Project, target: str | None, options: Options, *, apart: bool = False) -> None:
        branch = project.require_committable()
        recover(project)
        if options.remote:
            # Another clone may have started the item, on a branch of its own or on this one.
            remote = project.remote(options.remote)
            remote.fetch([BRANCH_PREFIX] if branch.startswith(BRANCH_PREFIX) else [BRANCH_PREFIX, branch])
            if options.here or branch != project.default_branch():
                take_in(Workspace(project), remote, branch)
        order = ItemOrder(project)
        self._options, self._store = options, order.store
        self._found = resolve_in(order.store, target)
        self._earlier = require_turn(order, self._found)
        is_new = isinstance(self._found, PlanFile)
        self._start_point = start_point_for(order.store, self._earlier, options, apart=apart) if is_new else None
        self.item = item_to_run(project, self._found, options, self._start_point)
        if isinstance(self._found, PlanFile) and self.item.id != item_name(self._found.path, project):
            _require_still_unstarted(Store(project), self._found)
        self.begun: Item | None = None
        """The item as it was started, which may be from another commit than was foreseen."""
        agents_for(self.item, options)

    def engage_agents(self) -> Options:
        """For a command that calls agents. Returns the options, with the client that it found if none was named."""
        self._options = with_installed_agent(self.item, self._options)
        require_installed(agents_for(self.item, self._options))
        return self._options

    def open(self, say: Listener) -> Transaction:
        """Start the item, or go to its branch."""
        item, found, space = self.item, self._found, Workspace(self.item.project, say, self._options)
        space.confine_as(item).try_sandbox()
        if self._start_point:
            item = item_to_run(item.project, found, self._options, joined(space, item, self._start_point))
        tx = start(item, found, space) if isinstance(found, PlanFile) else resume(found, space)
        self.begun = tx.item
        warn_of_missing(self._store, tx.item, self._earlier, say)
        for remark in remarks_on_stack(tx.item, self._earlier) if isinstance(found, PlanFile) else ():
            say(Progress("info" if self._earlier or self._options.base else "warn", remark))
        for remark in remarks_on_folder(tx.item):
            say(Progress("warn", remark))
        return tx


def get_ready(project: Project, command: str) -> None:
    """For a command that only a person may give, and that commits."""
    project.require_person(command)
    project.require_committable()
    recover(project)


def require_not_abandoned(item: Item) -> Item:
    if item.state.abandoned:
        step = abandonment(item.state.abandoned, item.target)
        raise InputError(
            "abandoned", f"{item.id} is abandoned; {step.reason}", hint=f"To take it up again: {step.command}"
        )
    return item


def require_active(item: Item) -> Item:
    if require_not_abandoned(item).state.completed:
        message = f"{item.id} is complete, and archived in {item.folder}"
        raise InputError("archived", message, hint=f"For another round: phasegate reopen {item.target}")
    return item


def require_checked_out(item: Item, what: str) -> None:
    if item.project.repo.branch() != item.branch:
        hint = f"Commit or move what is in the way, then: git switch {item.branch}"
        raise Paused("other-branch", f"{what} is on branch {item.branch}", hint=hint)


@contextmanager
def holding(item: Item) -> Iterator[None]:
    """One run at a time works on an item. The lock dies with the process, so a kill leaves none to clear."""
    lock = FileLock(lock_file(item))
    try:
        # `status` takes the lock for an instant, to see whether it is free.
        lock.acquire(timeout=0.25)
    except Timeout:
        raise _busy(item) from None
    try:
        Workspace(item.project).pool.recover()
        forget_pause(item)
        announce(item, {})
        yield
    finally:
        withdraw(item)
        lock.release()


def _require_still_unstarted(store: Store, file: PlanFile) -> None:
    """Its name may be taken because another run has started this very plan, since it was looked for."""
    if place := place_of(store, file.path):
        raise _busy(store.load(place))


def _busy(item: Item) -> Paused:
    hint = f"Wait for it to end. To watch it: phasegate status {item.target}"
    return Paused("item-busy", f"another run is working on {item.id}", hint=hint)


def recover(project: Project) -> None:
    """What every command that writes does first, in case the last one was killed."""
    drop_linked(project.repo)
    Checkout(project.repo).finish()


def item_to_run(
    project: Project, found: Item | PlanFile, options: Options, start_point: StartPoint | None = None
) -> Item:
    """The item as the run would find it: with any saved edit to its plan, and with the checks asked for."""
    if isinstance(found, PlanFile):
        item = new_item(project, found, options, start_point)
        require_allowed_workflow(item)
        require_plain_plan(item)
    elif require_not_abandoned(found).state.completed:
        return found
    else:
        _require_same_workflow(found, options)
        _require_same_base(found, options)
        _require_same_tasks(found)
        item = with_current_rules(with_saved_plan(found), options)
    require_real_folders(item)
    if options.until and options.until not in item.workflow.phases:
        message = f"the {item.workflow.name} workflow has no phase {options.until!r}"
        raise InputError("unknown-phase", message, hint=suggest(options.until, item.workflow.path()))
    if options.task:
        task = item.board.task(options.task)
        if item.board.state(task) == "waiting":
            waits = item.board.waits_for(task)
            hint = f"Run --task {waits[0]} first, or leave --task out."
            raise InputError("task-waits", f"task {task.id} waits for task {listing(waits)}", hint=hint)
    return item


def _require_same_workflow(item: Item, options: Options) -> None:
    if options.workflow and item.project.workflow(options.workflow).name != item.workflow.name:
        message = f"{item.id} started on the {item.workflow.name!r} workflow, and keeps it"
        raise InputError("workflow-pinned", message, hint="Leave --workflow out.")


def _require_same_tasks(item: Item) -> None:
    if item.project.how_to_read.heading not in ("", item.how_to_read.heading):
        hint = f"Leave --tasks out. To see them: phasegate show {item.target}"
        raise InputError(
            "tasks-pinned", f"{item.id} has started, and keeps the list that it took as its tasks", hint=hint
        )


def _require_same_base(item: Item, options: Options) -> None:
    branch = item.state.started.base_branch
    if options.base and base_named(Store(item.project), options.base).base_branch != branch:
        hint = f"To move it: phasegate sync {item.target} --base {shlex.quote(options.base)}"
        raise InputError("base-pinned", f"{item.id} has started, and builds on {branch}", hint=hint)


def unasked_stack(project: Project, target: str | None, options: Options) -> tuple[str, str] | None:
    """The item that a new one would stack on only because its branch is checked out, and the branch below both."""
    order = ItemOrder(project)
    if options.base or options.here or not (lower := owner(order.store, project.repo.branch() or "")):
        return None
    if not isinstance(found := resolve_in(order.store, target), PlanFile) or require_turn(order, found):
        return None
    started = new_item(project, found, options).state.started
    return (lower.item, destination(order.store, started)) if started.stacked else None


def require_turn(order: ItemOrder, found: Item | PlanFile) -> list[ItemRef]:
    """The items that this one builds on, once all of them are complete."""
    entry = order.entry(found)
    if wait := wait_of(order, entry):
        raise Waiting("item-waits", f"{entry.id} {wait.reason}", hint=wait.command)
    return [other.place for other in order.before(entry) if other.place]


def open_active(project: Project, target: str | None) -> Transaction:
    """For a command that adds a record or two, during a run or between runs."""
    project.require_committable()
    recover(project)
    return Transaction.begin(require_active(resolve_started(project, target)), Workspace(project))
