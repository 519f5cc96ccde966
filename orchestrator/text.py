"""Small rules about text that every layer shares."""

import itertools
import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Literal, cast

from orchestrator.errors import InputError

_UNPRINTABLE = r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]"

FileKind = Literal["plan", "document", "review", "YAML", "template", "configuration", "record", "event", "attempt"]
MEGABYTES: dict[FileKind, int] = {
    "plan": 10,
    "document": 10,
    "review": 2,
    "YAML": 1,
    "template": 1,
    "configuration": 10,
    "record": 100,
    "event": 25,
    "attempt": 200,
}
"""The most that is read of each kind of file. The slower its parser, the less."""


def require_size(size: int, name: str, kind: FileKind) -> None:
    if size > MEGABYTES[kind] << 20:
        message = f"{name}:1: the {kind} has more than {MEGABYTES[kind]} MB of text"
        if kind == "plan":
            raise InputError("bad-plan", message, hint="Split it into smaller plans.")
        raise InputError("too-large", message, hint="Shorten it, or put back an earlier version with `git restore`.")


def read_file(file: Path, kind: FileKind, name: str = "", allowance: int = 0) -> bytes:
    """Refuses a large one without reading it all. `allowance` is the size of what phasegate itself put there."""
    with file.open("rb") as stream:
        data = stream.read((MEGABYTES[kind] << 20) + allowance + 1)
    require_size(len(data) - allowance, name or str(file), kind)
    return data


def write_over(file: Path, data: bytes) -> None:
    """For a note that is written again and again. Emptying a file first would have ext4 flush it to the disk."""
    with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as stream:
        stream.write(data)
        stream.truncate()


def decode(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            "bad-encoding", f"{name}:{line}: this is not UTF-8 text", hint="Save the file as UTF-8."
        ) from None


def printable(text: str) -> str:
    """Without the escape sequences and control characters that a terminal would obey."""
    return text if text.isprintable() else re.sub(_UNPRINTABLE, "", text)


def continued(text: str) -> str:
    """For a place in a line of output. What follows a line break is marked, so that it cannot pass for our own line."""
    return text if text.isprintable() else re.sub("[\n\u2028\u2029]", "\n    | ", printable(text))


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(printable(text).split())
    return line if limit is None or len(line) <= limit else line[: limit - 3].rstrip() + "..."


def sha256(data: bytes) -> str:
    # Loading OpenSSL is a noticeable part of a command that only looks, and most of those hash nothing.
    import hashlib

    return hashlib.sha256(data).hexdigest()


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def listing(names: Collection[str], most: int = 8) -> str:
    if len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(itertools.islice(names, most))} and {len(names) - most} more"


def when(stamp: str) -> str:
    """A record's time, for people."""
    return f"{stamp[:10]} {stamp[11:16]} UTC"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class _Deferred:
    def __init__(self, source: str, flags: int) -> None:
        self._source = source
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        method = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, method)
        return method


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Compiled on first use. Compiling them all takes longer than reading most plans, which need only a few."""
    return cast("re.Pattern[str]", _Deferred(source, flags))


def sentences(texts: Iterable[str]) -> list[str]:
    """A line break ends one too."""
    return [sentence for text in texts for sentence in re.split(r"(?<=[.!?])\s+|\n", text)]


def first_free(name: str, is_free: Callable[[str], object]) -> str:
    """`name`, or else `name-2` and so on."""
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(filter(is_free, itertools.chain([name], numbered)))
