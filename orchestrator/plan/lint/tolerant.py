"""Reads a plan past the mistakes in its order, so that all of them can be reported at once."""

from collections.abc import Sequence
from copy import copy

from msgspec.structs import replace

from orchestrator.errors import InputError
from orchestrator.plan.diagrams import add_drawn
from orchestrator.plan.draft import Draft, Reference
from orchestrator.plan.lint.problem import Problem
from orchestrator.plan.lint.structure import cycles, duplicate
from orchestrator.plan.markdown import Block
from orchestrator.plan.model import Task
from orchestrator.plan.names import Names
from orchestrator.plan.order import put_in_order

# Finding the near miss for an unknown id compares it with every other.
_MOST_UNKNOWN = 50


class TolerantOrder:
    """Stands in for `put_in_order`, and leaves out whatever that would refuse."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self._unknown = 0

    def __call__(self, drafts: Sequence[Draft], outside: Sequence[Block], name: str) -> tuple[Task, ...]:
        drafts = self._distinct(drafts)
        names = Names([draft.task for draft in drafts], name)
        for draft in drafts:
            if draft.references:
                draft.references = tuple(each for each in draft.references if self._is_known(each, draft.task, names))
        if found := _cycles(drafts, outside, name):
            self.problems += found
            return tuple(draft.task for draft in drafts)
        return put_in_order(drafts, outside, name)

    def _distinct(self, drafts: Sequence[Draft]) -> list[Draft]:
        distinct: dict[str, Draft] = {}
        for draft in drafts:
            if (first := distinct.setdefault(draft.task.id, draft)) is not draft:
                self.problems.append(duplicate(draft.task, f"on line {first.task.line}"))
        return list(distinct.values())

    def _is_known(self, reference: Reference, task: Task, names: Names) -> bool:
        if not reference.certain or names.resolve([replace(reference, certain=False)], task.id):
            return True
        if self._unknown == _MOST_UNKNOWN:
            return False
        try:
            names.resolve([reference], task.id)
        except InputError as error:
            self._unknown += 1
            message = error.message.partition(f":{reference.line}: ")[2]
            self.problems.append(Problem("unknown-id", reference.line, message, error.hint, task.id))
            return False
        return True


def _cycles(drafts: Sequence[Draft], outside: Sequence[Block], name: str) -> list[Problem]:
    drafts, names = list(map(copy, drafts)), Names([draft.task for draft in drafts], name)
    add_drawn(drafts, outside, names, name)
    stated = {draft.task.id: names.resolve(draft.references or (), draft.task.id) for draft in drafts}
    return list(cycles(stated, {draft.task.id: draft.references[0].line for draft in drafts if draft.references}))
