"""Which list items are tasks, and which are steps, criteria or a second mention of a task."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, pairwise

from msgspec import Struct

from orchestrator.plan.ids import TASK_WORD, follows
from orchestrator.plan.markdown import Block
from orchestrator.plan.model import LATEST, HowToRead
from orchestrator.text import pattern

UNNUMBERED = "?"
"""The family of an id that the plan does not write."""

# The groups: a star, tags before the id, the id with its letters, a star, punctuation, and the sentence.
_ITEM = pattern(
    rf"""(\\?\*(?:\s++|(?=\d)))?
    (?: ((?:[*_~`]|\[P\]\ |\(P\)\ |[^\x00-\u2000\w]\ ?){{0,6}}+) \[?
        (?:(?i:{TASK_WORD})\s\#?|\#)?
        ( ((?:[A-Z]{{1,5}}-?){{0,2}}?) \d{{1,9}}+[A-Za-z]?+ (?:[._-](?:\4)?\d{{1,9}}+[A-Za-z]?+){{0,5}}+ (?:-[a-z]\b)?+
        | T-[A-Z]{{2,9}}+ )
        (\\?\*(?![*\w]))? ([\]`.:：)、]*+) (?![A-Za-z0-9%/+-]) )?
    (.*)""",
    re.VERBOSE,
)
DONE = pattern(r"[\s*_\[]*+(?:[✅✔✓☑]|(?:x|done|completed?)\b)", re.IGNORECASE)
_DRAWN_BOX = pattern(r"(?:\[[^\]]{0,9}\]|[^\x00-\u2000\w]{1,2}) ++")
_MISTYPED_BOX = pattern(r"\[[ xX]{0,3}\] ")

_CRITERIA = pattern(
    r"criteri|definition of done|\bdod\b|^\W*+(?:acceptance|done when|review focus|validation commands|open questions)"
    r"\W*+$|验收标准|成功标准|完成标准|完了条件|受け入れ基準",
    re.IGNORECASE,
)
_RECAP = pattern(
    r"checklist|parallel|example|summary|progress|status|dependenc|strategy|notes|format|mvp|critical path",
    re.IGNORECASE,
)
_LOOKS_BACK = pattern(r"tracking|validation|verification", re.IGNORECASE)
_NOT_WORK = frozenset({"AC", "CHK", "DOD", "FR", "NFR", "REQ", "SC", "US"})


class Entry(Struct, gc=False):
    """A list item that may be a task."""

    position: int
    block: Block
    id: str
    family: str
    """The letters that its id starts with."""
    sentence: str
    lead: str
    """The emphasis and tags before its id."""
    optional: bool
    done: bool
    under: "Entry | None"
    """The outermost box that it is indented under."""
    headings: tuple[Block, ...]
    caption: Block | None
    """The heading or paragraph that its list follows."""


def read_entries(blocks: Sequence[Block], how: HowToRead = LATEST) -> list[Entry]:
    entries: list[Entry] = []
    headings: tuple[Block, ...] = ()
    caption: Block | None = None
    outer: Entry | None = None
    for position, block in enumerate(blocks):
        if outer and (block.level or block.indent < outer.block.indent + 2):
            outer = None
        if block.level:
            headings = (*(heading for heading in headings if heading.level < block.level), block)
            caption = block
        elif not block.bullet:
            caption = caption if block.indent or block.language is not None else block
        elif block.box is not None or not outer or (how.version > 1 and _MISTYPED_BOX.match(block.text)):
            drawn = _DRAWN_BOX.match(block.text) if block.box is None else None
            match = _ITEM.match(block.text, drawn.end() if drawn else 0)
            assert match
            star, lead, id, letters, late_star, _, sentence = match.groups("")
            if block.box is None and not (id and (drawn or letters)):
                continue
            family = letters.rstrip("-") or ("T" if id[:1] == "T" else "")
            done = block.ticked or bool(drawn and DONE.match(drawn[0]))
            optional = bool(star or (late_star and "*" not in lead.replace("**", "")))
            entry = Entry(position, block, id, family, sentence, lead, optional, done, outer, headings, caption)
            entries.append(entry)
            if drawn or block.box is not None:
                outer = outer or entry
            else:
                entry.sentence = block.text
    return entries


def numbered(entries: Sequence[Entry], how: HowToRead) -> list[Entry]:
    """The entries whose ids make them tasks."""
    with_ids = [entry for entry in entries if entry.id and not (entry.under and _is_step(entry, entry.under))]
    boxed = [entry for entry in with_ids if entry.block.box is not None]
    if not boxed:
        drawn = ("TASK",) if how.version > 1 else ()
        with_ids = [e for e in with_ids if e.family == "T" or (e.family in drawn and e.sentence != e.block.text)]
    elif len(boxed) < len(with_ids):
        with_ids = [entry for entry in with_ids if entry.block.box is not None or entry.sentence != entry.block.text]
        if how.version > 1:
            # Away from the boxes, `✅ 4 servers are up` is a sentence.
            lists = {entry.caption and entry.caption.line for entry in boxed}
            with_ids = [e for e in with_ids if not e.id.isdecimal() or (e.caption and e.caption.line) in lists]
    captions = {entry.caption.line: entry for entry in with_ids if entry.caption}
    aside_words = (_CRITERIA, _RECAP, _LOOKS_BACK) if how.version > 1 else (_CRITERIA, _RECAP)
    asides = {line for line, entry in captions.items() if any(_is_under(entry, words) for words in aside_words)}
    sure = [e for e in with_ids if e.block.box is not None and not (e.caption and e.caption.line in asides)]
    families = _families(sure or with_ids, entries)
    if len(sure) == len(with_ids):
        return [entry for entry in sure if entry.family in families]

    families |= {entry.family for entry in with_ids if not _is_under(entry, _CRITERIA)} & {"T"}
    found = {entry.position: entry for entry in sure if entry.family in families}
    taken, last = {entry.id for entry in found.values()}, ""
    for entry in with_ids:
        # In a checklist below task 8, `10 drawings were made` is a sentence.
        is_word = how.version > 1 and last and not entry.family and not follows(entry.id, last)
        if entry.family in families and entry.id not in taken and not is_word:
            found[entry.position] = entry
            taken.add(entry.id)
        last = entry.id if entry.position in found else last
    return [found[position] for position in sorted(found)]


def are_only_words(with_ids: Sequence[Entry], entries: Sequence[Entry]) -> bool:
    """`T20 matches only`, `6 lanes`, `[P0]` and a date start sentences, since nothing counts up to them."""
    first = with_ids[0].id
    if all(each.block.box is None for each in with_ids):
        counted = sum(follows(later.id, earlier.id) for earlier, later in pairwise(with_ids))
        return not first.endswith("1") if len(with_ids) < 3 else counted * 2 < len(with_ids) - 1
    if all(re.fullmatch(r"P\d", each.id) for each in with_ids):
        return len({each.id for each in with_ids}) < len(with_ids)
    boxes = sum(each.block.box is not None and not each.block.indent for each in entries)
    return bool(re.match(r"20\d\d-\d\d-\d\d", first)) or (
        first.isdecimal() and int(first) > 1 and 2 * len(with_ids) < boxes
    )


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
