"""The lists of a free-form plan that could be its tasks, and how strongly its structure speaks for each."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.plan.formats.sections import Role, name_of, role_of
from orchestrator.plan.ids import GROUP_WORD, follows
from orchestrator.plan.markdown import Block, Document
from orchestrator.text import pattern

_BOLD = 7
"""The level of a paragraph that starts as a heading would: `**Step 2: Routes**`."""

_STEP_WORDS = ("step", "paso", "passo", "schritt", "krok", "шаг", "步骤", "步驟", "ステップ")
_WORDS = "|".join(
    [GROUP_WORD, *_STEP_WORDS, "faza|фаза|etapa|change|fix|commit|pr|sprint|slice|batch|session|week|day|p(?=\\d)"]
)
_NUMBERED = pattern(
    rf"""[\W_]{{0,8}}(?:\[\w{{1,12}}\]\ )?
    (?: ({_WORDS})\s*+\#?(\d{{1,3}}[A-Za-z]?(?:\.\d{{1,3}}){{0,2}}|(?-i:[IVX]{{1,4}}|[A-H])|[一二三四五六七八九十])
      | (\d{{1,3}}[a-z]?(?:\.\d{{1,3}}){{0,2}}|(?-i:[A-H])(?=[.)]\ ))
        (?=[.):：、]|\ [—–-]\ |(?<=\.\d)\ |(?<=\.\d\d)\ ) )
    (?![A-Za-z0-9]) [\s*_:：.)、—–-]*+ (.*)""",
    re.IGNORECASE | re.VERBOSE,
)
_COUNTED = pattern(r"\s*+\d{1,3}[.)]\s")
_NO_WORK = pattern(
    r"""\W*+(?: (?:out\ of\ scope|non-?goals|not\ (?:doing|in\ scope)|deferred\ to
        |no\ changes?\ (?:needed|to|required)).*
    | (?:context|background|overview|summary|problem|goals?|risks?|notes|open\ questions|future\ \w++)\W*+ )""",
    re.IGNORECASE | re.VERBOSE,
)

STRONG = 4
"""The least rank of a list that can stand against boxes."""

_RANKS: dict[str, dict[Role | None, int]] = {
    "named": {"steps": 9, None: 9, "work": 8, "unknown": 4},
    "numbered": {"steps": 7, "work": 6, None: 5},
    "items": {"steps": 5, "work": 1},
    "headings": {"steps": 2},
    "bullets": {"steps": 1},
}
"""By what the list is made of, and by the heading above it. None is the top of the document."""


class Member(Struct, frozen=True):
    position: int
    end: int
    id: str
    title: str
    word: str = ""
    group: str = ""


class TaskList(Struct):
    members: list[Member]
    under: Block | None
    kind: str
    rank: int
    """0 for one that is the tasks only if the user says so."""
    remarks: list[Member] = []
    """What is numbered with it, and asks for no work."""

    def holds(self, position: int) -> bool:
        return self.members[0].position <= position < self.members[-1].end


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
    def role(self) -> Role | None:
        """What stands in an aside is an aside too, unless its own heading says otherwise."""
        if not self.block:
            return None
        own = role_of(self.block)
        return "aside" if own == "unknown" and self.parent and self.parent.role == "aside" else own


def sections_of(blocks: Sequence[Block]) -> list[Chapter]:
    """The first is the document itself, whose title is no heading."""
    sections = [current := Chapter(-1, None, 0, None, len(blocks))]
    first = next((block for block in blocks if block.level), None)
    has_peers = sum(block.level == 1 for block in blocks) > 1
    for position, block in enumerate(blocks):
        is_bold = block.text.startswith("**") and not (block.bullet or block.indent) and block.language is None
        match = _NUMBERED.match(block.text) if block.level or is_bold else None
        level = block.level or (_BOLD if match else 0)
        if not level or (block.level == 1 and block is first and not (match and has_peers)):
            continue
        while current.parent and current.level >= level:
            current.end, current = position, current.parent
        section = Chapter(position, block, level, current, len(blocks))
        if match:
            title = match[4].partition("**")[0] or match[4] if is_bold and not block.level else match[4]
            section.member = Member(position, 0, match[2] or match[3], title, (match[1] or "").lower())
        current.children.append(section)
        sections.append(current := section)
    return sections


def task_lists(document: Document, sections: Sequence[Chapter]) -> list[TaskList]:
    """In the order of the document. A list that is part of a stronger one's task is left out."""
    found = [each for section in sections for each in _lists_in(document, section)]
    kept: list[TaskList] = []
    for each in sorted(found, key=lambda each: each.members[0].position):
        outer = next((other for other in kept[::-1][:20] if other.rank), None)
        if outer and outer.holds(each.members[0].position) and (outer.rank >= each.rank or outer.kind == "named"):
            each.rank = 0
        elif outer and each.rank and _carries_on(each, outer):
            renumbered = (replace(member, id=str(n)) for n, member in enumerate(each.members, len(outer.members) + 1))
            outer.members += renumbered if each.kind == "headings" else each.members
            outer.rank = max(outer.rank, each.rank)
            continue
        kept.append(each)
    return kept


