"""Keeps what we print from being obeyed. The runner takes a line that starts with `::`, or holds `##[`, for a command.

`::stop-commands::` would not do: the runner reads stdout and stderr apart, so neither can fence the other.
"""

import io
import re
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# Any byte outside ASCII may belong to a space that the runner trims.
_COMMAND = re.compile(rb"((?:\A|[\r\n])[\x00-\x20\x80-\xff]*:)(:)|(##)(\[)")
_LINE_END = re.compile(rb"[\r\n]")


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
