"""Which list items are tasks, and which are steps, criteria or a second mention of a task."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, pairwise

from orchestrator.patterns import pattern
from orchestrator.plan.entries import UNNUMBERED, Entry
from orchestrator.plan.ids import follows

_CRITERIA = pattern(
    r"criteri|definition of done|\bdod\b|^\W*+(?:acceptance|done when|review focus|validation commands|open questions)"
    r"\W*+$|验收标准|成功标准|完成标准|完了条件|受け入れ基準",
    re.IGNORECASE,
)
_RECAP = pattern(
    r"checklist|parallel|example|summary|progress|status|dependenc|strategy|notes|format|mvp|critical path",
    re.IGNORECASE,
)
_NOT_WORK = frozenset({"AC", "CHK", "DOD", "FR", "NFR", "REQ", "SC", "US"})


def numbered(entries: Sequence[Entry]) -> list[Entry]:
    """The entries whose ids make them tasks."""
    with_ids = [entry for entry in entries if entry.id and not (entry.under and _is_step(entry, entry.under))]
    boxed = [entry for entry in with_ids if entry.block.box is not None]
    if not boxed:
        with_ids = [entry for entry in with_ids if entry.family == "T"]
    elif len(boxed) < len(with_ids):
        with_ids = [entry for entry in with_ids if entry.block.box is not None or entry.sentence != entry.block.text]
    captions = {entry.caption.line: entry for entry in with_ids if entry.caption}
    asides = {line for line, entry in captions.items() if _is_under(entry, _CRITERIA) or _is_under(entry, _RECAP)}
    sure = [e for e in with_ids if e.block.box is not None and not (e.caption and e.caption.line in asides)]
    families = _families(sure or with_ids, entries)
    if len(sure) == len(with_ids):
        return [entry for entry in sure if entry.family in families]

    families |= {entry.family for entry in with_ids if not _is_under(entry, _CRITERIA)} & {"T"}
    found = {entry.position: entry for entry in sure if entry.family in families}
    taken = {entry.id for entry in found.values()}
    for entry in with_ids:
        if entry.family in families and entry.id not in taken:
            found[entry.position] = entry
            taken.add(entry.id)
    return [found[position] for position in sorted(found)]


def with_unnumbered(tasks: Sequence[Entry], entries: Sequence[Entry]) -> list[Entry]:
    """Adds the boxes that share a list with numbered tasks or, if there are none, all that ask for work."""
    if len(tasks) == len(entries):
        return list(tasks)
    known = {entry.position for entry in tasks}
    boxes = [e for e in entries if e.block.box is not None and not e.under and e.position not in known]
    if not tasks:
        work = [entry for entry in boxes if not _is_under(entry, _CRITERIA)] or boxes
        return [_named(entry, str(number)) for number, entry in enumerate(work, 1)]

    lists = {entry.caption and entry.caption.line for entry in tasks}
    ids = {entry.id for entry in tasks}
    extra = [e for e in boxes if (e.caption and e.caption.line) in lists and e.family not in _NOT_WORK]
    found = sorted([*tasks, *(e for e in extra if e.id not in ids)], key=lambda entry: entry.position)
    names = _names_after("0")
    for entry in found:
        if entry.position in known:
            names = _names_after(entry.id)
        else:
            ids.add(_named(entry, next(name for name in names if name not in ids)).id)
    return found


def _names_after(id: str) -> Iterator[str]:
    return (f"{id}{letter}{lap or ''}" for lap in count() for letter in "abcdefghijklmnopqrstuvwxyz")


def _is_step(entry: Entry, outer: Entry) -> bool:
    if not outer.id:
        return False
    return entry.family != outer.family or entry.id.isdecimal()


def _is_under(entry: Entry, words: re.Pattern[str]) -> bool:
    """Whether the heading or the label above its list has these words."""
    above = [*(entry.headings[-1:] if entry.headings and entry.headings[-1].level > 1 else ()), entry.caption]
    return any(block and block.level != 1 and words.search(block.label or block.text[:80]) for block in above)


def _families(with_ids: Sequence[Entry], entries: Sequence[Entry]) -> set[str]:
    """The letters of real ids. `S3 bucket` and `404 page` start sentences, and nothing counts on from them."""
    counts = Counter(entry.family for entry in with_ids)
    found = counts.keys() & {"T"}
    if counts.keys() == found:
        return found
    if counts.keys() == {""} and len(with_ids) == len(entries) and (with_ids[0].id == "1" or "." in with_ids[0].id):
        return {""}
    for before, entry in pairwise(sorted(with_ids, key=lambda entry: entry.family)):
        if entry.family not in found and entry.family == before.family and follows(entry.id, before.id):
            found.add(entry.family)
    return (found - _NOT_WORK) or {family for family in found if counts[family] * 2 > len(entries)}


def _named(entry: Entry, id: str) -> Entry:
    if entry.id:
        entry.sentence, entry.lead = entry.block.text, ""
    entry.id, entry.family = id, UNNUMBERED
    return entry
