"""The lists of a free-form plan that could be its tasks, and how strongly its structure speaks for each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.plan.files import mentioned
from orchestrator.plan.formats.freeform.outline import Chapter, Member
from orchestrator.plan.formats.freeform.table import table_at
from orchestrator.plan.formats.words import (
    AREA,
    FIX,
    KIND_OF_FILES,
    NO_WORK,
    OF_SEVERAL,
    STEP_WORDS,
    TO_DO,
    Role,
    name_of,
    role_of,
)
from orchestrator.plan.ids import follows
from orchestrator.plan.markdown import Block, Document
from orchestrator.text import pattern

_COUNTED = pattern(r"\s*+(\d{1,3})[.)]\s")
_MOST_PEERS = 30

Kind = Literal["named", "numbered", "tickets", "items", "rows", "files", "headings", "bullets", "one"]
"""Headings such as `Step 2`, `2.` or `SEC-02`, items such as `2.`, and so on down to a single section."""

SERIES = ("named", "numbered", "tickets")

STRONG = 5
"""The least rank of a list that can stand against boxes."""

_RANKS: dict[Kind, dict[Role | Literal["area"] | None, int]] = {
    "named": {"steps": 10, None: 10, "work": 9, "order": 5, "unknown": 5},
    "numbered": {"steps": 8, "work": 7, None: 6, "order": 5, "area": 4},
    "tickets": {"steps": 8, "work": 7, None: 6, "unknown": 6},
    "items": {"steps": 6, "order": 3, "work": 1},
    "rows": {"steps": 3, "order": 3, "work": 3},
    "files": {"steps": 2, "work": 2, None: 1},
    "headings": {"steps": 2, "area": 2},
    "bullets": {"steps": 1, "area": 1},
}
"""By what the list is made of, and by the heading above it. None is the top of the document."""


class TaskList(Struct):
    members: list[Member]
    under: Block | None
    kind: Kind
    rank: int
    """0 for one that is the tasks only if the user says so."""
    remarks: list[Member] = []
    """What is numbered with it, and asks for no work."""
    is_possible: bool = False
    """Whether nothing speaks against it, even if nothing speaks for it."""

    def holds(self, position: int) -> bool:
        return self.members[0].position <= position < self.members[-1].end

    def take_in(self, later: "TaskList", *, count_on: bool = False) -> None:
        """A count that goes on from one heading to the next is of the work, whatever those headings are called."""
        numbered = enumerate(later.members, len(self.members) + 1)
        self.members += [replace(each, id=str(number)) if count_on else each for number, each in numbered]
        self.remarks += later.remarks
        self.rank = max(self.rank or STRONG, later.rank)


def task_lists(document: Document, chapters: Sequence[Chapter]) -> list[TaskList]:
    """In the order of the document. A list that is part of a stronger one's task is left out."""
    found = [each for chapter in chapters for each in _lists_in(document, chapter)]
    kept: list[TaskList] = []
    ranked = possible = None
    for each in sorted(found, key=lambda each: each.members[0].position):
        if ranked and _is_part_of(each, ranked):
            each.rank, each.is_possible = 0, False
        elif ranked and _is_next_area(each, ranked) and not _carries_on(each, ranked):
            ranked.take_in(each, count_on=True)
            continue
        elif earlier := next((other for other in (ranked, possible) if other and _carries_on(each, other)), None):
            earlier.take_in(each)
            ranked = earlier
            continue
        kept.append(each)
        if each.rank:
            ranked, possible = each, None
        elif each.is_possible and each.kind in SERIES and each.members[0].id == "1":
            possible = each
    return kept


def last_resort(
    document: Document, chapters: Sequence[Chapter], lists: Sequence[TaskList], name: str
) -> list[TaskList]:
    """For a plan where no heading vouches for a list, and no box asks for work."""
    if series := [each for each in lists if each.kind in SERIES]:
        return [replace(each, rank=1) for each in series if each.is_possible and _is_about_code(document, each)]
    title = next((block.text for block in document.blocks if block.level), "")
    if TO_DO.search(f"{name.rpartition('/')[2]} {title}"):
        return _to_dos(document, chapters)
    # A small plan may have no list at all: only a problem, and its fix.
    fixes = [each for each in chapters if FIX.fullmatch(each.name)]
    fixes = fixes or [each for each in chapters if each.name == "approach"]
    one = [TaskList([Member(each.position, each.end, "1", title)], each.block, "one", 1) for each in fixes]
    return one if len(one) == 1 else []


def _is_about_code(document: Document, steps: TaskList) -> bool:
    """Whether most of them name a file, in whatever language."""
    texts = (" ".join(block.text for block in document.blocks[each.position : each.end]) for each in steps.members)
    return len(steps.members) > 1 and sum(bool(mentioned(text)) for text in texts) * 2 > len(steps.members)


