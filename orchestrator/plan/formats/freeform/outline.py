"""A free-form plan's headings as a tree, with the numbers that make some of them a series."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.plan.files import mentioned
from orchestrator.plan.formats.words import ACTION, JOB_WORD, PHASE_WORD, STEP_WORD, Role, bare, name_of, role_of
from orchestrator.plan.markdown import Block
from orchestrator.text import pattern

BOLD = 7
"""The level of a paragraph that starts as a heading would: `**Step 2: Routes**`."""

_ID = r"\d{1,3}[A-Za-z]?(?:[.-]\d{1,3}[a-z]?){0,2}"
_TICKET = r"[A-Z][A-Z\d.]{1,7}(?:-[A-Z]{2,9})?-\d{1,6}|[A-Z]{1,3}[.-]?\d{1,3}[a-z]?(?:\.\d{1,2})?"
_CHINESE = "[一二三四五六七八九十]"
_KNOWN = f"{PHASE_WORD}|{STEP_WORD}|{JOB_WORD}"
_NUMBERED = pattern(
    rf"""(?!\[P\d\])[\W_]{{0,8}}(?:\[\w{{1,12}}\]\ )?
    (?: (?:(?:\d{{1,2}}\.|{_CHINESE}、)\ ?)?(?:implementation\ )?
        (?P<word>{_KNOWN}|p(?=\d))\s*+\#?(?:(?<=\ )(?-i:[MPS])(?=\d))?
        (?P<id>{_ID}|(?-i:[IVX]{{1,4}}|[A-Z](?:\.?\d{{1,2}}|[A-Z](?=:))?)|{_CHINESE})(?![A-Za-z0-9])
      | 第?\ ?(?P<count>\d{{1,2}}|{_CHINESE})\ ?(?P<unit>步|阶段|階段|단계)
      | (?!\d\d:\d\d)(?P<plain>\d{{1,3}}(?:-?[a-z])?(?:\.\d{{1,3}}){{0,2}}|(?-i:[A-Z])(?=[.)]\ )|{_CHINESE}(?=、))
        (?=\.(?!\d)|[):：、]|\ [—–-]\ |(?<=\.\d)\ |(?<=\.\d\d)\ |\ufe0f?\u20e3)(?![A-Za-z0-9])
      | (?P<ticket>(?-i:{_TICKET}))(?=\**(?:\ ?[:：.)]\s|：|\ [—–·-]{{1,2}}\ ))
      | (?P<other>[^\W\d_]{{1,12}}?)[ #-]{{0,2}}(?P<its>{_ID}|(?<=\ )(?-i:[A-H]))
        (?=\**(?:\ ?[:：.]\s|：|\ [—–·-]{{1,2}}\ |\ \()) )
    (?P<gap>[\s*_:：.)、—–·\ufe0f\u20e3-]*+) (?P<title>.*)""",
    re.IGNORECASE | re.VERBOSE,
)
"""In turn: `Step 2`, `第2步`, `2.`, `SEC-02:`, and a series with a word of its own, such as `Issue 2:`."""


class Number(Struct, frozen=True):
    """How a heading counts itself: `Step 2`, `2.`, `Track B` or `SEC-02`."""

    word: str
    id: str
    title: str
    is_set_off: bool
    """`Phase 1: Routes` is a phase, and `Phase 1 findings` may only be about one."""

    @property
    def is_step(self) -> bool:
        """Whether its word says that it counts work."""
        return bool(re.fullmatch(_KNOWN, self.word))

    @property
    def is_phase(self) -> bool:
        return bool(re.fullmatch(PHASE_WORD, self.word))

    @property
    def is_ticket(self) -> bool:
        return not self.word and self.id[0].isalpha() and len(self.id) > 1


class Chapter(Struct, eq=False):
    """A heading, and all that stands under it."""

    position: int
    block: Block | None
    level: int
    parent: "Chapter | None"
    end: int
    number: Number | None = None
    children: "list[Chapter]" = []

    @property
    def title(self) -> str:
        return self.number.title if self.number else self.block.text if self.block else ""

    @property
    def name(self) -> str:
        return bare(self.number.title) if self.number else name_of(self.block) if self.block else ""

    @property
    def is_step(self) -> bool:
        return bool(self.number and self.number.is_step)

    @property
    def role(self) -> Role | None:
        """None for the document itself. `Phase 3: Testing` is no aside."""
        return "unknown" if self.is_step else role_of(self.name) if self.block else None

    @property
    def own(self) -> range:
        """The positions of the blocks above its first subheading."""
        return range(self.position + 1, self.children[0].position if self.children else self.end)

    def lineage(self) -> "Iterator[Chapter]":
        """Itself and the headings above it, innermost first."""
        chapter = self
        while chapter.parent:
            yield chapter
            chapter = chapter.parent

    @property
    def is_aside(self) -> bool:
        """What stands in an aside is one too, unless a nearer heading says otherwise."""
        return next((each.role for each in self.lineage() if each.role in ("aside", "steps")), None) == "aside"


@lru_cache(maxsize=1024)
def number_in(text: str) -> Number | None:
    if not (match := _NUMBERED.match(text)):
        return None
    word = match["word"] or match["unit"] or match["other"] or ""
    id, title = match["id"] or match["count"] or match["plain"] or match["ticket"] or match["its"], match["title"]
    return Number(word.lower(), id, title, bool(match["gap"].strip()) or not title[:1].isalnum())


def chapters_of(blocks: Sequence[Block]) -> list[Chapter]:
    """The first is the document itself, whose title is no heading."""
    chapters = [current := Chapter(-1, None, 0, None, len(blocks))]
    first = next((block for block in blocks if block.level), None)
    has_peers = sum(block.level == 1 for block in blocks) > 1
    for position, block in enumerate(blocks):
        number = number_in(block.text) if block.level else _number_of_paragraph(block, is_bare=not first)
        level = block.level or (BOLD if number else 0)
        if not level or (block.level == 1 and block is first and not (number and has_peers)):
            continue
        while current.parent and current.level >= level:
            current.end, current = position, current.parent
        chapter = Chapter(position, block, level, current, len(blocks), number)
        current.children.append(chapter)
        chapters.append(current := chapter)
    return chapters


def _number_of_paragraph(block: Block, *, is_bare: bool) -> Number | None:
    """A plan that was copied from a terminal has lost the marks of its headings."""
    if block.bullet or block.language is not None:
        return None
    if block.text.startswith("**") and not block.indent and (number := number_in(block.text)):
        return replace(number, title=number.title.partition("**")[0] or number.title)
    return number_in(block.text) if is_bare and block.label.startswith(("step ", "phase ")) else None


def is_remark(chapter: Chapter) -> bool:
    """`Testing` is one, and `Add tests for the parser` is work."""
    is_top = not (chapter.parent and chapter.parent.block)
    is_named = chapter.role == "aside" or (is_top and chapter.role in ("files", "scope", "order"))
    is_work = ACTION.match(chapter.name) or (not is_top and any(mentioned(each.title) for each in chapter.children))
    return is_named and (is_top or len(chapter.name.split()) <= 3) and not is_work
