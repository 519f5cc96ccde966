"""Mutants as a plan lists them: in `app.py`, `a + b` -> `a - b`, caught by `pytest -q`."""

from collections.abc import Iterable

from orchestrator.patterns import pattern
from orchestrator.plan.commands import publishes
from orchestrator.plan.files import is_outside
from orchestrator.plan.inline import split_spans
from orchestrator.plan.markdown import Block
from orchestrator.plan.model import Mutant

_BEFORE_CHECK = pattern(r"(?i)\b(?:(?:caught|killed) by|check)\W*$")
_BEFORE_FILE = pattern(r"(?i)\bin\W*$")
_REMOVAL = pattern(r"(?i)\b(?:nothing|remove|removed|delete|deleted|drop)\b")


def read_mutants(entries: Iterable[Block], manual: list[str]) -> tuple[Mutant, ...]:
    """One that is in words alone is left to a person."""
    mutants = []
    for entry in entries:
        if entry.language is None and (mutant := _read(entry.text)):
            mutants.append(mutant)
        elif entry.language is None:
            manual.append(f"Try the mutant: {entry.text}")
    return tuple(mutants)


def _read(text: str) -> Mutant | None:
    parts = split_spans(text)
    spans = list(zip(parts[::2], parts[1::2], strict=False))
    check = spans.pop()[1] if len(spans) == 4 or (spans and _BEFORE_CHECK.search(spans[-1][0])) else ""
    is_removal = len(spans) == 2 and any(map(_REMOVAL.search, parts[::2]))
    if len(spans) != 3 and not is_removal:
        return None
    _, place = spans.pop(next((n for n, (prose, _) in enumerate(spans) if _BEFORE_FILE.search(prose)), 0))
    file, _, line = place.partition(":")
    if is_outside(file) or publishes(check) or not spans[0][1]:
        return None
    new = "" if is_removal else spans[1][1]
    return Mutant(
        file.removeprefix("./"), spans[0][1], new, int(line) if line.isdecimal() and len(line) < 9 else 0, check
    )
