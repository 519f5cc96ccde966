"""Ways of breaking a file on purpose."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from orchestrator.plan.model import Mutant
from orchestrator.text import count, one_line

_NOT_CODE = re.compile(r"\.(?:md|rst|adoc|txt|lock|sum|svg)$|-lock\.\w+$|(?:^|/)(?:\.|LICEN[CS]E|CHANGE)[^/]*$")
_COMMENT = re.compile(rb"\s*(?:#(?: |$)|//|/\*|\*(?: |/|$)|-- |$)")
_LONGEST = 20_000


class NotApplied(Exception):
    pass


class Reversal(NamedTuple):
    name: str
    content: bytes | None
    """None where the file is gone."""


def mutated(content: bytes | None, mutant: Mutant) -> bytes:
    if content is None:
        raise NotApplied("there is no such file")
    lines, old = content.splitlines(keepends=True), mutant.old.encode()
    found = [n for n, line in enumerate(lines) if mutant.line in (0, n + 1) for _ in range(line.count(old))]
    if len(found) != 1:
        advice = f"; name one as `{mutant.file}:{found[0] + 1}`" if len(set(found)) > 1 else ""
        raise NotApplied(f"the text is there {count(len(found), 'time')}{advice}")
    lines[found[0]] = lines[found[0]].replace(old, mutant.new.encode())
    return b"".join(lines)


def reversals(path: str, old: bytes | None, new: bytes) -> Iterator[Reversal]:
    """The file with one hunk undone at a time. Prose, comments and layout are no check's business."""
    before, after = (old or b"").splitlines(keepends=True), new.splitlines(keepends=True)
    if _NOT_CODE.search(path) or b"\0" in new or max(len(before), len(after)) > _LONGEST:
        return
    for _, old_start, old_end, start, end in SequenceMatcher(None, before, after).get_opcodes():
        was, now = _code(before[old_start:old_end]), _code(after[start:end])
        if was != now:
            text = one_line((now or was)[0].decode(errors="replace").replace("`", "'"), 60)
            name = f"{path}: without the new file" if old is None else f"{path}:{start + 1}: undoing `{text}`"
            undone = b"".join([*after[:start], *before[old_start:old_end], *after[end:]])
            yield Reversal(name, None if old is None else undone)


def _code(lines: list[bytes]) -> list[bytes]:
    return [line.rstrip() for line in lines if not _COMMENT.match(line)]
