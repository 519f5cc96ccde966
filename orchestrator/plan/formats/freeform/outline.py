"""A free-form plan's headings as a tree, with the numbers that make some of them a series."""

import re
from collections.abc import Sequence

from msgspec import Struct

from orchestrator.plan.formats.words import PHASE_WORD, SCOPE, STEP_WORDS, Role, name_of, role_of
from orchestrator.plan.markdown import Block
from orchestrator.text import pattern

_BOLD = 7
"""The level of a paragraph that starts as a heading would: `**Step 2: Routes**`."""

_NUMBERED = pattern(
    rf"""[\W_]{{0,8}}(?:\[\w{{1,12}}\]\ )?
    (?: ({PHASE_WORD}|{"|".join(STEP_WORDS)}|change|action|fix|commit|pr|p(?=\d))\s*+\#?(?:(?<=\ )(?-i:[MPS])(?=\d))?
        (\d{{1,3}}[A-Za-z]?(?:\.\d{{1,3}}){{0,2}}|(?-i:[IVX]{{1,4}}|[A-H])|[一二三四五六七八九十])
      | (?!\d\d:\d\d)(\d{{1,3}}[a-z]?(?:\.\d{{1,3}}){{0,2}}|(?-i:[A-H])(?=[.)]\ ))
        (?=[.):：、]|\ [—–-]\ |(?<=\.\d)\ |(?<=\.\d\d)\ ) )
    (?![A-Za-z0-9]) [\s*_:：.)、—–-]*+ (.*)""",
    re.IGNORECASE | re.VERBOSE,
)
_LETTERED = pattern(
    r"""[\W_]{0,8}(?!(?i:option|approach|alternative|variant|example|scenario|case|test|risk|question|q\d|appendix|adr|v\d))
    (?: ([A-Z][A-Z\d.]{1,7}-\d{1,6}) | [^\W\d_]{1,12}?[ #-]{0,2}(\d{1,3}|(?<=\ )[A-H]) )
    (?:\ ?[:：.]\s|：|\ [—–-]\ ) [\s*_]*+ (.*)""",
    re.VERBOSE,
)
"""A series with a word or a letter of its own, such as `Track A:`, `R2:` or `SEC-01:`."""


class Member(Struct, frozen=True):
    """One of a list."""

    position: int
    end: int
    id: str
    title: str
    word: str = ""
    """Such as `step` or `phase`."""
    group: str = ""
    is_lettered: bool = False

    @property
    def is_phase(self) -> bool:
        return bool(re.fullmatch(PHASE_WORD, self.word))

    @property
    def is_ticket(self) -> bool:
        return "-" in self.id


class Chapter(Struct):
    """A heading, and all that stands under it."""

    position: int
    block: Block | None
    level: int
    parent: "Chapter | None"
    end: int
    children: "list[Chapter]" = []
    member: Member | None = None

    @property
    def name(self) -> str:
        return name_of(self.block) if self.block else ""

    @property
    def role(self) -> Role | None:
        """What stands in an aside is an aside too, unless its own heading says otherwise."""
        if not self.block:
            return None
        own = role_of(self.block)
        is_inside = self.parent and self.parent.role == "aside" and not SCOPE.fullmatch(self.parent.name)
        return "aside" if own == "unknown" and is_inside else own

    @property
    def own(self) -> range:
        """The positions of the blocks above its first subheading."""
        return range(self.position + 1, self.children[0].position if self.children else self.end)

    @property
    def is_short(self) -> bool:
        """`Testing` is an aside, and `Add tests for the parser` is work."""
        title = self.member.title if self.member else self.block.text if self.block else ""
        return len(title.split()) <= 3


def chapters_of(blocks: Sequence[Block]) -> list[Chapter]:
    """The first is the document itself, whose title is no heading."""
    chapters = [current := Chapter(-1, None, 0, None, len(blocks))]
    first = next((block for block in blocks if block.level), None)
    has_peers = sum(block.level == 1 for block in blocks) > 1
    for position, block in enumerate(blocks):
        is_bold = block.text.startswith("**") and not (block.bullet or block.indent) and block.language is None
        # A plan that was copied from a terminal has lost the marks of its headings.
        is_bare = not (first or block.bullet) and block.label.startswith(("step ", "phase "))
        match = _NUMBERED.match(block.text) if block.level or is_bold or is_bare else None
        level = block.level or (_BOLD if match else 0)
        if not level or (block.level == 1 and block is first and not (match and has_peers)):
            continue
        while current.parent and current.level >= level:
            current.end, current = position, current.parent
        chapter = Chapter(position, block, level, current, len(blocks))
        if match:
            title = match[4].partition("**")[0] or match[4] if is_bold and not block.level else match[4]
            chapter.member = Member(position, 0, match[2] or match[3], title, (match[1] or "").lower())
        elif lettered := _LETTERED.match(block.text):
            chapter.member = Member(position, 0, lettered[1] or lettered[2], lettered[3], is_lettered=True)
        current.children.append(chapter)
        chapters.append(current := chapter)
    return chapters
