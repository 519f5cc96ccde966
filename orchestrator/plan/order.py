"""From what each task says about order to what it waits for."""

from collections.abc import Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from msgspec.structs import replace

from orchestrator.errors import suggest
from orchestrator.plan.draft import EVERY_EARLIER_TASK, MAX_EDGES, Draft, Reference, bad_plan, too_large
from orchestrator.plan.graph import Edges, components, prerequisites_first
from orchestrator.plan.model import Task
from orchestrator.plan.patterns import pattern

_DECORATION = pattern(r"^t-?(?=\d)|(?<![\d.])0+(?=\d)")


def put_in_order(drafts: Sequence[Draft], name: str) -> tuple[Task, ...]:
    """The tasks, with `stated` and `after` filled in."""
    index = _Index(drafts, name)
    stated = {draft.task.id: index.resolve(draft) for draft in drafts}
    implied = {
        draft.task.id: (previous.task.id,)
        for previous, draft in pairwise(drafts)
        if draft.references is None or (draft.references and not stated[draft.task.id])
    }
    if any(index.position[other] >= index.position[id] for id in stated for other in stated[id]):
        _refuse_cycle(stated, drafts, name)
        implied = _without_contradictions(implied, stated)
    return tuple(
        replace(draft.task, stated=stated[id], after=implied.get(id, stated[id]))
        for id, draft in zip(stated, drafts, strict=True)
    )


class _Index:
    def __init__(self, drafts: Sequence[Draft], name: str) -> None:
        self._name = name
        self._ids = [draft.task.id for draft in drafts]
        self._edges = 0
        self.position: dict[str, int] = {}
        for position, id in enumerate(self._ids):
            if (first := self.position.setdefault(id, position)) != position:
                problem = f"duplicate task id {id!r}, first used on line {drafts[first].task.line}"
                raise bad_plan(name, drafts[position].task.line, problem, "Give each task an id of its own.")

    def resolve(self, draft: Draft) -> tuple[str, ...]:
        if not draft.references:
            return ()
        found: list[str] = []
        for reference in draft.references:
            ids = self._expand(reference, draft.task.id)
            self._edges += len(ids)
            if self._edges > MAX_EDGES:
                raise too_large(self._name, reference.line, f"{MAX_EDGES:,} prerequisites")
            found += ids
        return tuple(dict.fromkeys(found))

    def _expand(self, reference: Reference, owner: str) -> list[str]:
        first, last = reference.name, reference.through
        if first in self.position and not last:
            return [first]
        if first == EVERY_EARLIER_TASK:
            return self._ids[: self.position[owner]]
        if not last and not self._named(first) and first.partition("-")[0][-1:].isdigit():
            first, _, last = first.partition("-")
        for end in filter(None, (first, last)):
            if not self._named(end):
                if not reference.certain:
                    return []
                problem = f"task {owner!r} needs {end!r}, which is not in the plan"
                others = (id for id in self._ids if id != owner)
                raise bad_plan(self._name, reference.line, problem, suggest(end, others))
        ids = self._named(first)
        if last:
            ends = [self.position[ids[0]], self.position[self._named(last)[-1]]]
            ids = self._ids[min(ends) : max(ends) + 1]
        return [id for id in ids if id != owner]

    def _named(self, name: str) -> list[str]:
        return [name] if name in self.position else self._aliases.get(_plain(name), [])

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        """`T3` and `03` stand for task 3, and `3` for the group of 3.1 and 3.2."""
        aliases: dict[str, list[str]] = {}
        for id in self._ids:
            alias = _plain(id)
            while alias:
                aliases.setdefault(alias, []).append(id)
                alias = alias.rpartition(".")[0]
        return aliases


def _plain(id: str) -> str:
    return _DECORATION.sub("", id.lower())


def _refuse_cycle(stated: Edges, drafts: Sequence[Draft], name: str) -> None:
    try:
        TopologicalSorter(stated).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        references = next(draft.references for draft in drafts if draft.task.id == cycle[0])
        assert references
        raise bad_plan(
            name,
            references[0].line,
            f"tasks wait for each other in a cycle: {' -> '.join(cycle)}",
            "Remove one of these prerequisites.",
        ) from None


def _without_contradictions(implied: dict[str, tuple[str]], stated: Edges) -> dict[str, tuple[str]]:
    """An implied edge goes only if it is on a cycle and points against the stated order."""
    component = components({**stated, **implied})
    rank = {id: position for position, id in enumerate(prerequisites_first(stated))}
    return {
        id: (previous,)
        for id, (previous,) in implied.items()
        if component[id] != component[previous] or rank[previous] < rank[id]
    }
