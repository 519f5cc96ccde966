"""Every item, started or not, and which of them wait for which."""

import os
import shlex
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from orchestrator.errors import InputError, suggest
from orchestrator.items.item import Item, with_saved_plan
from orchestrator.items.project import Project
from orchestrator.items.store import ItemRef, Store, Wanted
from orchestrator.items.target import (
    OWN_NAME,
    PlanFile,
    item_name,
    open_plan,
    place_named,
    place_of,
    place_of_item,
    plan_in,
    unstarted,
)
from orchestrator.plan.ids import is_called, natural, number_of, numbers_awaited


@dataclass(frozen=True)
class ListedItem:
    id: str
    plan: Path
    """Where its plan is, or was while it was active."""
    uid: str = ""
    place: ItemRef | None = field(default=None, compare=False)
    """None until it is started."""

    @property
    def key(self) -> str:
        return self.uid or str(self.plan)

    @property
    def is_complete(self) -> bool:
        return bool(self.place and self.place.archived and not self.place.abandoned)

    @property
    def has_ended(self) -> bool:
        return bool(self.place and (self.place.archived or self.place.abandoned))

    @property
    def target(self) -> str:
        return self.id if self.place else os.path.relpath(self.plan)

    def command(self, verb: str) -> str:
        return f"phasegate {verb} {shlex.quote(self.target)}"


class ItemOrder:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.store = Store(project)
        self._opened: dict[ListedItem, Item | PlanFile] = {}
        self._before: dict[ListedItem, list[ListedItem]] = {}

    @cached_property
    def entries(self) -> list[ListedItem]:
        return self.some(bool)

    def some(self, wanted: Wanted) -> list[ListedItem]:
        """The items that have not started, and those whose folders have a `wanted` name."""
        entries = [*map(self._started, self.store.places(wanted)), *map(self._unstarted, unstarted(self.store))]
        return sorted(entries, key=lambda entry: natural(str(entry.plan)))

    def entry(self, found: Item | PlanFile) -> ListedItem:
        if isinstance(found, PlanFile):
            return self._unstarted(found.path)
        return self._started(place_of_item(self.store, found))

    def open(self, entry: ListedItem) -> Item | PlanFile:
        if entry not in self._opened:
            place = entry.place
            self._opened[entry] = (
                with_saved_plan(self.store.load(place))
                if place
                else open_plan(entry.plan, self.project.cache, self.project.how_to_read)
            )
        return self._opened[entry]

    def before(self, entry: ListedItem) -> list[ListedItem]:
        """The items that must be complete before this one runs."""
        if entry.has_ended:
            return []
        if entry not in self._before:
            found = [other for name in self.open(entry).plan.front.after for other in self._named(entry, name)]
            if self._is_split(entry):
                found += (other for n in numbers_awaited(entry.plan.parent.name) for other in self._numbered(entry, n))
            self._before[entry] = list(dict.fromkeys(found))
        return self._before[entry]

    def leading_to(self, entry: ListedItem) -> list[ListedItem]:
        """The item, after all that it still waits for at any remove, in an order in which they can run."""
        edges: dict[ListedItem, list[ListedItem]] = {}
        queue = [entry]
        for each in queue:
            if each not in edges:
                edges[each] = [other for other in self.before(each) if not other.is_complete]
                queue += edges[each]
        try:
            return list(TopologicalSorter(edges).static_order())
        except CycleError as error:
            circle = " -> ".join(each.id for each in reversed(error.args[1]))
            hint = "Take one of these out of an `after:` or a folder's name."
            raise InputError("item-cycle", f"items wait for each other: {circle}", hint=hint) from None

    def _named(self, entry: ListedItem, name: str) -> list[ListedItem]:
        """An `after:` gives a sibling's name or number, an item's id, or the path of a plan."""
        siblings = [other for other in self._family(entry) if is_called(other.plan.parent.name, name)]
        if found := siblings or [other for other in self.entries if other.id == name and not other.place]:
            return found
        if place := place_named(self.store, name):
            return [self._started(place)]
        folders = (entry.plan.parent, entry.plan.parent.parent, self.project.root)
        for path in (plan_in(folder / file) for folder in folders for file in (name, f"{name}.md")):
            if place := place_of(self.store, path):
                return [self._started(place)]
            if path.suffix == ".md" and path.is_file():
                return [self._unstarted(path)]
        known = [other.id for other in self.entries] + [file.stem for file in sorted(entry.plan.parent.glob("*.md"))]
        hint = suggest(name, [each for each in dict.fromkeys(known) if each not in (entry.id, entry.plan.stem)])
        raise InputError("unknown-prerequisite", f"{entry.id} waits for {name!r}, which is no item or plan", hint=hint)

    def _numbered(self, entry: ListedItem, number: int) -> list[ListedItem]:
        family = self._family(entry)
        if found := [other for other in family if number_of(other.plan.parent.name) == number]:
            return found
        hint = suggest(f"{number}_", [other.plan.parent.name for other in family if other != entry])
        message = f"{entry.id} waits for number {number}, and no folder beside it has that number and a {OWN_NAME}"
        raise InputError("unknown-prerequisite", message, hint=hint)

    def _family(self, entry: ListedItem) -> list[ListedItem]:
        """The items whose folders have, or had, the same parent as this one's."""
        return self._families.get(entry.plan.parent.parent, []) if self._is_split(entry) else []

    @cached_property
    def _families(self) -> dict[Path, list[ListedItem]]:
        families: dict[Path, list[ListedItem]] = {}
        for entry in filter(self._is_split, self.entries):
            families.setdefault(entry.plan.parent.parent, []).append(entry)
        return families

    def _is_split(self, entry: ListedItem) -> bool:
        return entry.plan.name == OWN_NAME and entry.plan.parent.is_relative_to(self.project.root / self.project.work)

    def _started(self, place: ItemRef) -> ListedItem:
        return ListedItem(place.started.item, self.project.root / place.started.plan, place.uid, place)

    def _unstarted(self, path: Path) -> ListedItem:
        return ListedItem(item_name(path, self.project), path.resolve())
