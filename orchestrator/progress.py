"""What a command says while it works. A surface decides how that looks."""

from collections.abc import Callable
from typing import Literal, NamedTuple


class Progress(NamedTuple):
    tone: Literal["info", "good", "warn", "bad"]
    text: str
    task: str = ""
    output: str = ""
    """What a command printed, to be shown under the text."""

    def __str__(self) -> str:
        return f"task {self.task}: {self.text}" if self.task else self.text


class Activity(NamedTuple):
    """What a task is doing at this moment. It is for a live view, and is not news."""

    task: str
    step: str
    """Empty once it is doing nothing."""
    text: str = ""
    attempt: int = 0


class Totals(NamedTuple):
    item: str
    phase: str
    done: int
    blocked: int
    total: int
    spending: str


Update = Progress | Activity | Totals
Listener = Callable[[Update], None]