def _to_dos(document: Document, chapters: Sequence[Chapter]) -> list[TaskList]:
    """The items of a file that holds nothing else."""
    if any(not (block.level or block.bullet or block.indent) for block in document.blocks):
        return []
    work = (each for each in chapters if each.role != "aside")
    items = [item for each in work for counted in (True, False) for item in _items(document, each, counted=counted)]
    members = [replace(each, id=str(n)) for n, each in enumerate(sorted(items, key=lambda each: each.position), 1)]
    return [TaskList(members, None, "bullets", 1)] if members else []


def _is_part_of(inner: TaskList, outer: TaskList) -> bool:
    is_no_outline = outer.kind in ("named", "files") or (outer.members[0].is_lettered and len(outer.members) > 1)
    return outer.holds(inner.members[0].position) and (outer.rank >= inner.rank or is_no_outline)


def _carries_on(later: TaskList, earlier: TaskList) -> bool:
    """Steps 1 to 3 may stand under one heading, and steps 4 to 6 under another."""
    first, last = later.members[0], earlier.members[-1]
    if later.kind == earlier.kind == "tickets":
        return later.rank > 0
    is_alike = (later.kind, first.word) == (earlier.kind, last.word) and later.kind in ("named", "numbered")
    is_aside = not later.rank and (not later.under or role_of(later.under) == "aside")
    return is_alike and not is_aside and first.id[0].isdecimal() and follows(first.id, last.id)


def _is_next_area(later: TaskList, earlier: TaskList) -> bool:
    """The work under Frontend follows that under Backend, and may count from 1 again."""
    is_alike = (later.kind == earlier.kind or {later.kind, earlier.kind} == {"numbered", "headings"}) and later.rank > 0
    return is_alike and all(each.under and AREA.fullmatch(name_of(each.under)) for each in (later, earlier))


def _lists_in(document: Document, chapter: Chapter) -> Iterator[TaskList]:
    yield from _numbered_lists(chapter)
    if not chapter.block:
        if not chapter.children and (items := _items(document, chapter, counted=True)):
            yield TaskList(items, None, "items", 1)
    elif items := _items(document, chapter, counted=True):
        caption = document.blocks[items[0].position - 1]
        yield _ranked(chapter, items, "items", is_sure=bool(caption.level) or not name_of(caption).endswith("flow"))
    elif items := _items(document, chapter, counted=False):
        yield _ranked(chapter, items, "bullets", is_sure=chapter.is_short and not chapter.name.startswith("files "))
    if not any(child.member for child in chapter.children):
        yield from _plain_headings(chapter)
    for position in chapter.own if chapter.role in ("steps", "order", "work") else ():
        if (table := table_at(document, document.blocks[position])) and table.title_column is not None:
            rows = [Member(position, position + 1, "", "")] * len(table.rows)
            yield _ranked(chapter, rows, "rows", is_sure=table.is_numbered or chapter.role == "steps")


def _ranked(chapter: Chapter, members: list[Member], kind: Kind, *, is_sure: bool = True) -> TaskList:
    ranks = _RANKS[kind] if is_sure else {}
    rank = max(ranks.get(chapter.role, 0), ranks.get("area", 0) * _is_area(chapter))
    is_deep = chapter.parent is not None and chapter.parent.role not in (None, "steps", "work")
    work = [each for each in members if not NO_WORK.fullmatch(each.title)] or members
    remarks = [each for each in members if NO_WORK.fullmatch(each.title)] if len(work) < len(members) else []
    # "Changes" under one release of a roadmap are that release's alone.
    is_detail = is_deep and (rank < STRONG or (kind == "items" and "changes" in chapter.name))
    return TaskList(
        work,
        chapter.block,
        kind,
        0 if is_detail else rank,
        remarks,
        is_sure and not is_deep and chapter.role != "aside",
    )


def _is_area(chapter: Chapter) -> bool:
    return bool(AREA.fullmatch(chapter.name)) and chapter.role != "aside"


def _numbered_lists(chapter: Chapter) -> Iterator[TaskList]:
    numbered = sorted((child for child in chapter.children if child.member), key=_style)
    for (has_word, _), run in groupby(numbered, _style):
        steps = list(run)
        members = _with_substeps(steps) or [_member(step) for step in steps]
        if has_word:
            is_series = len(steps) > 1 or len(members) > 1 or _is_first(steps[0], chapter)
            is_outline = any(step.member and step.member.word == "part" and _holds_the_plan(step) for step in steps)
            yield _ranked(chapter, members, "named", is_sure=is_series and not is_outline)
        else:
            # `1. Overview`, `2. Goals` and `3. Steps` are the chapters of a document.
            chapters = sum(step.role in ("aside", "steps") and step.is_short for step in steps)
            has_chapters = chapters > 1 and chapters * 4 >= len(steps) and not chapter.name.endswith("steps")
            is_prose = not chapter.block and all(step.role == "aside" for step in steps)
            is_outline = has_chapters or is_prose or any(map(_holds_the_plan, steps))
            is_sure = not (is_outline or _is_a_rest(chapter, members) or _is_one_of_many(chapter))
            kind: Kind = "tickets" if all(each.is_ticket for each in members) else "numbered"
            yield _ranked(chapter, members, kind, is_sure=is_sure)


