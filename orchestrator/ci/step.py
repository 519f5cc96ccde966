"""What one step of a job has to say. Commands add to it as they go, and the runner is told at the end.

Nothing else that we print may be obeyed. The runner takes a line that starts with `::`, or holds `##[`, for a command.
`::stop-commands::` would not do: the runner reads stdout and stderr apart, so neither can fence the other.
"""

import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TextIO

import msgspec

from orchestrator.errors import Failed, Paused, PhasegateError, Waiting
from orchestrator.text import printable

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from orchestrator.items.item import Item
    from orchestrator.journal.evidence import CheckResult


Level = Literal["error", "warning", "notice"]
StepResult = Literal["passed", "waiting", "unfinished", "paused", "failed", "error"]

HEADLINES: dict[StepResult, str] = {
    "passed": "passed",
    "waiting": "waiting for a person",
    "unfinished": "there is work left",
    "paused": "paused",
    "failed": "failed",
    "error": "could not run",
}
"""From the best to the worst."""

_STOPS: dict[type, StepResult] = {Failed: "failed", Waiting: "waiting", Paused: "paused"}
_MOST_PER_LEVEL = 10
_LONGEST = 4096
_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})

# Any byte outside ASCII may belong to a space that the runner trims.
_COMMAND = re.compile(rb"((?:\A|[\r\n])[\x00-\x20\x80-\xff]*:)(:)|(##)(\[)")
_LINE_END = re.compile(rb"[\r\n]")


class Annotation(NamedTuple):
    level: Level
    title: str
    message: str
    file: str = ""
    line: int = 1


@dataclass
class JobStep:
    result: StepResult | None = None
    """None while no command has had anything to say."""
    items: "list[Item]" = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)
    checks: "list[CheckResult]" = field(default_factory=list)
    """Those that an audit ran again."""
    outputs: dict[str, object] = field(default_factory=dict)

    def conclude(self, result: StepResult, *annotations: Annotation) -> None:
        """Of several results, the worst stands."""
        self.result = max(self.result or result, result, key=list(HEADLINES).index)
        self.annotations += annotations

    def stop(self, error: PhasegateError) -> None:
        result: StepResult = next((each for kind, each in _STOPS.items() if isinstance(error, kind)), "error")
        level: Level = "notice" if result == "waiting" else "error"
        self.conclude(result, Annotation(level, HEADLINES[result], f"{error.message}\n{error.hint}"))


def commands(annotations: Sequence[Annotation]) -> Iterator[str]:
    """GitHub drops those past its limit without a word, so the last place goes to a note that says so."""
    for level in ("error", "warning", "notice"):
        found = [each for each in dict.fromkeys(annotations) if each.level == level]
        if (left := len(found) - _MOST_PER_LEVEL + 1) > 1:
            note = f"GitHub shows only {_MOST_PER_LEVEL} for a step. The job summary has the rest."
            found[-left:] = [Annotation(found[0].level, f"{left} more", note)]
        yield from map(_command, found)


def _command(annotation: Annotation) -> str:
    place = {"file": annotation.file, "line": str(annotation.line)} if annotation.file else {}
    named = {**place, "title": f"phasegate: {annotation.title}"}
    properties = ",".join(f"{name}={printable(value).translate(_PROPERTY)}" for name, value in named.items())
    message = printable(annotation.message)
    if len(message.encode("utf-16-le")) > 2 * _LONGEST:
        message = message.encode("utf-16-le")[: 2 * _LONGEST - 100].decode("utf-16-le", "ignore") + "... (cut)"
    return f"::{annotation.level} {properties}::{message.translate(_MESSAGE)}"


def outputs_text(values: Mapping[str, object]) -> str:
    """What is not text becomes JSON. No value can know the delimiter, so none can end itself and set another."""
    end = f"end-{os.urandom(16).hex()}"
    return "".join(f"{name}<<{end}\n{_text(value)}\n{end}\n" for name, value in values.items())


def _text(value: object) -> str:
    return printable(value) if isinstance(value, str) else msgspec.json.encode(value).decode()


def defused(data: bytes) -> bytes:
    """The last character of each marker is spelled as JSON spells it, so JSON still means the same."""
    return _COMMAND.sub(lambda found: (found[1] or found[3]) + b"\\u%04x" % (found[2] or found[4])[0], data)


class _Defusing(io.BufferedIOBase):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._line = b""
        """What is already written of the last line, since a marker may come in two writes."""

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer", /) -> int:
        text = defused(self._line + bytes(data))
        self._stream.buffer.write(text[len(self._line) :])
        self._stream.buffer.flush()
        self._line = _LINE_END.split(text)[-1]
        return len(bytes(data))


def defusing(stream: TextIO) -> TextIO:
    return io.TextIOWrapper(_Defusing(stream), "utf-8", "backslashreplace", write_through=True)  # type: ignore[type-var]
