"""A free-form plan often holds several lists. Where its structure does not say which is the tasks, it is refused."""

import re
import shlex
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from orchestrator.errors import InputError, suggest
from orchestrator.plan.entries import Entry, read_entries, with_unnumbered
from orchestrator.plan.formats.freeform.boxes import (
    comes_afterwards,
    described_boxes,
    is_progress,
    is_side,
    may_be_work,
    sums_up,
    tracks_work,
    without_closing_lists,
    without_results,
)
from orchestrator.plan.formats.freeform.lists import SERIES, STRONG, TaskList, last_resort, task_lists
from orchestrator.plan.formats.freeform.outline import Chapter, chapters_of
from orchestrator.plan.formats.freeform.steps import read_steps
from orchestrator.plan.formats.words import TESTS, name_of, role_of
from orchestrator.plan.markdown import Block, Document
from orchestrator.plan.model import FoundTasks, Task
from orchestrator.text import count, listing

EVERY_BOX = "boxes"
_MOST_RIVALS = 20
_KINDS = {
    "named": "step",
    "numbered": "numbered heading",
    "tickets": "numbered heading",
    "items": "numbered item",
    "rows": "row",
    "headings": "heading",
    "files": "heading",
    "one": "change",
}


def choose(
    document: Document, boxes: list[Entry], name: str, heading: str
) -> tuple[FoundTasks | list[Entry], list[str]]:
    """The steps that are the tasks or else those of the `boxes` that are, and the lists that are left out."""
    lists = task_lists(document, sections := chapters_of(document.blocks))
    if not (heading or any(each.rank for each in lists) or any(not is_side(box) for box in boxes)):
        lists += last_resort(document, sections, lists, name)
    chosen = _named(document, lists, boxes, name, heading) if heading else _by_structure(document, lists, boxes, name)
    if isinstance(chosen, TaskList):
        others = [each for each in lists if each.rank and not chosen.holds(each.members[0].position)]
        unused = [box for box in boxes if not chosen.holds(box.position)]
        remarks = (f'"{each.title}" (line {document.blocks[each.position].line})' for each in chosen.remarks)
        left_out = [*remarks, *(_described(document, each) for each in others), *described_boxes(unused)]
        found = read_steps(document, chosen)._replace(read_as=_described(document, chosen))
        left_out += found.left_out
        return found, left_out + _described_sections(sections[0], [chosen, *others], boxes)
    used = {box.position for box in chosen}
    others = [each for each in lists if each.rank >= STRONG and not any(map(each.holds, used))]
    unused = [box for box in boxes if box.position not in used]
    left_out = [*(_described(document, each) for each in others), *described_boxes(unused)]
    return chosen, left_out + _described_sections(sections[0], others, [*boxes, *chosen])


def described_work(document: Document, tasks: Sequence[Task], phases: list[Block], box_lines: set[int]) -> list[str]:
    """Where Task headings or ids said what the tasks are: those of these phases and boxes that no task stands for."""
    sections = {each.block.line: each for each in chapters_of(document.blocks) if each.block}
    starts, marks = sorted(task.line for task in tasks), {box for task in tasks for box in task.boxes}

    def holds_a_task(section: Chapter) -> bool:
        first, last = document.blocks[section.position].line, document.blocks[section.end - 1].line
        return bisect_left(starts, first) < bisect_right(starts, last)

    def is_aside(section: Chapter) -> bool:
        return bool(section.parent and section.parent.role == "aside")

    bare = [each for each in phases if not (holds_a_task(sections[each.line]) or is_aside(sections[each.line]))]
    boxes = [each for each in read_entries(document.blocks) if each.block.line in box_lines and not each.under]
    boxes = [each for each in boxes if each.block.box not in marks and may_be_work(each)]
    return [*(f'"{each.text}" (line {each.line})' for each in bare), *described_boxes(boxes)]


def _by_structure(document: Document, lists: list[TaskList], boxes: list[Entry], name: str) -> TaskList | list[Entry]:
    top = max((each.rank for each in lists), default=0)
    best = [each for each in lists if each.rank == top > 0][:_MOST_RIVALS]
    if len(best) == 2 and _tell_the_same(*best):
        best = [max(best, key=lambda each: each.members[-1].end - each.members[0].position)]
    boxes = without_results(boxes) if best else boxes
    kept, work = [box for box in boxes if not is_side(box)], list(filter(may_be_work, boxes))
    if not best:
        unsure = [each for each in lists if each.kind in SERIES and len(each.members) > 1]
        has_sections = sum(block.level > 1 for block in document.blocks) > 1
        is_after_the_work = has_sections and all(map(comes_afterwards, kept))
        if (not kept or is_after_the_work) and (unsure or (boxes and has_sections)):
            raise _refusal(document, name, "no list in it is clearly the tasks", unsure, boxes)
        return kept or boxes
    apart = [box for box in work if not any(each.holds(box.position) for each in best)]
    if all(_is_made_of(document, each, work) for each in best):
        return without_closing_lists(kept, best[-1].members[-1].end) if top >= STRONG else kept
    # One numbered list does not outweigh boxes under several headings.
    is_spread = len({box.headings[-1].line for box in apart if box.headings}) > 1
    if work and (top < STRONG or (best[0].kind == "items" and is_spread)):
        return kept
    if any(map(tracks_work, apart)):
        # A plan may end with a second checklist that sums up its progress.
        return list(filter(is_progress, boxes)) or list(filter(tracks_work, apart))
    # What is ticked above the steps is the work that led up to them.
    apart = [box for box in apart if not (sums_up(box) or (box.done and box.position < best[0].members[0].position))]
    if not apart and best[0].kind in ("headings", "bullets"):
        # A heading such as "API changes" over a plain list does not outweigh numbered headings elsewhere.
        best = [*filter(_is_a_series, lists), *best]
    if apart or len(best) > 1:
        raise _refusal(document, name, "more than one list in it could be the tasks", best, apart)
    return best[0]


