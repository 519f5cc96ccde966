"""The lists of a free-form plan that could be its tasks, and how strongly its structure speaks for each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.plan.files import mentioned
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
    (?: ({_WORDS})\s*+\#?(?:(?<=\ )(?-i:[MPS])(?=\d))?
        (\d{{1,3}}[A-Za-z]?(?:\.\d{{1,3}}){{0,2}}|(?-i:[IVX]{{1,4}}|[A-H])|[一二三四五六七八九十])
      | (\d{{1,3}}[a-z]?(?:\.\d{{1,3}}){{0,2}}|(?-i:[A-H])(?=[.)]\ ))
        (?=[.):：、]|\ [—–-]\ |(?<=\.\d)\ |(?<=\.\d\d)\ ) )
    (?![A-Za-z0-9]) [\s*_:：.)、—–-]*+ (.*)""",
    re.IGNORECASE | re.VERBOSE,
)
_LETTERED = pattern(
    r"""[\W_]{0,8}(?!(?i:option|approach|alternative|variant|example|scenario|case|test|risk|question|q\d|appendix|adr|v\d))
    [^\W\d_]{1,12}?[ #-]{0,2}(\d{1,3}|(?<=\ )[A-H]) (?:[:：.]\s|：|\ [—–-]\ ) [\s*_]*+ (.*)""",
    re.VERBOSE,
)
"""A series with a word or a letter of its own, such as `Track A:` or `R2:`. It counts as plain numbers do."""
_AREA = pattern(r"(?:back-?end|front-?end|server|client|database|api|ui)(?: changes)?|files to .*|[前后]端.*")
_FIX = pattern(r"(?:the |proposed )?(?:fix|solution|changes?|implementation)")
_COUNTED = pattern(r"\s*+(\d{1,3})[.)]\s")
_SORTS_FILES = pattern(r"(?:new|modified|changed|updated|deleted|removed|existing)(?: files?)?")
_NO_WORK = pattern(
    r"""\W*+(?: (?:out\ of\ scope|(?:explicit\ )?non-?goals|not\ (?:doing|in\ scope)|deferred\ to
        |no\ changes?\ (?:needed|to|required)).* | no\ (?:\w++\ ){1,2}changes(?:\ needed|\ required)?
    | .{0,40}\ (?:unchanged|wireframes?|mock-?ups?)
    | (?:context|background|overview|summary|problem|goals?|risks?|notes|open\ questions|future\ \w++)\W*+ )""",
    re.IGNORECASE | re.VERBOSE,
)

_OF_SEVERAL = ("phases", "steps", "milestones", "roadmap", "implementation plan", "路线图")
_MOST_PEERS = 30

STRONG = 4
"""The least rank of a list that can stand against boxes."""

_RANKS: dict[str, dict[Role | None, int]] = {
    "named": {"steps": 9, None: 9, "work": 8, "unknown": 4},
    "numbered": {"steps": 7, "work": 6, None: 5},
    "items": {"steps": 5, "work": 1},
    "files": {"steps": 2, "work": 2, None: 1},
    "headings": {"steps": 2},
    "bullets": {"steps": 1},
}
"""By what the list is made of, and by the heading above it. None is the top of the document."""
_IN_AN_AREA = {"numbered": 3, "headings": 2, "bullets": 1}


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
    def name(self) -> str:
        return name_of(self.block) if self.block else ""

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
        # A plan that was copied from a terminal has lost the marks of its headings.
        is_bare = not (first or block.bullet) and block.label.startswith(("step ", "phase "))
        match = _NUMBERED.match(block.text) if block.level or is_bold or is_bare else None
        level = block.level or (_BOLD if match else 0)
        if not level or (block.level == 1 and block is first and not (match and has_peers)):
            continue
        while current.parent and current.level >= level:
            current.end, current = position, current.parent
        section = Chapter(position, block, level, current, len(blocks))
        if match:
            title = match[4].partition("**")[0] or match[4] if is_bold and not block.level else match[4]
            section.member = Member(position, 0, match[2] or match[3], title, (match[1] or "").lower())
        elif lettered := _LETTERED.match(block.text):
            section.member = Member(position, 0, lettered[1], lettered[2])
        current.children.append(section)
        sections.append(current := section)
    return sections


