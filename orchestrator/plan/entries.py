"""The list items that may be tasks, each with its id and its place."""

import re
from collections.abc import Sequence

from msgspec import Struct

from orchestrator.patterns import pattern
from orchestrator.plan.ids import TASK_WORD
from orchestrator.plan.markdown import Block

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


def read_entries(blocks: Sequence[Block]) -> list[Entry]:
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
        elif block.box is not None or not outer:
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
