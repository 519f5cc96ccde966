"""How strongly a plan's structure speaks for one of its lists: each sign adds points, or takes some away.

The points were weighed against model-labelled public plans. No one sign decides, so a word that is missing from
`words` costs a list a few points, and seldom its place.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import TypeVar

from orchestrator.plan.files import mentioned
from orchestrator.plan.formats import words
from orchestrator.plan.formats.freeform import boxes
from orchestrator.plan.formats.freeform.model import SERIES, Kind, Member, TaskList
from orchestrator.plan.formats.freeform.outline import BOLD, Chapter
from orchestrator.plan.formats.freeform.table import table_at
from orchestrator.plan.formats.words import Role, bare, name_of, role_of
from orchestrator.plan.markdown import Block, Document
from orchestrator.text import pattern

T = TypeVar("T")
Signs = dict[str, float]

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
    "boxes": -2,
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

_CHAPTERS = ("aside", "scope", "design", "files", "order")
_STATES_WORK = ("files", "file", "tasks", "goal", "changes", "fix", "status", "action")
_FIRST = pattern(r"(?:.*[.-])?[A-Z]*+0*+(?:[1一][a-z]?)?")


def give_points(document: Document, lists: Sequence[TaskList]) -> None:
    kept = max((each.boxes for each in lists), key=len, default=[])
    work = [box.position for box in kept if boxes.asks_for_work(box)]
    series = [each for each in lists if each.kind in SERIES]
    for each in lists:
        if each.kind == "boxes":
            signs = _of_boxes(document, each, len(kept), series)
        else:
            of_kind = _of_headings if each.is_of_headings else _of_rows if each.kind == "rows" else _of_items
            signs = _of_place(each) | _of_content(document, each, work) | of_kind(document, each)
        each.points = _BY_KIND[each.kind] + sum(signs.values())


def _of_place(steps: TaskList) -> Signs:
    under = steps.under
    if steps.is_whole_file:
        return {"is all of a to-do file": 14}
    if not under.block:
        asides = sum(each.role == "aside" and not each.number for each in under.children)
        return {
            "is at the top": _AT_THE_TOP.get(steps.kind, 0),
            "has numbers where Context and Verification have none": 3 * (steps.kind in SERIES and asides > 1),
        }
    above = list(under.lineage())
    outer = above[1:]
    headings = [*(each.under for each in steps.parts), *outer[:1]] if steps.parts else [under]
    named = [_BY_HEADING[each.role][not steps.is_of_headings] for each in headings if each.role in _BY_HEADING]
    depth = 0 if steps.parts or not outer else 1 if outer[0].role in ("steps", "work") else 7
    spans_steps = steps.parts and steps.kind in SERIES
    return {
        "has a heading that speaks for it": max(named, default=0),
        "is called step by step": 2 * bool(words.STEP_BY_STEP.fullmatch(under.name)),
        "goes on under later headings": 5 if steps.counts_afresh else 2 * bool(steps.parts),
        "is a detail of a section": -depth,
        "is inside an aside": -4 * any(each.role == "aside" for each in outer),
        "is inside one step": -4 * (not spans_steps and any(each.number and each.number.word for each in above)),
        "is inside a numbered subsection": -2 * any(each.number for each in above[:-1]),
        "is about one file": -4 * bool(mentioned(under.title)),
        "has a heading for each file beside it": -6 * _is_one_file_of_several(under),
    }


def _is_one_file_of_several(chapter: Chapter) -> bool:
    """Where most headings each name a file, none of them holds all the work, unless it is called so."""
    assert chapter.parent
    is_by_file = _share(chapter.parent.children, lambda each: mentioned(each.title)) > 0.4
    return is_by_file and not chapter.name.endswith(("steps", "tasks", "phases", "plan", "order"))


def _of_content(document: Document, steps: TaskList, boxes_of_work: Sequence[int]) -> Signs:
    def names_a_file(member: Member) -> bool:
        texts = (block.text[:300] for block in _opening(document, member)[1:] if block.language is None)
        return bool(mentioned(" ".join([document.lines[member.line - 1], *texts])))

    members, first = steps.members, steps.members[0]
    is_counted = steps.kind not in ("headings", "bullets") and not (first.number and first.number.is_ticket)
    spans = {(each.position, each.end) for each in members}
    size = sum(end - start for start, end in spans)
    apart = len(boxes_of_work) - sum(_within(boxes_of_work, start, end) for start, end in spans)
    return {
        "starts with verbs": (5 if steps.kind == "bullets" else 2) * _share(members, _asks),
        "names files": 3 * _share(members, names_a_file),
        "fills the plan": 3 * size / len(document.blocks),
        "has one entry": 0 if members[1:] else -6 if steps.kind == "steps" and first.id == "1" else -7,
        "does not count from 1": -2 * (is_counted and not _FIRST.fullmatch(first.id)),
        "leaves boxes undone": -min(2 * apart, 3),
    }


def _of_headings(document: Document, steps: TaskList) -> Signs:
    def states_work(member: Member) -> bool:
        return any(block.box or block.label in _STATES_WORK for block in _opening(document, member))

    members, first, is_plain = steps.members, steps.members[0], steps.kind == "headings"
    signs: Signs = {
        "has boxes, or labels such as Files": 2 * _share(members, states_work),
        "has code in its titles": (6 if is_plain else 2) * _share(members, _is_named_after_code),
        "is only bold text": -3 * bool(first.chapter and first.chapter.level == BOLD),
        "is about steps, as Phase 1 findings is": -4 * (steps.kind == "steps") * _share(members, _is_about_a_step),
    }
    if steps.kind == "steps":
        return signs
    is_subsection = steps.under.number and first.id.startswith(f"{steps.under.number.id}.")
    return signs | {
        "goes by area": 4 * is_plain * _share(members, _is_an_area),
        "has the titles of chapters": -6 * _share(members, lambda each: _role_of_chapter(each) in _CHAPTERS),
        "starts with an overview": -3 * (_role_of_chapter(first) in ("aside", "scope")),
        "has the plan as one of its entries": -6 * bool(_share(members, _holds_the_plan)),
        "has steps in only some entries": -3 * (0 < _share(members, _holds_steps) < 0.6),
        "numbers the parts of a chapter": -4 * bool(is_subsection and steps.under.role != "steps"),
        "sorts files into new and changed": -2 * _share(members, _is_a_kind_of_files),
        "counts options, risks or the like": -12 * _share(members, _counts_no_work),
    }


def _of_items(document: Document, steps: TaskList) -> Signs:
    caption = document.blocks[steps.start - 1]
    return {
        "only introduces subheadings": -4 * (len(steps.under.children) > 1 and not steps.is_whole_file),
        "says how the program will run": -6 * (not caption.level and name_of(caption).endswith("flow")),
    }


def _of_rows(document: Document, steps: TaskList) -> Signs:
    table = table_at(document, document.blocks[steps.start])
    assert table
    return {
        "is numbered": table.is_numbered,
        "has a column such as Task": 3 * table.names_work,
        "lists files": -4 * table.header[0].lower().startswith(("file", "path")),
    }


def _of_boxes(document: Document, found: TaskList, total: int, series: Sequence[TaskList]) -> Signs:
    own, misses_a_step = found.boxes, _misses_a_step(found, series)
    is_checklist = len(own) == total and total * 2 > len(document.blocks) and not misses_a_step
    return {
        "is most of the file": 10 * is_checklist,
        "has all the boxes": 5 * len(own) / total,
        "fills the plan": 4 * min(2 * len(own) / len(document.blocks), 1),
        "starts with verbs": _share(found.members, _asks),
        "is under steps": 4 * _share(own, lambda box: boxes.place_of(box) == "steps"),
        "is called the tasks": 5 * _share(own, lambda box: boxes.is_under(box, words.TRACKS)),
        "tracks the progress": 9 * _share(own, lambda box: boxes.is_under(box, words.PROGRESS)),
        "is inside an aside": -4 * _share(own, lambda box: not boxes.may_be_work(box)),
        "looks back over the work": -4 * _share(own, boxes.sums_up),
        "states results": -4 * _share(own, boxes.states_a_result),
        "misses a step": -4 * misses_a_step,
    }


def _misses_a_step(found: TaskList, series: Sequence[TaskList]) -> bool:
    """Whether the boxes stand in steps, of which one has none."""
    positions = [box.position for box in found.boxes]
    holders = (each for each in series[:_SAMPLE] if _within(positions, each.start, each.end) * 2 > len(positions))
    holder = next(holders, None)
    has_boxes = [bool(_within(positions, each.position, each.end)) for each in holder.members] if holder else []
    return 1 < sum(has_boxes) < len(has_boxes)


def _within(positions: Sequence[int], start: int, end: int) -> int:
    return bisect_left(positions, end) - bisect_left(positions, start)


def _share(members: Sequence[T], test: Callable[[T], object]) -> float:
    sample = members[:: len(members) // _SAMPLE + 1]
    return sum(bool(test(each)) for each in sample) / len(sample)


def _opening(document: Document, member: Member) -> list[Block]:
    return document.blocks[member.position : min(member.end, member.position + 12)]


def _asks(member: Member) -> bool:
    return bool(words.ACTION.match(bare(member.title)))


def _role_of_chapter(member: Member) -> Role:
    """A long title, or one that starts with a verb, is that of a task, whatever words it holds."""
    name = bare(member.title)
    return "unknown" if len(name.split()) > 5 or _asks(member) else role_of(name)


def _is_an_area(member: Member) -> bool:
    return role_of(name := bare(member.title)) == "area" or name.endswith("changes")


def _is_named_after_code(member: Member) -> bool:
    return "`" in member.title or bool(mentioned(member.title))


def _is_about_a_step(member: Member) -> bool:
    return bool(member.number and not member.number.is_set_off)


def _is_a_kind_of_files(member: Member) -> bool:
    return bool(words.KIND_OF_FILES.fullmatch(bare(member.title)))


def _counts_no_work(member: Member) -> bool:
    return bool(words.NO_JOB_WORD.fullmatch(member.word or member.id.lower().rstrip("-0123456789")))


def _holds_steps(member: Member) -> bool:
    return bool(member.chapter and sum(each.is_step for each in member.chapter.children) > 1)


def _holds_the_plan(member: Member) -> bool:
    role = _role_of_chapter(member)
    is_order = role == "order" and not member.number
    return is_order or (role == "steps" and not re.search("changes|fixes", bare(member.title)))
