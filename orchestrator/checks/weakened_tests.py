"""Which tests a change has removed, skipped or altered, wherever they may have moved to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from posixpath import basename
from typing import NamedTuple

from orchestrator.checks.outline import ASSERTS, bare
from orchestrator.checks.test_files import Statement, Unit, is_test

_LEAVES = re.compile(r"(?:^|\) )return\b")


class Loss(NamedTuple):
    unit: Unit
    how: str
    lines: list[str]


def strongest(base: Iterable[Unit], stages: Iterable[Sequence[Unit]]) -> list[Unit]:
    """What the final code answers to. Each stage may add a test or add to one; what it takes away is still owed."""
    owed = list(base)
    for stage in stages:
        successors, kept, taken = _Successors(owed, stage), [], set()
        for unit in owed:
            successor, loss = successors.of(unit)
            kept.append(unit if loss or not successor else successor)
            if successor and (not loss or successor.place == unit.place):
                taken.add(successor)
        owed = kept + [unit for unit in stage if unit not in taken]
    return owed


def lost_since(base: Sequence[Unit], owed: Sequence[Unit], final: Sequence[Unit]) -> list[Loss]:
    successors, with_tests = _Successors(base, final), {unit.path for unit in owed if unit.kind == "test"}
    losses = (successors.of(unit)[1] for unit in owed)
    return [loss for loss in losses if loss and _matters(loss, loss.unit.path in with_tests)]


def renames(before: Sequence[Unit], after: Sequence[Unit]) -> dict[str, str]:
    successors = _Successors(before, after)
    return {old.name: new.name for old in before if (new := successors.of(old)[0]) and new.name != old.name}


def _matters(loss: Loss, is_beside_tests: bool) -> bool:
    unit = loss.unit
    if unit.kind in ("test", "data") or loss.how == "skipped":
        return True
    if loss.how == "removed" and unit.kind == "helper":
        # Any test that still needs it fails.
        return False
    return (is_beside_tests and loss.how == "changed") or _asserts(unit.statements)


class _Successors:
    def __init__(self, before: Sequence[Unit], after: Sequence[Unit]) -> None:
        places = {unit.place for unit in before}
        self._same = {(unit.place, unit.body): unit for unit in after}
        self._by = defaultdict[object, list[Unit]](list)
        for unit in after:
            self._by[unit.place].append(unit)
            if unit.place not in places:
                self._by[unit.kind, unit.name or basename(unit.path)].append(unit)
                self._by[unit.kind, unit.body].append(unit)

    def of(self, unit: Unit) -> tuple[Unit | None, Loss | None]:
        """What it has become, and what it lost on the way."""
        if same := self._same.get((unit.place, unit.body)):
            return same, None
        elsewhere = [*self._by[unit.kind, unit.name or basename(unit.path)], *self._by[unit.kind, unit.body]]
        found = self._by[unit.place] or [new for new in elsewhere if _is_collected(new) >= _is_collected(unit)]
        if not found:
            return None, Loss(unit, "removed", _shown("-", unit.statements))
        judged = ((new, _loss(unit, new)) for new in found)
        return min(judged, key=lambda pair: len(pair[1].lines) if pair[1] else -1)


def _is_collected(unit: Unit) -> bool:
    """Outside Python, a runner takes whole folders."""
    return unit.kind != "test" or not unit.path.endswith(".py") or is_test(basename(unit.path))


def _loss(old: Unit, new: Unit) -> Loss | None:
    lines, kinds, still = [], set(), set(new.body)
    for _, start, end, first, last in _edits(old, new):
        gone, come = old.statements[start:end], new.statements[first:last]
        # Rows and loose statements may change places, and to stop skipping a test is no loss.
        is_free = old.kind == "rest"
        lost = [
            s for s in gone if not s.skips and not ((s.is_row or is_free) and old.kind != "data" and s.key in still)
        ]
        if kind := "changed" if lost or old.is_unread else _harm(old, come, is_last=end == len(old.statements)):
            kinds.add(kind)
            lines += _shown("-", gone) + _shown("+", come)
    if not kinds:
        return None
    is_headed = old.heading and not any(line[1:] == old.heading for line in lines)
    return Loss(old, min(kinds), [f" {old.heading}"] * bool(is_headed) + lines)


def _edits(old: Unit, new: Unit) -> Iterator[tuple[str, int, int, int, int]]:
    matcher = SequenceMatcher(None, old.body, new.body, autojunk=len(new.statements) > 2000)
    return (edit for edit in matcher.get_opcodes() if edit[0] != "equal")


def _harm(old: Unit, added: Sequence[Statement], *, is_last: bool) -> str:
    """What new statements do to those that were there."""
    added = [statement for statement in added if not statement.is_row]
    if any(statement.skips for statement in added) and (old.kind != "rest" or _asserts(old.statements)):
        return "skipped"
    if is_last or not added:
        return ""
    if any(_LEAVES.search(bare(statement.code)) for statement in added) and _asserts(old.statements):
        return "skipped"
    # Ahead of a test's own lines, anything but one more assertion can change what they see.
    return "changed" if old.kind == "test" and not _asserts(added) else ""


def _asserts(statements: Iterable[Statement]) -> bool:
    return any(ASSERTS.search(bare(statement.code)) for statement in statements)


def _shown(sign: str, statements: Iterable[Statement]) -> list[str]:
    """Several statements can share a line."""
    return [sign + line for text, _ in groupby(each.text for each in statements) for line in text.split("\n")]
