"""All that the rules look at."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Protocol

from orchestrator.plan.markdown import Block, Document
from orchestrator.plan.model import Plan, Task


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
