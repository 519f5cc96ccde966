"""All that the rules look at."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Protocol

from msgspec.structs import replace

from orchestrator.errors import InputError
from orchestrator.plan.lint.problem import Problem, cycles, duplicate
from orchestrator.plan.markdown import Block, Document
from orchestrator.plan.model import Draft, Plan, Reference, Task
from orchestrator.plan.order import add_drawn, put_in_order
from orchestrator.plan.prerequisites import Names

# Finding the near miss for an unknown id compares it with every other.
_MOST_UNKNOWN = 50


class Surroundings(Protocol):
    """What lies around a plan. The rules touch no disk themselves."""

    checks: tuple[str, ...]
    """The project checks that come from outside the plan."""

    def lacks(self, path: str) -> bool:
        """Whether the repository certainly has no such file."""

    def read(self, path: str, *, beside: bool = False) -> tuple[str, bytes] | None:
        """A file's name for messages, and its content. Unless `beside` the plan, it may be at the root too."""


class LintSubject:
    def __init__(self, plan: Plan, document: Document, around: Surroundings) -> None:
        self.plan = plan
        self.document = document
        self.around = around
        self.open = [task for task in plan.tasks if not task.done]

    def blocks(self) -> Iterator[tuple[Block, Task | None]]:
        """Each block, with the task that it is part of."""
        tasks = sorted(self.plan.tasks, key=lambda task: task.line)
        starts = [task.line for task in tasks]
        ends = list(map(self._last_line, tasks))
        for block in self.document.blocks:
            index = bisect_right(starts, block.line) - 1
            yield block, tasks[index] if index >= 0 and block.line <= ends[index] else None

    def line_of(self, text: str, task: Task | None) -> int:
        """Where a task, or else the plan, first says `text`."""
        first = text.partition("\n")[0].partition(" && ")[0]
        start, end = (task.line, self._last_line(task)) if task else (1, len(self.document.lines))
        return next((n for n, line in enumerate(self.document.lines[start - 1 : end], start) if first in line), start)

    def _last_line(self, task: Task) -> int:
        lines, start = self.document.lines, task.line
        while task.text and start < len(lines) and not lines[start].strip():
            start += 1
        return start + len(task.text.split("\n")) if task.text else start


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
