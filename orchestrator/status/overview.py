"""All items, one row each."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.errors import InputError
from orchestrator.items.cache import Memo
from orchestrator.items.change import destination, is_unmerged
from orchestrator.items.item import Item, with_saved_plan
from orchestrator.items.order import ItemOrder, ListedItem
from orchestrator.items.store import ItemRef
from orchestrator.items.target import PlanFile, namesakes, resolve_in, unstarted
from orchestrator.phases.next_step import Standing, Step
from orchestrator.status.status import Status, standing_now, standing_of, status_of, with_stop
from orchestrator.text import listing

_LARGE_ARCHIVE = 30


class ItemRow(Struct):
    item: str
    title: str
    standing: Standing | Literal["invalid"]
    reason: str
    next: str
    folder: str
    branch: str | None = None
    phase: str | None = None
    done: int | None = None
    """Tasks that are done or skipped. Like `total`, it is left uncounted once the item is merged."""
    total: int | None = None
    waits_for: list[str] = []
    merged: bool = False


def status_in_turn(order: ItemOrder, found: Item | PlanFile) -> Status:
    """An item's status, given the items that it waits for."""
    if isinstance(found, PlanFile):
        from orchestrator.items.new import as_it_stands

        status = status_of(as_it_stands(order.project, found))
    else:
        status = status_of(with_saved_plan(found))
    wait = wait_of(order, order.entry(found))
    return replace(status, standing=wait.standing, reason=wait.reason, next=wait.command) if wait else status


def status_meant(order: ItemOrder) -> Status | None:
    """The status of the item that a command with no TARGET would mean. The list says what is wrong with any."""
    try:
        return status_in_turn(order, resolve_in(order.store, None))
    except InputError:
        return None


def rows(order: ItemOrder) -> list[ItemRow]:
    """The row of a merged item stays as it is until an archive changes, or an item or a branch comes or goes."""
    store, project = order.store, order.project
    items = [*(place.uid for place in store.unarchived()), *map(str, unstarted(store))]
    given = store.archives(), items, project.default_branch(), project.archive
    memo = Memo(project.cache, f"{project.root} rows", list[tuple[str, ItemRow]], made_by=__file__, given=given)
    if kept := memo.read():
        names = (name for _, row in kept if not row.merged for name in (row.item, row.folder.rpartition("/")[2]))
        live = {entry.key: entry for entry in order.some(namesakes(*names))}
        return [row if row.merged else row_of(order, live[key]) for key, row in kept]
    found = [(entry.key, row_of(order, entry)) for entry in order.entries]
    if sum(row.merged for _, row in found) >= _LARGE_ARCHIVE:
        memo.write(found)
    return [row for _, row in found]


def row_of(order: ItemOrder, entry: ListedItem) -> ItemRow:
    """One item that cannot be read does not hide the others."""
    place = entry.place
    folder = place.folder if place else order.project.relative(entry.plan.parent) or ""
    title, branch = (place.started.title, place.started.branch) if place else ("", None)
    row = ItemRow(entry.id, title, "complete", f"archived in {folder}", entry.command("log"), folder, branch)
    if place and entry.is_complete and not is_unmerged(order.store, place):
        return replace(row, phase=place.started.workflow.path()[-1], merged=True)
    try:
        return _unmerged(order, entry, place, row) if place and entry.is_complete else _active(order, entry, row)
    except InputError as error:
        return replace(row, standing="invalid", reason=error.message, next=entry.command("status"))


def next_command(all_rows: list[ItemRow]) -> str | None:
    """What to do first: unblock the work, then do it, then merge it."""
    order = ("invalid", "blocked", "waiting", "ready", "not-started", "running", "complete")
    candidates = (row for row in all_rows if row.standing in order and not row.merged and not row.waits_for)
    first = min(candidates, key=lambda row: order.index(row.standing), default=None)
    return first.next if first else next((row.next for row in all_rows if row.waits_for), None)


def _active(order: ItemOrder, entry: ListedItem, row: ItemRow) -> ItemRow:
    found = order.open(entry)
    row = _counted(row, found)
    if wait := wait_of(order, entry):
        return replace(_at(row, wait), waits_for=_awaited(order, entry))
    if isinstance(found, PlanFile):
        return replace(row, standing="not-started", reason="the plan has not been run", next=entry.command("run"))
    return _at(row, with_stop(found, standing_now(found)))


def _unmerged(order: ItemOrder, entry: ListedItem, place: ItemRef, row: ItemRow) -> ItemRow:
    reason = f"not merged into {destination(order.store, place.started)}"
    item = order.open(entry)
    if isinstance(item, Item) and (item.state.pull or item.phase.until):
        return _at(_counted(row, item), standing_of(item))
    return replace(_counted(row, item), reason=reason, next=entry.command("merge"))


def _at(row: ItemRow, step: Step) -> ItemRow:
    return replace(row, standing=step.standing, reason=step.reason, next=step.command)


def _counted(row: ItemRow, found: Item | PlanFile) -> ItemRow:
    row = replace(row, title=found.plan.title)
    if isinstance(found, PlanFile):
        return replace(row, done=sum(task.done for task in found.plan.tasks), total=len(found.plan.tasks))
    total = len(found.board.tasks)
    return replace(row, phase=found.state.phase, done=total - len(found.board.open()), total=total)


def _awaited(order: ItemOrder, entry: ListedItem) -> list[str]:
    return [other.id for other in order.before(entry) if not other.is_complete]


def wait_of(order: ItemOrder, entry: ListedItem) -> Step | None:
    """What an item waits for, and the command that moves on the first item in its way."""
    if (first := order.leading_to(entry)[0]) == entry:
        return None
    found = order.open(first)
    command = first.command("run") if isinstance(found, PlanFile) else standing_now(found).command
    return Step("none", f"waits for {listing(_awaited(order, entry))}", command, "waiting")
