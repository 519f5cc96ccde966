"""Finds every list of a free-form plan that could be its tasks, without judging any."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import groupby

from msgspec.structs import replace

from orchestrator.plan.files import mentioned
from orchestrator.plan.formats.freeform.items import items_in
from orchestrator.plan.formats.freeform.model import SERIES, Kind, Member, TaskList, as_member
from orchestrator.plan.formats.freeform.outline import Chapter, is_remark
from orchestrator.plan.formats.freeform.table import rows_in
from orchestrator.plan.formats.words import ACTION, CLOSES, NO_WORK, NOT_TO_DO, TO_DO
from orchestrator.plan.ids import follows
from orchestrator.plan.markdown import Document

_MOST_STYLES = 8


def task_lists(document: Document, chapters: Sequence[Chapter], name: str) -> list[TaskList]:
    """In the order of the document."""
    found = sorted((each for chapter in chapters for each in _lists_in(document, chapter)), key=_likeness)
    lists = [each for _, alike in groupby(found, _likeness) for each in _joined(sorted(alike, key=_start))]
    return sorted([*_across_areas(sorted(lists, key=_start)), *_to_dos(document, chapters, name)], key=_start)


def _start(each: TaskList) -> int:
    return each.start


def _lists_in(document: Document, chapter: Chapter) -> Iterator[TaskList]:
    yield from _series(chapter)
    yield from _plain_headings(chapter)
    yield from rows_in(document, chapter)
    for counted in (True, False):
        items, asides = items_in(document, chapter, counted=counted)
        if items:
            found = _with_remarks("items" if counted else "bullets", items, chapter)
            yield replace(found, remarks=found.remarks + asides)
            return


def _series(chapter: Chapter) -> Iterator[TaskList]:
    numbered = sorted((child for child in chapter.children if child.number), key=_style)
    plain = {child.position: child for child in chapter.children if not child.number}
    styles = [(style, list(run)) for style, run in groupby(numbered, _style)]
    for (kind, _, style), steps in nlargest(_MOST_STYLES, styles, key=lambda each: len(each[1])):
        set_off = {each.number.id for each in steps if each.number and each.number.is_set_off}
        own = [each for each in steps if each.number and (each.number.is_set_off or each.number.id not in set_off)]
        closing = plain.get(own[-1].end)
        own += [closing] if closing and CLOSES.fullmatch(closing.name) else []
        found = _with_remarks(kind, [as_member(each, len(own)) for each in own], chapter, style)
        found.remarks += [as_member(each) for each in plain.values() if chapter.block and each is not own[-1]]
        yield found


def _style(chapter: Chapter) -> tuple[Kind, int, str]:
    """`Phase 0`, `Wave 1` and `Phase 2` are one list."""
    number = chapter.number
    assert number
    if number.is_step:
        return "steps", chapter.level, "phase" if number.is_phase else ""
    if number.word or number.is_ticket:
        return "series", chapter.level, number.word
    return "numbered", chapter.level, ""


def _plain_headings(chapter: Chapter) -> Iterator[TaskList]:
    headings = [each for each in chapter.children if not each.number]
    if not headings or len(headings) * 2 <= len(chapter.children):
        return
    # Beside a heading for each file, "Files to touch" only lists them again.
    is_by_file = sum(bool(mentioned(each.title)) for each in headings) > 1
    remarks = dict.fromkeys(
        each for each in chapter.children if is_remark(each) or (is_by_file and each.role == "files")
    )
    if work := [each for each in chapter.children if each not in remarks]:
        found = _with_remarks("headings", _counted(map(as_member, work)), chapter)
        found.remarks += [as_member(each) for each in remarks if chapter.block]
        yield found


def _with_remarks(kind: Kind, members: list[Member], under: Chapter, style: str = "") -> TaskList:
    if not (work := list(filter(_asks_for_work, members))):
        return TaskList(kind, members, under, style)
    return TaskList(kind, work, under, style, [each for each in members if not _asks_for_work(each)])


def _asks_for_work(member: Member) -> bool:
    return not NO_WORK.fullmatch(member.title) or bool(ACTION.match(member.title.lower()) and "(" not in member.title)


def _likeness(each: TaskList) -> tuple[str, str]:
    """A count may go on at another level of headings."""
    return each.kind, each.style


def _joined(alike: Iterable[TaskList]) -> Iterator[TaskList]:
    """Steps 1 to 3 may stand under one heading, and steps 4 to 6 under the next."""
    runs: list[list[TaskList]] = []
    for each in alike:
        is_aside = each.under.is_aside and not (each.under.number and each.under.number.word)
        if is_aside or each.kind in ("headings", "bullets") or (runs and runs[-1][-1].holds(each.start)):
            yield each
        elif runs and _counts_on(runs[-1][-1], each):
            runs[-1].append(each)
        else:
            runs.append([each])
    yield from (_as_one_list(run) if run[1:] else run[0] for run in runs)


def _across_areas(lists: Sequence[TaskList]) -> list[TaskList]:
    """The work under Frontend follows that under Backend, and may count from 1 again."""
    groups: dict[tuple[Chapter | None, bool], dict[Chapter, TaskList]] = {}
    for each in lists:
        role = each.under.role
        is_area = role == "area" or (role == "files" and each.is_of_headings)
        is_area = is_area or (role == "steps" and each.kind == "bullets" and each.under.name.endswith(" changes"))
        if is_area and each.kind != "rows" and not each.under.is_aside:
            groups.setdefault((each.under.parent, each.is_of_headings), {}).setdefault(each.under, each)
    joined = [_as_one_list(list(parts.values())) for parts in groups.values() if len(parts) > 1]
    parts = {part for each in joined for part in each.parts}
    afresh = (replace(each, members=_counted(each.members), counts_afresh=True) for each in joined)
    return [*afresh, *(each for each in lists if each not in parts)]


def _counts_on(earlier: TaskList, later: TaskList) -> bool:
    last, first = earlier.members[-1], later.members[0]
    is_subsection = later.under.number and first.id.startswith(f"{later.under.number.id}.") and not later.under.is_step
    if is_subsection:
        return False
    if later.kind in SERIES and all(each.id[0].isalpha() and len(each.id) > 1 for each in (last, first)):
        return first.word == last.word and first.id != earlier.members[0].id
    is_near = later.kind in SERIES or later.under.parent is earlier.under.parent
    is_next = first.id[0].isdecimal() and first.id != "1" and follows(first.id, last.id)
    return is_near and is_next and first.word == last.word


def _as_one_list(parts: list[TaskList]) -> TaskList:
    first = parts[0]
    is_mixed = any(part.kind != first.kind for part in parts)
    kind: Kind = first.kind if not is_mixed else "headings" if first.is_of_headings else "bullets"
    members = [each for part in parts for each in part.members]
    return TaskList(kind, members, first.under, remarks=[each for part in parts for each in part.remarks], parts=parts)


def _to_dos(document: Document, chapters: Sequence[Chapter], name: str) -> Iterator[TaskList]:
    """The items of a to-do file that holds nothing else."""
    title = next((block.text for block in document.blocks if block.level), "")
    if not any(map(TO_DO.fullmatch, (name.rpartition("/")[2], title[:120]))):
        return
    if any(block.box is not None or not (block.level or block.bullet or block.indent) for block in document.blocks):
        return
    work = (each for each in chapters if not NOT_TO_DO.fullmatch(each.name))
    items = [
        item for each in work for counted in (True, False) for item in items_in(document, each, counted=counted)[0]
    ]
    rest = [as_member(each) for each in chapters if NOT_TO_DO.fullmatch(each.name)]
    if members := _counted(sorted(items, key=lambda each: each.position)):
        yield TaskList("bullets", members, chapters[0], remarks=rest, is_whole_file=True)


def _counted(members: Iterable[Member]) -> list[Member]:
    return [replace(each, id=str(count)) for count, each in enumerate(members, 1)]
