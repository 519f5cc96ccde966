"""The tasks that a name stands for: an id, another spelling of it, a group or a range."""

from collections.abc import Sequence
from functools import cached_property

from orchestrator.errors import suggest
from orchestrator.patterns import pattern
from orchestrator.plan.draft import EVERY_EARLIER_TASK, MAX_EDGES, Reference, bad_plan, too_large
from orchestrator.plan.ids import GROUP
from orchestrator.plan.model import Task

_DECORATION = pattern(r"^t(?:ask)?[-_]?(?=\d)|(?<![\d.])0+(?=\d)")
_SPAN = pattern(r"([A-Z]+-?)(\d++)-\1(\d++)")
_LONGEST_SPAN = 100


class Names:
    def __init__(self, tasks: Sequence[Task], plan: str) -> None:
        self._plan = plan
        self._tasks = tasks
        self._ids = [task.id for task in tasks]
        self._edges = 0
        self.position: dict[str, int] = {}
        for position, id in enumerate(self._ids):
            if (first := self.position.setdefault(id, position)) != position:
                problem = f"duplicate task id {id!r}, first used on line {tasks[first].line}"
                raise bad_plan(plan, tasks[position].line, problem, "Give each task an id of its own.")

    def resolve(self, references: Sequence[Reference], owner: str) -> tuple[str, ...]:
        found: list[str] = []
        for reference in references:
            is_id = reference.name in self.position and not reference.through
            ids = [reference.name] if is_id else self._expand(reference, owner)
            self._edges += len(ids) or 1
            if self._edges > MAX_EDGES:
                raise too_large(self._plan, reference.line, f"{MAX_EDGES:,} prerequisites")
            found += ids
        return tuple(dict.fromkeys(found) if len(found) > 1 else found)

    def named(self, name: str) -> list[str]:
        if name in self.position:
            return [name]
        plain = _plain(name)
        return self._spellings.get(plain) or self._groups.get(plain, [])

    def between(self, first: str, last: str) -> list[str]:
        """Both ends included. Nothing, unless both name a task."""
        if not (self.named(first) and self.named(last)):
            return []
        ends = [self.position[self.named(first)[0]], self.position[self.named(last)[-1]]]
        return self._ids[min(ends) : max(ends) + 1]

    def _expand(self, reference: Reference, owner: str) -> list[str]:
        first, last = reference.name, reference.through
        if first == EVERY_EARLIER_TASK:
            return self._ids[: self.position[owner]]
        if not last and "-" in first and not self.named(first) and first.partition("-")[0][-1:].isdigit():
            first, _, last = first.partition("-")
            last = "".join(first.rpartition(" ")[:2]) + last
        for end in filter(None, (first, last)):
            if not self.named(end):
                if not reference.certain:
                    return []
                problem = f"task {owner!r} needs {end!r}, which is not in the plan"
                others = (id for id in self._ids if id != owner)
                raise bad_plan(self._plan, reference.line, problem, suggest(end, others))
        ids = self.between(first, last) if last else self.named(first)
        # A task that names its own group means the part of it that comes first.
        return ids[: ids.index(owner)] if owner in ids else ids

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """`T3` and `03` stand for task 3, and `T5` for the one task that is called `T4-T6`."""
        found: dict[str, list[str]] = {}
        for id in self._ids:
            found.setdefault(_plain(id), []).append(id)
            if span := _SPAN.fullmatch(id):
                for number in range(int(span[2]), int(span[3]) + 1)[:_LONGEST_SPAN]:
                    found.setdefault(_plain(f"{span[1]}{number}"), [id])
        return found

    @cached_property
    def _groups(self) -> dict[str, list[str]]:
        """`3` stands for its children 3.1 or 3a, and `Phase 2` for the tasks under that heading."""
        found: dict[str, list[str]] = {}
        for task in self._tasks:
            alias = _plain(task.id)
            while alias := alias.rpartition(".")[0]:
                found.setdefault(alias, []).append(task.id)
            if task.parents and task.id[:-1] == task.parents[-1].id:
                found.setdefault(_plain(task.id[:-1]), []).append(task.id)
            if group := GROUP.match(task.group):
                found.setdefault(_plain(f"{group[1]} {group[2]}"), []).append(task.id)
        return found


def _plain(id: str) -> str:
    return _DECORATION.sub("", id.lower()).replace("_", ".")