def task_lists(document: Document, sections: Sequence[Chapter]) -> list[TaskList]:
    """In the order of the document. A list that is part of a stronger one's task is left out."""
    found = [each for section in sections for each in _lists_in(document, section)]
    kept: list[TaskList] = []
    for each in sorted(found, key=lambda each: each.members[0].position):
        outer = next((other for other in kept[::-1][:20] if other.rank), None)
        if outer and _is_part_of(each, outer):
            each.rank = 0
        elif outer and ((counts_on := _carries_on(each, outer)) or _is_next_area(each, outer)):
            renumbered = (replace(member, id=str(n)) for n, member in enumerate(each.members, len(outer.members) + 1))
            outer.members += each.members if counts_on else renumbered
            outer.remarks += each.remarks
            outer.rank = max(outer.rank, each.rank)
            continue
        kept.append(each)
    return kept


def one_change(document: Document, sections: Sequence[Chapter], lists: Sequence[TaskList]) -> list[TaskList]:
    """A small plan may have no list at all: only a problem, and its fix."""
    fixes = [each for each in sections if _FIX.fullmatch(each.name)]
    fixes = fixes or [each for each in sections if each.name == "approach"]
    if len(fixes) != 1 or any(each.kind in ("named", "numbered") for each in lists):
        return []
    title = next(block.text for block in document.blocks if block.level)
    return [TaskList([Member(fixes[0].position, fixes[0].end, "1", title)], fixes[0].block, "one", 1)]


def _is_part_of(inner: TaskList, outer: TaskList) -> bool:
    return outer.holds(inner.members[0].position) and (outer.rank >= inner.rank or outer.kind in ("named", "files"))


def _carries_on(later: TaskList, earlier: TaskList) -> bool:
    """Steps 1 to 3 may stand under one heading, and steps 4 to 6 under another."""
    first, last = later.members[0], earlier.members[-1]
    is_alike = (later.kind, first.word) == (earlier.kind, last.word) and later.kind in ("named", "numbered")
    is_aside = not later.rank and (not later.under or role_of(later.under) == "aside")
    return is_alike and not is_aside and first.id[0].isdecimal() and follows(first.id, last.id)


def _is_next_area(later: TaskList, earlier: TaskList) -> bool:
    """The work under Frontend follows that under Backend, and may count from 1 again."""
    is_alike = later.kind == earlier.kind and later.rank > 0
    return is_alike and all(each.under and _AREA.fullmatch(name_of(each.under)) for each in (later, earlier))


def _lists_in(document: Document, section: Chapter) -> Iterator[TaskList]:
    yield from _numbered_lists(section)
    if not section.block:
        if not section.children and (items := _items(document, section, counted=True)):
            yield TaskList(items, None, "items", 1)
    elif items := _items(document, section, counted=True):
        caption = document.blocks[items[0].position - 1]
        yield _ranked(section, items, "items", is_sure=bool(caption.level) or not name_of(caption).endswith("flow"))
    elif items := _items(document, section, counted=False):
        yield _ranked(section, items, "bullets", is_sure=_is_short(section) and not section.name.startswith("files "))
    if not any(child.member for child in section.children):
        yield from _plain_headings(section)


def _ranked(section: Chapter, members: list[Member], kind: str, *, is_sure: bool = True) -> TaskList:
    rank = max(_RANKS[kind].get(section.role, 0), _IN_AN_AREA.get(kind, 0) * _is_area(section)) if is_sure else 0
    is_deep = section.parent is not None and section.parent.role not in (None, "steps", "work")
    work = [each for each in members if not _NO_WORK.fullmatch(each.title)] or members
    remarks = [each for each in members if _NO_WORK.fullmatch(each.title)] if len(work) < len(members) else []
    # An order of work only schedules what other lists describe.
    rank = min(rank, STRONG) if section.name.endswith(" order") else rank
    # "Changes" under one release of a roadmap are that release's alone.
    is_detail = is_deep and (rank < STRONG or (kind == "items" and "changes" in section.name))
    return TaskList(work, section.block, kind, 0 if is_detail else rank, remarks)


def _is_area(section: Chapter) -> bool:
    return bool(_AREA.fullmatch(section.name)) and section.role != "aside"


def _numbered_lists(section: Chapter) -> Iterator[TaskList]:
    numbered = sorted((child for child in section.children if child.member), key=_style)
    for (has_word, _), run in groupby(numbered, _style):
        steps = list(run)
        members = _with_substeps(steps) or [_member(step) for step in steps]
        if has_word:
            is_series = len(steps) > 1 or len(members) > 1 or _is_first(steps[0], section)
            is_outline = any(step.member and step.member.word == "part" and _holds_the_plan(step) for step in steps)
            yield _ranked(section, members, "named", is_sure=is_series and not is_outline)
        else:
            # `1. Overview`, `2. Goals` and `3. Steps` are the chapters of a document.
            chapters = sum(step.role in ("aside", "steps") and _is_short(step) for step in steps)
            has_chapters = chapters > 1 and chapters * 4 >= len(steps) and not section.name.endswith("steps")
            is_prose = not section.block and all(step.role == "aside" for step in steps)
            is_outline = has_chapters or is_prose or any(map(_holds_the_plan, steps))
            is_a_rest = not section.block and members[0].id.rpartition(".")[2].lstrip("0")[:1] not in ("", "1", "A")
            yield _ranked(
                section, members, "numbered", is_sure=not (is_outline or is_a_rest or _is_one_of_many(section))
            )


