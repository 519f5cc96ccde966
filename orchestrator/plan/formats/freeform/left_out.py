"""Says in words which part of a plan was read as its tasks, and which parts were not."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby

from orchestrator.plan.entries import Entry, read_entries
from orchestrator.plan.formats.freeform.boxes import may_be_work
from orchestrator.plan.formats.freeform.model import Member, TaskList
from orchestrator.plan.formats.freeform.outline import Chapter, chapters_of, number_in
from orchestrator.plan.formats.words import ACTION, TESTS
from orchestrator.plan.ids import follows
from orchestrator.plan.markdown import Block, Document
from orchestrator.plan.model import Task
from orchestrator.text import count, listing

_NOUNS = {
    "steps": "step",
    "series": "numbered heading",
    "numbered": "numbered heading",
    "headings": "heading",
    "items": "numbered item",
    "bullets": "item",
    "rows": "row",
}


def heading_of(document: Document, steps: TaskList) -> str:
    """What `--tasks` calls it."""
    return (steps.under.block and steps.under.block.text) or document.blocks[steps.start].text


def described(document: Document, steps: TaskList) -> str:
    first = steps.members[0]
    noun = first.word if first.word in ("phase", "milestone", "part", "stage") else _NOUNS[steps.kind]
    place = "under" if steps.under.block and not steps.parts else "from"
    return f'{count(len(steps.members), noun)} {place} "{heading_of(document, steps)}" (line {first.line})'


def described_boxes(boxes: Sequence[Entry]) -> list[str]:
    runs = [list(run) for _, run in groupby(boxes, lambda box: box.headings[-1:])]
    return [
        f"{len(run)} {'box' if len(run) == 1 else 'boxes'}"
        + "".join(f' under "{heading.text}"' for heading in run[0].headings[-1:])
        + f" (line {run[0].block.line})"
        for run in runs
    ]


def beside(
    document: Document, chosen: TaskList, rivals: Sequence[TaskList], boxes: Sequence[Entry], whole: Chapter
) -> list[str]:
    """All that may ask for work, and is no part of the `chosen` list."""
    used = {box.position for box in chosen.boxes}
    unused = [box for box in boxes if (box.position not in used if used else not chosen.holds(box.position))]
    others = [each for each in rivals if each.kind != "boxes"]
    members = [*chosen.remarks, *(member for each in (chosen, *others) for member in each.members)]
    told = sorted([*(each.position for each in members), *(each.position for each in boxes)])
    sections = [f'"{each.block.text}"' for each in _sections_without(told, whole) if each.block]
    return [
        *(f'"{each.title}" (line {each.line})' for each in chosen.remarks),
        *(described(document, each) for each in others),
        *described_boxes(unused),
        *_fenced_next_step(document, chosen.members[-1]),
        *([f"the text under {listing(sections)}"] if sections else []),
    ]


def _fenced_next_step(document: Document, last: Member) -> list[str]:
    """A fence that was left open hides the rest of the plan."""
    for line in sorted(document.fenced_lines()) if last.word else ():
        text = document.lines[line - 1] if line <= len(document.lines) else ""
        number = number_in(text.lstrip("# ")) if text.startswith("##") and line > last.line else None
        if number and number.word == last.word and follows(number.id, last.id):
            return [f'"{text.lstrip("# ")}" (line {line}), which stands inside a code fence']
    return []


def _sections_without(told: list[int], chapter: Chapter) -> Iterator[Chapter]:
    """Work may also be asked for in prose, under any heading that is not known to be an aside."""
    for each in chapter.children:
        first = bisect_left(told, each.position)
        if first == bisect_left(told, each.end):
            if each.role != "aside" or TESTS.fullmatch(each.name) or ACTION.match(each.name):
                yield each
        elif told[first] != each.position:
            yield from _sections_without(told, each)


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