def _carries_on(later: TaskList, earlier: TaskList) -> bool:
    """Steps 1 to 3 may stand under Backend, and steps 4 to 6 under Frontend."""
    first, last = later.members[0], earlier.members[-1]
    if later.kind == earlier.kind == "headings":
        return all(each.under and name_of(each.under).startswith("files to") for each in (later, earlier))
    is_alike = (later.kind, first.word) == (earlier.kind, last.word) and later.kind in ("named", "numbered")
    return is_alike and first.id[0].isdecimal() and follows(first.id, last.id)


def _lists_in(document: Document, section: Chapter) -> Iterator[TaskList]:
    def ranked(members: list[Member], kind: str, *, is_sure: bool = True) -> TaskList:
        rank = _RANKS[kind].get(section.role, 0) if is_sure else 0
        is_deep = section.parent is not None and section.parent.role not in (None, "steps", "work")
        work = [each for each in members if not _NO_WORK.fullmatch(each.title)] or members
        remarks = [each for each in members if _NO_WORK.fullmatch(each.title)] if len(work) < len(members) else []
        return TaskList(work, section.block, kind, 0 if is_deep and rank < STRONG else rank, remarks)

    numbered = sorted((child for child in section.children if child.member), key=_style)
    for (has_word, _), run in groupby(numbered, _style):
        steps = list(run)
        members = _with_substeps(steps) or [_member(step) for step in steps]
        if has_word:
            is_series = len(steps) > 1 or len(members) > 1 or _is_first(steps[0], section)
            is_outline = any(step.member and step.member.word == "part" and _holds_the_plan(step) for step in steps)
            yield ranked(members, "named", is_sure=is_series and not is_outline)
        else:
            # `1. Overview`, `2. Goals` and `3. Steps` are the chapters of a document.
            chapters = sum(step.role in ("aside", "steps") and _is_short(step) for step in steps)
            yield ranked(
                members,
                "numbered",
                is_sure=(chapters < 2 or chapters * 4 < len(steps)) and not any(map(_holds_the_plan, steps)),
            )
    if not section.block:
        if not section.children and (items := _items(document, section, counted=True)):
            yield TaskList(items, None, "items", 1)
        return
    if items := _items(document, section, counted=True):
        yield ranked(items, "items")
    elif items := _items(document, section, counted=False):
        yield ranked(items, "bullets", is_sure=_is_short(section))
    plain = [child for child in section.children if not (child.role == "aside" and _is_short(child))]
    if plain and not numbered:
        titles = [(child, child.block.text) for child in plain if child.block]
        members = [Member(each.position, each.end, str(n), text) for n, (each, text) in enumerate(titles, 1)]
        is_of_files = name_of(section.block).startswith("files to")
        yield TaskList(members, section.block, "headings", 2) if is_of_files else ranked(members, "headings")


def _style(section: Chapter) -> tuple[bool, int]:
    """`Phase 0`, `Wave 1` and `Phase 2` are one list."""
    return bool(section.member and section.member.word), section.level


def _is_first(step: Chapter, parent: Chapter) -> bool:
    """One step alone is a plan, or carries one on, unless it is only a word on a phase that is still to come."""
    return bool(step.member and (step.member.id in ("0", "1") or parent.block))


def _holds_the_plan(chapter: Chapter) -> bool:
    title = chapter.member.title.lower() if chapter.member else ""
    is_named = (
        role_of(Block(0, title)) == "steps"
        and _is_short(chapter)
        and _is_short(chapter)
        and not title.endswith(("changes", "fixes"))
    )
    return (is_named or title.startswith("plan ")) and len(chapter.children) > 1


def _is_short(section: Chapter) -> bool:
    """`Testing` is an aside, and `Add tests for the parser` is work."""
    title = section.member.title if section.member else section.block.text if section.block else ""
    return len(title.split()) <= 3


def _member(section: Chapter, id: str = "", group: str = "") -> Member:
    assert section.member
    member = section.member
    return Member(member.position, section.end, id or member.id, member.title, member.word, group)


def _with_substeps(phases: Sequence[Chapter]) -> list[Member]:
    """The steps inside the phases, if each phase is made of them: `Step 3`, or `2.1` under phase 2."""
    inside: list[tuple[Chapter, Chapter]] = []
    for phase in phases:
        assert phase.member
        steps = [
            child
            for child in phase.children
            if child.member and (child.member.word in _STEP_WORDS or child.member.id.startswith(f"{phase.member.id}."))
        ]
        if not steps or not phase.member.word:
            return []
        inside += [(phase, step) for step in steps]
    ids = [step.member.id for _, step in inside if step.member]
    restarts = len(set(ids)) < len(ids)
    return [
        _member(step, f"{phase.member.id}.{id}" if restarts else id, phase.block.text)
        for (phase, step), id in zip(inside, ids, strict=True)
        if phase.member and phase.block
    ]


def _items(document: Document, section: Chapter, *, counted: bool) -> list[Member]:
    """The outermost items of the list right under a heading."""
    blocks, end = document.blocks, section.children[0].position if section.children else section.end
    starts = [
        position
        for position in range(section.position + 1, end)
        if (block := blocks[position]).bullet and block.box is None and block.indent < 2
        if bool(_COUNTED.match(document.lines[block.line - 1])) == counted
    ]
    ends = [*starts[1:], end]
    return [
        Member(start, stop, str(number), blocks[start].text)
        for number, (start, stop) in enumerate(zip(starts, ends, strict=False), 1)
    ]
