"""The lists of a free-form plan that could be its tasks, and how strongly its structure speaks for each."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.plan.files import mentioned
from orchestrator.plan.formats.freeform.items import items_in
from orchestrator.plan.formats.freeform.outline import Chapter, Member
from orchestrator.plan.formats.freeform.series import series_in
from orchestrator.plan.formats.freeform.table import table_at
from orchestrator.plan.formats.words import (
    ACTION,
    AREA,
    FIX,
    KIND_OF_FILES,
    NO_WORK,
    NOT_TO_DO,
    SCOPE,
    TO_DO,
    Role,
    name_of,
    role_of,
)
from orchestrator.plan.ids import follows
from orchestrator.plan.markdown import Block, Document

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
    is_spread: bool = False
    """Whether it goes on under later headings."""

    def holds(self, position: int) -> bool:
        return self.members[0].position <= position < self.members[-1].end

    def take_in(self, later: "TaskList", *, count_on: bool = False) -> None:
        """A count that goes on from one heading to the next is of the work, whatever those headings are called."""
        numbered = enumerate(later.members, len(self.members) + 1)
        self.members += [replace(each, id=str(number)) if count_on else each for number, each in numbered]
        self.remarks += later.remarks
        self.rank, self.is_spread = max(self.rank or STRONG, later.rank), True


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
    title = next((block.text for block in document.blocks if block.level), "")
    series = [each for each in lists if each.kind in SERIES]
    found = [each for each in series if each.is_possible and _is_about_code(document, each)]
    if not series and any(map(TO_DO.fullmatch, (name.rpartition("/")[2], title[:120]))):
        found = _to_dos(document, chapters)
    elif not series:
        found = _one_change(chapters, title)
    in_scope = [each for each in lists if each.under and SCOPE.fullmatch(name_of(each.under)) and each.members[1:]]
    return [replace(each, rank=1) for each in found or in_scope[-1:]]


def _one_change(chapters: Sequence[Chapter], title: str) -> list[TaskList]:
    """A small plan may have no list at all: only a problem, and its fix."""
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
    work = (each for each in chapters if not NOT_TO_DO.fullmatch(each.name))
    items = [item for each in work for counted in (True, False) for item in items_in(document, each, counted=counted)]
    members = [replace(each, id=str(n)) for n, each in enumerate(sorted(items, key=lambda each: each.position), 1)]
    rest = _as_members(each for each in chapters if NOT_TO_DO.fullmatch(each.name))
    return [TaskList(members, None, "bullets", 1, rest)] if members else []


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
    for members, has_word, is_sure in series_in(chapter):
        kind: Kind = "named" if has_word else "tickets" if all(each.is_ticket for each in members) else "numbered"
        found = _ranked(chapter, members, kind, is_sure=is_sure)
        found.remarks += _as_members(each for each in chapter.children if chapter.block and not each.member)
        yield found
    if not chapter.block:
        if not chapter.children and (items := items_in(document, chapter, counted=True)):
            yield TaskList(items, None, "items", 1)
    elif items := items_in(document, chapter, counted=True):
        caption = document.blocks[items[0].position - 1]
        only_describes = not caption.level and (name_of(caption).endswith("flow") or len(chapter.children) > 1)
        yield _ranked(chapter, items, "items", is_sure=not only_describes)
    elif items := items_in(document, chapter, counted=False):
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
    work = list(filter(_asks_for_work, members)) or members
    remarks = [each for each in members if not _asks_for_work(each)] if len(work) < len(members) else []
    # "Changes" under one release of a roadmap are that release's alone.
    is_detail = is_deep and (rank < STRONG or (kind == "items" and "changes" in chapter.name))
    is_possible = is_sure and not is_deep and chapter.role != "aside"
    return TaskList(work, chapter.block, kind, 0 if is_detail else rank, remarks, is_possible)


def _asks_for_work(member: Member) -> bool:
    return not NO_WORK.fullmatch(member.title) or bool(ACTION.match(member.title.lower()) and "(" not in member.title)


def _is_area(chapter: Chapter) -> bool:
    return bool(AREA.fullmatch(chapter.name)) and chapter.role != "aside"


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
    return chapter.role == "aside" and chapter.is_short and not ACTION.match(chapter.name)


def _as_members(chapters: Iterable[Chapter]) -> list[Member]:
    return [
        Member(each.position, each.end, str(n), each.block.text) for n, each in enumerate(chapters, 1) if each.block
    ]
