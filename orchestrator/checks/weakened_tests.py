"""Which tests a change has removed, skipped or altered, wherever they may have moved to."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from posixpath import basename
from typing import NamedTuple

from orchestrator.checks.alignment import hunks
from orchestrator.checks.assertions import is_looser
from orchestrator.checks.statements import ASSERTS, bare
from orchestrator.checks.test_files import Statement, Unit, by_lines, is_test

_LEAVES = re.compile(r"(?:^|\) )return\b")
_CASE = re.compile(r"# \[ (?:test_)?case\b")
_PLAIN_WORD = re.compile(r"(?i:assert\w*|expect|def|self|const|let|await|async|if|t|T|testing|test|equal)|to[A-Z]\w*")
_CANDIDATES = 4
"""How many tests that share a name, a place or a statement are weighed as the successor of one."""


class Loss(NamedTuple):
    unit: Unit
    how: str
    """Removed, skipped, loosened (it demands less), or changed (any other edit)."""
    lines: list[str]


def strongest(base: Iterable[Unit], stages: Iterable[Sequence[Unit]]) -> list[Unit]:
    """What the final code answers to. Each stage may add a test or add to one; what it takes away is still owed."""
    owed = list(base)
    for stage in stages:
        kept, taken = [], set()
        for unit, (successor, loss) in zip(owed, _successors(owed, stage, owed), strict=True):
            kept.append(unit if loss or not successor else successor)
            if successor and (not loss or successor.place == unit.place):
                taken.add(successor)
        owed = kept + [unit for unit in stage if unit not in taken]
    return owed


def lost_since(base: Sequence[Unit], owed: Sequence[Unit], final: Sequence[Unit]) -> list[Loss]:
    with_tests = {unit.path for unit in owed if unit.kind == "test"}
    # The tests of a file that is compared by lines share one loss.
    losses = {id(loss): loss for _, loss in _successors(base, final, owed) if loss}
    return [loss for loss in losses.values() if _matters(loss, loss.unit.path in with_tests)]


def renames(before: Sequence[Unit], after: Sequence[Unit]) -> dict[str, str]:
    pairs = zip(before, _SuccessorSearch(before, after, before).found, strict=True)
    return {old.name: new.name for old, new in pairs if new and new.name != old.name}


def _matters(loss: Loss, is_beside_tests: bool) -> bool:
    unit = loss.unit
    if unit.kind in ("test", "data") or loss.how == "skipped":
        return True
    if loss.how == "removed" and unit.kind == "helper":
        # Any test that still needs it fails.
        return False
    return (is_beside_tests and loss.how != "removed") or _asserts(unit.statements)


def _successors(
    before: Sequence[Unit], after: Sequence[Unit], asked: Sequence[Unit]
) -> Iterator[tuple[Unit | None, Loss | None]]:
    """What each of `asked` has become, and what it lost on the way."""
    search, files = _SuccessorSearch(before, after, asked), {unit.path: unit for unit in after}
    lines_lost = cache(lambda path, source: _loss(by_lines(path, source), by_lines(path, files[path].source)))
    for index, (old, new) in enumerate(zip(asked, search.found, strict=True)):
        if not new and old.path in files and files[old.path].is_parsed != old.is_parsed:
            yield None, lines_lost(old.path, old.source)
            continue
        loss = _loss(old, new) if new else None
        if not new or (loss and index in search.sharing):
            yield None, Loss(old, "removed", _shown("-", old.statements))
        else:
            yield new, loss


class _SuccessorSearch:
    """Pairs units by ever looser keys, and weighs only a few candidates for each."""

    def __init__(self, before: Sequence[Unit], after: Sequence[Unit], asked: Sequence[Unit]) -> None:
        self._asked, self._taken = asked, set[int]()
        self._words: dict[int, tuple[set[str], set[str]]] = {}
        self.found: list[Unit | None] = [None] * len(asked)
        self.sharing = set[int]()
        """Those whose only successor is another's too."""
        places = {unit.place for unit in before}
        arrived = [unit for unit in after if unit.place not in places]
        self._share(after, lambda unit: (unit.place, unit.body))
        self._taken = {id(new) for new in self.found if new}
        self._pair(after, lambda unit: [unit.place])
        self.sharing |= self._share(after, lambda unit: unit.place)
        # What a task added is owed as well, and may still be what an older test became.
        self._taken.clear()
        for key in (lambda unit: (_label(unit), unit.body), lambda unit: (unit.kind, unit.body)):
            self._taken |= {id(self.found[index]) for index in self._share(arrived, key)}
        self._pair(arrived, lambda unit: [(unit.scope, _label(unit)), (unit.path, _label(unit)), _label(unit)])
        self.sharing |= self._share(arrived, _label)
        kept = places & {unit.place for unit in after}
        follows = {**_positions(asked, kept), **_positions(after, kept)}
        tests = [unit for unit in arrived if unit.kind == "test"]
        self._pair(tests, lambda unit: [(unit.path, key) for key in unit.body[-20:]], least=0.7)
        self._pair(tests, lambda unit: [follows[id(unit)]], least=0.5)

    def _pending(self) -> list[tuple[int, Unit]]:
        return [(index, unit) for index, unit in enumerate(self._asked) if not self.found[index]]

    def _share(self, units: Sequence[Unit], key: Callable[[Unit], Hashable]) -> set[int]:
        pending = self._pending()
        by_key = {key(unit): unit for unit in sorted(units if pending else (), key=_is_collected)}
        for index, old in pending:
            if (new := by_key.get(key(old))) and _can_follow(old, new):
                self.found[index] = new
        return {index for index, _ in pending if self.found[index]}

    def _pair(self, units: Sequence[Unit], keys: Callable[[Unit], Sequence[Hashable]], least: float = 0) -> None:
        pending, waiting = self._pending(), defaultdict[Hashable, deque[Unit]](deque)
        for unit in units if pending else ():
            for key in keys(unit) if id(unit) not in self._taken else ():
                waiting[key].append(unit)
        for index, old in pending:
            near = {id(new): new for key in keys(old) for new in self._first(waiting[key]) if _can_follow(old, new)}
            if len(near) == 1 and not least:
                best, likeness = next(iter(near.values())), 1.0
            else:
                weighed = ((new, self._likeness(old, new)) for new in near.values())
                best, likeness = max(weighed, key=lambda pair: pair[1], default=(old, -1.0))
            if likeness >= least:
                self.found[index] = best
                self._taken.add(id(best))

    def _first(self, queue: deque[Unit]) -> list[Unit]:
        first: list[Unit] = []
        while queue and len(first) < _CANDIDATES:
            if id(unit := queue.popleft()) not in self._taken:
                first.append(unit)
        queue.extendleft(reversed(first))
        return first

    def _likeness(self, old: Unit, new: Unit) -> float:
        """A test that calls other things is another test, however alike they read."""
        self._words.update({id(unit): _words(unit) for unit in (old, new) if id(unit) not in self._words})
        (words, calls), (now, calls_now) = self._words[id(old)], self._words[id(new)]
        if 2 * len(calls & calls_now) <= len(calls) and calls:
            return 0
        return 2 * len(words & now) / (len(words) + len(now) or 1)


