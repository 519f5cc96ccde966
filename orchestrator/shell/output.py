"""Turns what a command printed into text that is fit to commit."""

import os
import re
from pathlib import Path

from orchestrator.text import printable

TAIL = 4000
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|API_?KEY|_KEY$", re.IGNORECASE)
_SHORTEST_SECRET = 8


def read_end(path: Path, size: int) -> str:
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            return file.read(size).decode(errors="replace")
    except FileNotFoundError:
        return "(the file that held this output was deleted)"


def tail(path: Path, folder: Path, size: int = TAIL) -> str:
    # Read well past `size`, so that the cut falls after the scrub and cannot leave half a secret.
    return excerpt(read_end(path, size * 4 + 65536), folder, size)


def scrub(text: str, folder: Path) -> str:
    """Without secrets, local paths or terminal codes."""
    text = printable(re.sub(r"\r+\n?", "\n", text))
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.search(name):
            text = text.replace(value, f"[{name}]")
    return text.replace(f"{folder}/", "").replace(str(folder), ".").replace(f"{Path.home()}/", "~/")


def excerpt(text: str, folder: Path, size: int = TAIL) -> str:
    """The last whole lines of `text`, scrubbed."""
    text = scrub(text, folder).rstrip().lstrip("\n")
    if len(text) <= size:
        return text
    cut = text[-size:]
    return "[...]\n" + (cut.partition("\n")[2] or cut)
