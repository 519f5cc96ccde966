"""What the engine says while it works. A surface decides how that looks."""

from collections.abc import Callable
from typing import Literal, NamedTuple


class Progress(NamedTuple):
    tone: Literal["info", "good", "warn", "bad"]
    text: str
    task: str = ""
    output: str = ""
    """What a command printed, to be shown under the text."""


Listener = Callable[[Progress], None]
