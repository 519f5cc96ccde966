"""Reports an agent that wrote into the user's checkout. The user may be at work there too, so a flag needs evidence."""

import os
from collections.abc import Collection
from pathlib import Path

from orchestrator.agents.command import ERRORS, OUTPUT
from orchestrator.agents.model import Call
from orchestrator.engine.context import Run
from orchestrator.engine.progress import Progress
from orchestrator.text import listing, printable

_BLOCK = 1 << 20
_MOST = 50


def strays_of(run: Run, call: Call, began: int) -> tuple[str, ...]:
    """The files that changed during a call, and that its output names in the checkout. The others get a line."""
    root = run.item.project.root
    changed = run.checkout.changed_since(began)
    spellings = {path: (f"{root}/{path}", os.path.relpath(root / path, call.folder)) for path in changed[:_MOST]}
    words = [word for each in spellings.values() for word in each]
    said = {word for name in (OUTPUT, ERRORS) for word in _found_in(call.transcript / name, words)}
    strays = [path for path, each in spellings.items() if said.intersection(each)]
    if others := run.checkout.news([path for path in changed if path not in strays and not run.item.owns(path)]):
        text = f"{listing(others)} changed in your checkout meanwhile; if that was not you, it was an agent"
        run.say(Progress("info", text, call.task))
    return tuple(printable(path) for path in strays)


def _found_in(file: Path, words: Collection[str]) -> set[str]:
    found: set[str] = set()
    if words and file.is_file():
        with file.open("rb") as stream:
            overlap, text = max(len(os.fsencode(word)) for word in words), b""
            while block := stream.read(_BLOCK):
                text = text[-overlap:] + block
                found.update(word for word in words if os.fsencode(word) in text)
    return found