def _plain_headings(section: Chapter) -> Iterator[TaskList]:
    plain = [child for child in section.children if not _is_remark(child)]
    if by_file := _goes_by_file(plain) and not _is_area(section):
        # Beside a heading for each file, "Files to touch" only lists them again.
        plain = [each for each in plain if not each.name.startswith("files ")]
    if plain and (by_file or section.block):
        is_work = not all(_SORTS_FILES.fullmatch(each.name) for each in plain)
        found = _ranked(section, _as_members(plain), "files" if by_file else "headings", is_sure=is_work)
        work = {each.position for each in plain}
        found.remarks += _as_members(each for each in section.children if section.block and each.position not in work)
        yield found


def _goes_by_file(chapters: Sequence[Chapter]) -> bool:
    """Whether most of them name a file, and none puts the work on those files into steps."""
    files = sum(bool(each.block and mentioned(each.block.text)) for each in chapters)
    has_steps = any(each.name.endswith(("steps", "tasks", "phases", "plan", "order")) for each in chapters)
    return files > 1 and files * 2 > len(chapters) and not has_steps


def _is_remark(chapter: Chapter) -> bool:
    return chapter.role == "aside" and _is_short(chapter) and not chapter.name.startswith(("new ", "add ", "update "))


def _as_members(chapters: Iterable[Chapter]) -> list[Member]:
    return [
        Member(each.position, each.end, str(n), each.block.text) for n, each in enumerate(chapters, 1) if each.block
    ]


def _style(section: Chapter) -> tuple[bool, int]:
    """`Phase 0`, `Wave 1` and `Phase 2` are one list."""
    return bool(section.member and section.member.word), section.level


def _is_first(step: Chapter, parent: Chapter) -> bool:
    """One step alone is a plan, or carries one on, unless it is only a word on a phase that is still to come."""
    return bool(step.member and (step.member.id in ("0", "1") or parent.block))


def _holds_the_plan(chapter: Chapter) -> bool:
    title = chapter.member.title.lower() if chapter.member else ""
    is_named = role_of(Block(0, title)) == "steps" and _is_short(chapter) and not title.endswith(("changes", "fixes"))
    has_phases = not (chapter.member and chapter.member.word) and sum(map(_is_phase, chapter.children)) > 1
    is_divided = len(chapter.children) > 1 or title.endswith(_OF_SEVERAL)
    return has_phases or ((is_named or title.startswith("plan ")) and is_divided)


def _is_phase(chapter: Chapter) -> bool:
    return bool(chapter.member and chapter.member.word in ("phase", "milestone", "阶段", "階段"))


def _is_one_of_many(chapter: Chapter) -> bool:
    """In a design whose chapters all have numbered parts, a word such as "strategy" does not single one out."""
    if not (chapter.member and chapter.parent and chapter.role == "work") or "implement" in chapter.name:
        return False
    peers = chapter.parent.children[:_MOST_PEERS]
    return sum(any(part.member for part in each.children[:3]) for each in peers) > 2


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
    starts = _without_sublists(document, starts) if counted else starts
    ends = [*starts[1:], end]
    return [
        Member(start, stop, str(number), blocks[start].text)
        for number, (start, stop) in enumerate(zip(starts, ends, strict=False), 1)
    ]


def _without_sublists(document: Document, starts: list[int]) -> list[int]:
    """A sub-list may lack its indent. It then follows a colon, and counts from 1 until the outer count goes on."""
    blocks = [document.blocks[start] for start in starts]
    numbers = [int(match[1]) for block in blocks if (match := _COUNTED.match(document.lines[block.line - 1]))]
    if len(set(numbers)) < 2:
        return starts
    kept, index, numbers = [], 0, [*numbers, 0]
    while index < len(starts):
        kept.append(starts[index])
        outer, inner = numbers[index], 0
        while blocks[index].text.rstrip("*").endswith(":") and numbers[index + 1 + inner] == inner + 1:
            inner += 1
        # In 2: 1 2 3 4, the 3 is the outer list's, unless another 3 follows.
        index += 1 + (inner if numbers[index + 1 + inner] == outer + 1 else min(inner, outer))
    return kept
