"""The lines of a file that is still being written, in flat memory."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

LONGEST_LINE = 4 << 20
TOO_LONG = "(a line of output was too long to read)"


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
