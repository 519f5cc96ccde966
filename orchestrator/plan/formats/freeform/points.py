"""How strongly a plan's structure speaks for one of its lists: each sign adds points, or takes some away.

The points were weighed against model-labelled public plans. No one sign decides, so a word that is missing from
`words` costs a list a few points, and seldom its place.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import TypeVar

from orchestrator.plan.entries import Entry
from orchestrator.plan.files import mentioned
from orchestrator.plan.formats import words
from orchestrator.plan.formats.freeform import boxes
from orchestrator.plan.formats.freeform.model import SERIES, Kind, Member, TaskList
from orchestrator.plan.formats.freeform.outline import BOLD, Chapter
from orchestrator.plan.formats.freeform.table import table_at
from orchestrator.plan.formats.words import Role, bare, name_of, role_of
from orchestrator.plan.markdown import Document

T = TypeVar("T")

_SAMPLE = 40
"""So many members speak for a list."""

_BY_KIND: dict[Kind, int] = {
    "steps": 7,
    "series": 1,
    "numbered": 1,
    "headings": -3,
    "items": -1,
    "rows": -4,
    "bullets": -6,
}
_AT_THE_TOP: dict[Kind, int] = {"steps": 1, "series": 2, "numbered": -1, "headings": -3}
_BY_HEADING: dict[Role, tuple[int, int]] = {
    "steps": (8, 8),
    "order": (2, 8),
    "work": (3, 5),
    "scope": (6, 2),
    "area": (2, 1),
    "files": (1, 1),
    "aside": (-3, -6),
}
"""For the subheadings of a heading, and for its own items or rows."""

_TO_DO_FILE = 14

_STATES_WORK = ("files", "file", "tasks", "goal", "changes", "fix", "status", "action")
_FIRST = re.compile(r"(?:.*[.-])?[A-Z]*+0*+(?:[1一][a-z]?)?")


def give_points(document: Document, lists: Sequence[TaskList], every_box: Sequence[Entry]) -> None:
    kept = [box for box in every_box if not boxes.is_side(box)]
    work = [box.position for box in kept if boxes.asks_for_work(box)]
    series = [each for each in lists if each.kind in SERIES]
    for each in lists:
        if each.kind == "boxes":
            each.points = _of_boxes(document, each, len(kept)) - 4 * _misses_a_step(each, series)
            continue
        of_kind = _of_headings if each.is_of_headings else _of_rows if each.kind == "rows" else _of_items
        each.points = _BY_KIND[each.kind] + _of_place(each) + _of_content(document, each) + of_kind(document, each)
        # Boxes elsewhere that ask for work would be left undone.
        each.points -= min(2 * (len(work) - _within(work, each.start, each.end)), 3)


def _of_place(steps: TaskList) -> float:
    """What the headings above it say. A list deep inside a section, or inside a step, is only a detail of that."""
    under = steps.under
    if steps.is_whole_file:
        return _TO_DO_FILE
    if not under.block:
        # Beside Context and Verification with no numbers, what has a number is no mere chapter.
        is_framed = (
            steps.kind in SERIES and sum(each.role == "aside" and not each.number for each in under.children) > 1
        )
        return _AT_THE_TOP.get(steps.kind, 0) + 3 * is_framed
    outer = list(under.lineage())[1:]
    is_in_the_work = bool(outer) and outer[0].role in ("steps", "work")
    spans_steps = steps.parts and steps.kind in SERIES
    is_in_a_step = not spans_steps and any(each.number and each.number.word for each in under.lineage())
    headings = [*(each.under for each in steps.parts), *outer[:1]] if steps.parts else [under]
    named = [_BY_HEADING[each.role][not steps.is_of_headings] for each in headings if each.role in _BY_HEADING]
    return (
        max(named, default=0)
        + (5 if steps.counts_afresh else 2 * bool(steps.parts))
        - (1 if is_in_the_work else 7) * bool(outer and not steps.parts)
        - 4 * any(each.role == "aside" for each in outer)
        - 4 * is_in_a_step
        - 2 * any(each.number and each.parent and each.parent.block for each in under.lineage())
        + 2 * bool(words.STEP_BY_STEP.fullmatch(under.name))
        - 4 * bool(mentioned(under.title))
        - 6 * _is_one_file_of_several(under)
    )


def _is_one_file_of_several(chapter: Chapter) -> bool:
    """Where most headings each name a file, none of them holds all the work, unless it is called so."""
    assert chapter.parent
    is_by_file = _share(chapter.parent.children, lambda each: mentioned(each.title)) > 0.4
    return is_by_file and not chapter.name.endswith(("steps", "tasks", "phases", "plan", "order"))


def _of_content(document: Document, steps: TaskList) -> float:
    """Work is asked for with a verb, names files, and fills much of a plan."""

    def names_a_file(member: Member) -> bool:
        blocks = document.blocks[member.position : min(member.end, member.position + 12)]
        texts = [document.lines[member.line - 1], *(block.text[:300] for block in blocks[1:] if block.language is None)]
        return bool(mentioned(" ".join(texts)))

    members = steps.members
    is_counted = steps.kind not in ("headings", "bullets") and not (members[0].number and members[0].number.is_ticket)
    size = sum(end - start for start, end in {(each.position, each.end) for each in members})
    return (
        (5 if steps.kind == "bullets" else 2) * _share(members, _asks)
        + 3 * _share(members, names_a_file)
        + 3 * size / len(document.blocks)
        - (len(members) == 1) * (6 if steps.kind == "steps" and members[0].id == "1" else 7)
        - 2 * (is_counted and not _FIRST.fullmatch(members[0].id))
    )


def _of_headings(document: Document, steps: TaskList) -> float:
    """`1. Overview`, `2. Goals` and `3. Steps` are the chapters of a document, and `Option B` may never be built."""

    def states_work(member: Member) -> bool:
        blocks = document.blocks[member.position : min(member.end, member.position + 12)]
        return any(block.box or block.label in _STATES_WORK for block in blocks)

    members, first = steps.members, steps.members[0]
    points = (
        2 * _share(members, states_work)
        + (6 if steps.kind == "headings" else 2)
        * _share(members, lambda each: "`" in each.title or mentioned(each.title))
        - 3 * bool(first.chapter and first.chapter.level == BOLD)
    )
    if steps.kind == "steps":
        return points - 4 * _share(members, lambda each: each.number and not each.number.is_set_off)
    holds_steps = _share(members, lambda each: each.chapter and sum(c.is_step for c in each.chapter.children) > 1)
    is_subsection = steps.under.number and first.id.startswith(f"{steps.under.number.id}.")
    return (
        points
        + 4 * (steps.kind == "headings") * _share(members, _is_an_area)
        - 6 * _share(members, lambda each: _role_of_chapter(each) in ("aside", "scope", "design", "files", "order"))
        - 3 * (_role_of_chapter(first) in ("aside", "scope"))
        - 6 * bool(_share(members, _holds_the_plan))
        - 3 * (0 < holds_steps < 0.6)
        - 4 * bool(is_subsection and steps.under.role != "steps")
        - 2 * _share(members, lambda each: words.KIND_OF_FILES.fullmatch(bare(each.title)))
        - 12
        * _share(members, lambda each: words.NO_JOB_WORD.fullmatch(each.word or each.id.lower().rstrip("-0123456789")))
    )


def _of_items(document: Document, steps: TaskList) -> float:
    """Items may only introduce the subheadings below them, or say how the program will run."""
    caption = document.blocks[steps.start - 1]
    is_a_flow = not caption.level and name_of(caption).endswith("flow")
    return -4 * (len(steps.under.children) > 1 and not steps.is_whole_file) - 6 * is_a_flow


def _of_rows(document: Document, steps: TaskList) -> float:
    table = table_at(document, document.blocks[steps.start])
    assert table
    return table.is_numbered + 3 * table.names_work - 4 * table.header[0].lower().startswith(("file", "path"))


def _of_boxes(document: Document, found: TaskList, total: int) -> float:
    own = found.boxes
    return (
        -2
        + 5 * len(own) / total
        + 4 * min(2 * len(own) / len(document.blocks), 1)
        + _share(found.members, _asks)
        + 4 * _share(own, lambda box: boxes.place_of(box) == "steps")
        + 5 * _share(own, lambda box: boxes.is_under(box, words.TRACKS))
        + 9 * _share(own, lambda box: boxes.is_under(box, words.PROGRESS))
        - 4 * _share(own, lambda box: not boxes.may_be_work(box))
        - 4 * _share(own, boxes.sums_up)
        - 4 * _share(own, boxes.states_a_result)
    )


def _misses_a_step(found: TaskList, series: Sequence[TaskList]) -> bool:
    """Whether the boxes stand in steps, of which one has none."""
    positions = [box.position for box in found.boxes]
    holder = next(
        (each for each in series[:_SAMPLE] if _within(positions, each.start, each.end) * 2 > len(positions)), None
    )
    has_boxes = [bool(_within(positions, each.position, each.end)) for each in holder.members] if holder else []
    return 1 < sum(has_boxes) < len(has_boxes)


def _within(positions: Sequence[int], start: int, end: int) -> int:
    return bisect_left(positions, end) - bisect_left(positions, start)


def _share(members: Sequence[T], test: Callable[[T], object]) -> float:
    sample = members[:: len(members) // _SAMPLE + 1]
    return sum(bool(test(each)) for each in sample) / len(sample)


def _asks(member: Member) -> bool:
    return bool(words.ACTION.match(bare(member.title)))


def _role_of_chapter(member: Member) -> Role:
    """A long title, or one that starts with a verb, is that of a task, whatever words it holds."""
    name = bare(member.title)
    return "unknown" if len(name.split()) > 5 or _asks(member) else role_of(name)


def _is_an_area(member: Member) -> bool:
    return role_of(name := bare(member.title)) == "area" or name.endswith("changes")


def _holds_the_plan(member: Member) -> bool:
    role = _role_of_chapter(member)
    is_order = role == "order" and not member.number
    return is_order or (role == "steps" and not re.search("changes|fixes", bare(member.title)))