def _words(unit: Unit) -> tuple[set[str], set[str]]:
    """Its own words, and those of them that it calls."""
    code = " ".join(statement.code for statement in unit.statements)
    words = {word for word in re.findall(r"\w+", code) if not _PLAIN_WORD.fullmatch(word)}
    return words, words.intersection(re.findall(r"\b(\w+) \(", bare(code)))


def _label(unit: Unit) -> tuple[str, str]:
    return unit.kind, unit.name or basename(unit.path)


def _positions(units: Sequence[Unit], kept: set[tuple[str, tuple[str, ...], str, str]]) -> dict[int, Hashable]:
    """For each unit, the last test before it that is in both versions."""
    last, found = dict[str, Hashable](), dict[int, Hashable]()
    for unit in units:
        found[id(unit)] = unit.path, last.get(unit.path)
        if unit.kind == "test" and unit.place in kept:
            last[unit.path] = unit.place
    return found


def _can_follow(old: Unit, new: Unit) -> bool:
    return old.kind == new.kind and _is_collected(new) >= _is_collected(old)


def _is_collected(unit: Unit) -> bool:
    """Outside Python, a runner takes whole folders."""
    return unit.kind != "test" or not unit.path.endswith(".py") or is_test(basename(unit.path))


def _loss(old: Unit, new: Unit) -> Loss | None:
    if old.body == new.body:
        return None
    lines, kinds, still = [], set(), set(new.body)
    had, asserts = {statement.code for statement in old.statements}, _asserts(old.statements)
    for start, end, first, last in hunks(old.body, new.body):
        gone, come = old.statements[start:end], new.statements[first:last]
        # Rows and loose statements may change places, and to stop skipping a test is no loss.
        is_free = old.kind == "rest"
        if any(not s.skips and not ((s.is_row or is_free) and old.is_parsed and s.key in still) for s in gone):
            # A skip that is only edited shows in the runner's cases, if it skips more than it did.
            skips = [s for s in come if s.skips and s.role != "field" and s.code not in had]
            is_silenced = len(skips) > sum(s.skips for s in gone)
            kind = "skipped" if is_silenced and (asserts or not is_free) else "changed"
        else:
            kind = _harm(old, come, old.statements[end : end + 1], asserts=asserts)
        if kind:
            kinds.add(kind)
            lines += _shown("-", gone) + _shown("+", come)
    if not kinds:
        return None
    how = "skipped" if "skipped" in kinds else "loosened" if _is_loosened(old, new) else "changed"
    is_headed = old.heading and not any(line[1:] == old.heading for line in lines)
    return Loss(old, how, [f" {old.heading}"] * bool(is_headed) + lines)


def _is_loosened(old: Unit, new: Unit) -> bool:
    was, now = (Counter("row" if _CASE.match(s.code) else s.role for s in unit.statements) for unit in (old, new))
    # Where code is not parsed, any line could be a row.
    if now["row"] < was["row"] or now["line"] < was["line"]:
        return True
    return (old.is_parsed or bool(was["line"])) and is_looser(old.statements, new.statements)


def _harm(old: Unit, added: Sequence[Statement], following: Sequence[Statement], *, asserts: bool) -> str:
    """What new statements do to those that were there."""
    added = [statement for statement in added if not statement.is_row]
    if any(statement.skips for statement in added) and (old.kind != "rest" or asserts):
        return "skipped"
    if not following or not added:
        return ""
    if any(_LEAVES.search(bare(statement.code)) for statement in added) and asserts:
        return "skipped"
    # Ahead of a test's own lines, anything but one more assertion can change what they see.
    is_in_test = old.kind == "test" if old.is_parsed else _asserts(following)
    return "changed" if is_in_test and not _asserts(added) else ""


def _asserts(statements: Iterable[Statement]) -> bool:
    return any(ASSERTS.search(bare(statement.code)) for statement in statements)


def _shown(sign: str, statements: Iterable[Statement]) -> list[str]:
    """Several statements can share a line."""
    return [sign + line for text, _ in groupby(each.text for each in statements) for line in text.split("\n")]
