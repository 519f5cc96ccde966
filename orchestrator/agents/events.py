"""What is common to reading any client's stream of JSON events."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from orchestrator.agents.command import LONGEST_ANSWER
from orchestrator.agents.model import Trouble
from orchestrator.journal.evidence import Usage
from orchestrator.process.launcher import Finished

ClientEvent = dict[str, Any]

_SUBJECTS = ("command", "file_path", "filePath", "pattern", "path", "dir_path", "url", "query", "description")
_LINES_SHOWN = 12
_OVERLOADED = 529

LONGEST_LINE = 4 << 20
TOO_LONG = "(a line of output was too long to read)"


class Reader(ABC):
    """Takes a client's output a line at a time. It keeps the outcome, and retells the rest for people."""

    def __init__(self, tell: Callable[[str], object]) -> None:
        self._tell = tell
        self._is_speaking = False
        self._has_written = False
        self._denial = ""
        self._retrying: Trouble | None = None
        self._refusal: Trouble | None = None
        self.activity = ""
        self.words = ""
        """The model's latest message."""
        self.failure = ""
        """Why the client gave up."""
        self.usage = Usage()

    @abstractmethod
    def event(self, event: ClientEvent) -> None:
        """An event of a type or shape that it does not know is passed over."""

    def output(self, line: str) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        if isinstance(event, dict):
            self.event(event)
        else:
            self.shown(line)

    def complaint(self, line: str) -> None:  # noqa: B027
        """A line of stderr, for a client that says some things only there."""

    @property
    def is_hopeless(self) -> bool:
        """Clients retry a refused key for minutes."""
        return self._refusal is not None and self._refusal.kind == "key"

    def trouble(self, finished: Finished) -> Trouble | None:
        if self._refusal:
            return self._refusal
        if self._retrying and finished.expired:
            return self._retrying
        return Trouble("permission", self._denial) if self._denial and not self._has_written else None

    def served(self) -> None:
        """The model has answered, so whatever held it up is over."""
        self._retrying = self._refusal = None
        self.failure = ""

    def said(self, text: str, *, is_part: bool = False) -> None:
        self.served()
        goes_on = is_part and self._is_speaking
        # Twice what an answer holds, so that its cut falls after the scrub and cannot leave half a secret.
        self.words = (self.words + text if goes_on else text)[-2 * LONGEST_ANSWER :]
        self.activity = self.words[-2000:].rstrip().rpartition("\n")[2]
        self._tell(text if goes_on else f"\n\n{text}")
        self._is_speaking = True

    def used(self, tool: str, arguments: object) -> None:
        self.served()
        given = arguments if isinstance(arguments, dict) else {}
        subject = next((given[key] for key in _SUBJECTS if key in given), "")
        self._note(f"{tool} {subject}".rstrip(), "\n\n> ")

    def shown(self, output: object) -> None:
        """The start of what a tool gave back."""
        if isinstance(output, str) and output.strip():
            lines = output.rstrip().split("\n", _LINES_SHOWN)
            lines[_LINES_SHOWN:] = ["..."] if len(lines) > _LINES_SHOWN else []
            self._tell("".join(f"\n  {line}" for line in lines))
            self._is_speaking = False

    def wrote(self) -> None:
        self._has_written = True

    def denied(self, message: str) -> None:
        """The client refused its model a write."""
        self._denial = message

    def retrying(self, message: str, seconds: float | None = None) -> None:
        """The client sits out a rate limit by itself. That keeps its conversation, so it is left to."""
        self._retrying = Trouble("rate-limit", message, seconds)
        self._note(message, "\n\n! ")

    def failed(self, message: str, status: object = None, retry_after: float | None = None) -> None:
        """`status` is that of the service's HTTP reply."""
        self.failure = message
        self._note(message, "\n\n! ")
        if status == 401:
            self._refusal = Trouble("key", message)
        elif status in (429, _OVERLOADED):
            last_wait = self._retrying.retry_after if self._retrying else None
            self._refusal = Trouble("rate-limit", message, retry_after or last_wait)

    def spent(self, input_tokens: int, output_tokens: int, dollars: float = 0) -> None:
        """Adds to the usage. A cost of 0 is what clients report for a model that they have no price for."""
        before = self.usage
        self.usage = Usage(
            (before.input_tokens or 0) + input_tokens,
            (before.output_tokens or 0) + output_tokens,
            (before.dollars or 0) + dollars or None,
        )

    def _note(self, text: str, mark: str) -> None:
        self.activity = text[:2000].partition("\n")[0]
        self._tell(mark + text)
        self._is_speaking = False


def tokens(counts: object, *names: str) -> int:
    """The sum of those of `names` that are counts."""
    return sum(n for name in names if isinstance(n := counts.get(name), int)) if isinstance(counts, dict) else 0


class Lines:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._is_skipping = False

    def more(self, seconds: float | None = None) -> Iterator[str]:
        """The whole lines that can be read within `seconds`. With no limit, the writer is gone: all that is left."""
        began = time.monotonic()
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._offset)
            while data := file.readline(LONGEST_LINE):
                is_whole = data.endswith(b"\n")
                is_cut = not is_whole and len(data) == LONGEST_LINE
                if not (is_whole or is_cut or seconds is None):
                    return
                self._offset += len(data)
                if not self._is_skipping:
                    yield TOO_LONG if is_cut else data.decode(errors="replace").rstrip()
                self._is_skipping = is_cut
                if seconds is not None and time.monotonic() - began > seconds:
                    return