def _tell_the_same(one: TaskList, other: TaskList) -> bool:
    """Phases may be summed up in one place, and given in full in another."""
    first, second = one.members[0], other.members[0]
    shorter, longer = sorted(({*re.findall(r"\w+", each.title.lower())} for each in (first, second)), key=len)
    return bool(first.word and shorter) and (first.word, first.id) == (second.word, second.id) and shorter <= longer


def _is_a_series(steps: TaskList) -> bool:
    is_beside = steps.under and role_of(steps.under) == "unknown" and not steps.rank
    return bool(is_beside) and steps.kind == "numbered" and len(steps.members) > 2


def _is_made_of(document: Document, steps: TaskList, boxes: Sequence[Entry]) -> bool:
    """Whether nearly every step only gathers boxes. One that has its Changes apart from its boxes does more."""
    starts = [member.position for member in steps.members]
    with_boxes = {bisect_right(starts, box.position) for box in boxes if steps.holds(box.position)}
    above = {heading.line for box in boxes for heading in box.headings}
    with_changes = {
        number
        for number, member in enumerate(steps.members, 1)
        for block in document.blocks[member.position + 1 : member.end]
        if block.level and block.line not in above and name_of(block).startswith("changes")
    }
    return len(with_boxes - with_changes) * 5 >= len(starts) * 4


def _named(
    document: Document, lists: list[TaskList], boxes: list[Entry], name: str, heading: str
) -> TaskList | list[Entry]:
    wanted = heading.strip("# ").casefold()
    if wanted == EVERY_BOX and boxes:
        return [box for box in boxes if not is_side(box)] or boxes
    under = [each for each in lists if _name(document, each).casefold() == wanted]
    own = [each for each in read_entries(document.blocks) if any(h.text.casefold() == wanted for h in each.headings)]
    if under and (not own or any(each.kind in SERIES for each in under)):
        return max(under, key=lambda each: (each.rank, each.kind != "bullets"))
    if own := with_unnumbered([], own):
        return own
    names = [*(_name(document, each) for each in lists), *(box.headings[-1].text for box in boxes if box.headings)]
    message = f"{name} has no list under a heading {heading!r}"
    raise InputError("unknown-heading", message, hint=suggest(heading, dict.fromkeys(names)))


def _name(document: Document, steps: TaskList) -> str:
    """What `--tasks` calls it."""
    return (steps.under or document.blocks[steps.members[0].position]).text


def _described(document: Document, steps: TaskList) -> str:
    first = steps.members[0]
    size = count(
        len(steps.members),
        first.word if first.word in ("phase", "milestone", "part", "stage") else _KINDS.get(steps.kind, "item"),
    )
    place = "under" if steps.under and not steps.is_spread else "from"
    return f'{size} {place} "{_name(document, steps)}" (line {document.blocks[first.position].line})'


def _described_sections(whole: Chapter, lists: Sequence[TaskList], boxes: Sequence[Entry]) -> list[str]:
    """Work may also be asked for in prose, under any heading that is not known to be an aside."""
    told = sorted([*(member.position for each in lists for member in each.members), *(box.position for box in boxes)])
    names = [
        f'"{each.block.text}"'
        for each in whole.children
        if each.block and (each.role != "aside" or TESTS.fullmatch(each.name))
        if bisect_left(told, each.position) == bisect_left(told, each.end)
    ]
    return [f"the text under {listing(names)}"] if names else []


def _refusal(document: Document, name: str, problem: str, lists: list[TaskList], boxes: list[Entry]) -> InputError:
    found = [*(_described(document, each) for each in lists[:4]), *described_boxes(boxes)[:3]]
    places = {box.headings[-1].text if box.headings else EVERY_BOX for box in boxes}
    names = [*(_name(document, each) for each in lists[:4]), *(places if len(places) < 2 else [EVERY_BOX])]
    options = " or ".join(f"--tasks {shlex.quote(each)}" for each in dict.fromkeys(names))
    hint = f"Choose with {options}. Or have an agent draft a plan: phasegate new NAME --from {shlex.quote(name)}"
    line = document.blocks[lists[0].members[0].position].line if lists else boxes[0].block.line
    return InputError("bad-plan", f"{name}:{line}: {problem}: {'; '.join(found)}", hint=hint)
