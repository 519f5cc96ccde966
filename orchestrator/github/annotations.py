"""Messages that GitHub shows on a line of a file, or at the top of a run."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from orchestrator.text import printable

_MOST_PER_LEVEL = 10
_LONGEST = 4096
_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class Annotation(NamedTuple):
    level: Literal["error", "warning", "notice"]
    title: str
    message: str
    file: str = ""
    line: int = 1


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