def _is_a_rest(chapter: Chapter, members: Sequence[Member]) -> bool:
    """Chapters 3 and 4 of a document whose first ones have no numbers."""
    is_first = members[0].id.rpartition(".")[2].lstrip("0")[:1] in ("", "1", "A")
    return not (chapter.block or is_first or (members[0].is_lettered and len(members) > 1))


def _plain_headings(chapter: Chapter) -> Iterator[TaskList]:
    plain = [child for child in chapter.children if not _is_remark(child)]
    if by_file := _goes_by_file(plain) and not _is_area(chapter):
        # Beside a heading for each file, "Files to touch" only lists them again.
        plain = [each for each in plain if not each.name.startswith("files ")]
    if plain and (by_file or chapter.block):
        is_work = not all(KIND_OF_FILES.fullmatch(each.name) for each in plain)
        found = _ranked(chapter, _as_members(plain), "files" if by_file else "headings", is_sure=is_work)
        work = {each.position for each in plain}
        found.remarks += _as_members(each for each in chapter.children if chapter.block and each.position not in work)
        yield found


def _goes_by_file(chapters: Sequence[Chapter]) -> bool:
    """Whether most of them name a file, and none puts the work on those files into steps."""
    files = sum(bool(each.block and mentioned(each.block.text)) for each in chapters)
    has_steps = any(each.name.endswith(("steps", "tasks", "phases", "plan", "order")) for each in chapters)
    return files > 1 and files * 2 > len(chapters) and not has_steps


def _is_remark(chapter: Chapter) -> bool:
    return chapter.role == "aside" and chapter.is_short and not chapter.name.startswith(("new ", "add ", "update "))


def _as_members(chapters: Iterable[Chapter]) -> list[Member]:
    return [
        Member(each.position, each.end, str(n), each.block.text) for n, each in enumerate(chapters, 1) if each.block
    ]


def _style(chapter: Chapter) -> tuple[bool, int]:
    """`Phase 0`, `Wave 1` and `Phase 2` are one list."""
    return bool(chapter.member and chapter.member.word), chapter.level


def _is_first(step: Chapter, parent: Chapter) -> bool:
    """One step alone is a plan, or carries one on, unless it is only a word on a phase that is still to come."""
    return bool(step.member and (step.member.id in ("0", "1") or parent.block))


def _holds_the_plan(chapter: Chapter) -> bool:
    title = chapter.member.title.lower() if chapter.member else ""
    is_named = role_of(Block(0, title)) == "steps" and chapter.is_short and not title.endswith(("changes", "fixes"))
    has_phases = (
        not (chapter.member and chapter.member.word)
        and sum(bool(each.member and each.member.is_phase) for each in chapter.children) > 1
    )
    is_divided = len(chapter.children) > 1 or title.endswith(OF_SEVERAL)
    return has_phases or ((is_named or title.startswith("plan ")) and is_divided)


def _is_one_of_many(chapter: Chapter) -> bool:
    """In a design whose chapters all have numbered parts, a word such as "strategy" does not single one out."""
    if not (chapter.member and chapter.parent and chapter.role == "work") or "implement" in chapter.name:
        return False
    peers = chapter.parent.children[:_MOST_PEERS]
    return sum(any(part.member for part in each.children[:3]) for each in peers) > 2


def _member(chapter: Chapter, id: str = "", group: str = "") -> Member:
    assert chapter.member
    member = chapter.member
    return replace(member, end=chapter.end, id=id or member.id, group=group)


def _with_substeps(phases: Sequence[Chapter]) -> list[Member]:
    """The steps inside the phases, if each phase is made of them: `Step 3`, or `2.1` under phase 2."""
    inside: list[tuple[Chapter, Chapter]] = []
    for phase in phases:
        assert phase.member
        steps = [
            child
            for child in phase.children
            if (own := child.member)
            and (own.word in STEP_WORDS or own.is_ticket or own.id.startswith(f"{phase.member.id}."))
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


def _items(document: Document, chapter: Chapter, *, counted: bool) -> list[Member]:
    """The outermost items of the list right under a heading."""
    blocks = document.blocks
    starts = [
        position
        for position in chapter.own
        if (block := blocks[position]).bullet and block.box is None and block.indent < 2
        if bool(_COUNTED.match(document.lines[block.line - 1])) == counted
    ]
    starts = _without_sublists(document, starts) if counted else starts
    ends = [*starts[1:], chapter.own.stop]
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
