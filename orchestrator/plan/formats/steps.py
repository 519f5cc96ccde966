"""A plan as an agent writes one when it is asked for "a plan": steps or phases, beside Context and Verification.

Such a file often holds several lists. Where its structure does not say which is the tasks, it is refused.
"""

import re
import shlex
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from orchestrator.errors import InputError, suggest
from orchestrator.plan.checks import read_verification
from orchestrator.plan.entries import Entry, read_entries, with_unnumbered
from orchestrator.plan.fields import read_task
from orchestrator.plan.files import mentioned
from orchestrator.plan.formats.lists import STRONG, Chapter, Member, TaskList, one_change, sections_of, task_lists
from orchestrator.plan.formats.sections import (
    AFTERWARDS,
    VERIFICATION,
    name_of,
    role_of,
    under_verification,
    with_final_checks,
)
from orchestrator.plan.formats.table import rows_as_tasks
from orchestrator.plan.headings import DONE_MARK, is_marked_done
from orchestrator.plan.ids import GROUP, GROUP_WORD, UsedIds
from orchestrator.plan.markdown import Block, Document
from orchestrator.plan.model import Draft, FoundTasks, Task
from orchestrator.plan.people import manual_blocks, who_does
from orchestrator.text import count, listing, pattern

EVERY_BOX = "boxes"
_MOST_RIVALS = 20
_NOT_WORK = ("open questions", "dev notes", "qa results")

_TRACKS = pattern(
    r"(?:\w++ ){0,2}(?:tasks?|subtasks|to-?dos?|progress)(?: list| track\w++| / subtasks)?"
    r"|(?:(?:implementation|task|execution|progress|work) )?checklist|implementation status(?::.*)?"
)
_PROGRESS = pattern(r"(?:\w++ ){0,2}(?:progress(?: track\w++)?|tracker)")
_KINDS = {
    "named": "step",
    "numbered": "numbered heading",
    "items": "numbered item",
    "headings": "heading",
    "files": "heading",
    "one": "change",
}


def choose(
    document: Document, boxes: list[Entry], name: str, heading: str
) -> tuple[FoundTasks | list[Entry], list[str]]:
    """The steps that are the tasks or else those of the `boxes` that are, and the lists that are left out."""
    lists = task_lists(document, sections := sections_of(document.blocks))
    if not (heading or any(each.rank for each in lists) or any(not is_side(box) for box in boxes)):
        if drafts := rows_as_tasks(document, sections):
            found = _with_the_rest(
                document, drafts, document.blocks, f"the table's rows from line {drafts[0].task.line}"
            )
            return found, _described_boxes(boxes)
        lists += one_change(document, sections, lists)
    chosen = _named(document, lists, boxes, name, heading) if heading else _by_structure(document, lists, boxes, name)
    if isinstance(chosen, TaskList):
        others = [each for each in lists if each.rank and not chosen.holds(each.members[0].position)]
        unused = [box for box in boxes if not chosen.holds(box.position)]
        remarks = (f'"{each.title}" (line {document.blocks[each.position].line})' for each in chosen.remarks)
        left_out = [*remarks, *(_described(document, each) for each in others), *_described_boxes(unused)]
        return _read(document, chosen), left_out + _described_sections(sections[0], [chosen, *others], boxes)
    used = {box.position for box in chosen}
    others = [each for each in lists if each.rank >= STRONG and not any(map(each.holds, used))]
    unused = [box for box in boxes if box.position not in used]
    left_out = [*(_described(document, each) for each in others), *_described_boxes(unused)]
    return chosen, left_out + _described_sections(sections[0], others, [*boxes, *chosen])


def described_work(document: Document, tasks: Sequence[Task], phases: list[Block], box_lines: set[int]) -> list[str]:
    """Where Task headings or ids said what the tasks are: those of these phases and boxes that no task stands for."""
    sections = {each.block.line: each for each in sections_of(document.blocks) if each.block}
    starts, marks = sorted(task.line for task in tasks), {box for task in tasks for box in task.boxes}

    def holds_a_task(section: Chapter) -> bool:
        first, last = document.blocks[section.position].line, document.blocks[section.end - 1].line
        return bisect_left(starts, first) < bisect_right(starts, last)

    def is_aside(section: Chapter) -> bool:
        return bool(section.parent and section.parent.role == "aside")

    bare = [each for each in phases if not (holds_a_task(sections[each.line]) or is_aside(sections[each.line]))]
    boxes = [each for each in read_entries(document.blocks) if each.block.line in box_lines and not each.under]
    boxes = [each for each in boxes if each.block.box not in marks and _may_be_work(each)]
    return [*(f'"{each.text}" (line {each.line})' for each in bare), *_described_boxes(boxes)]


def is_side(box: Entry) -> bool:
    """Whether it is in a checklist that judges the work, or among questions and notes."""
    above = [each for each in (*box.headings[-2:], box.caption) if each and each.level != 1]
    return any(VERIFICATION.fullmatch(name) or name in _NOT_WORK for name in map(name_of, above))


def _may_be_work(box: Entry) -> bool:
    above = (
        each for each in (box.caption, *reversed(box.headings)) if each and each.level != 1 and len(each.text) < 60
    )
    roles = ("steps" if _is_step(each) else role_of(each) for each in above)
    if any(each.level > 1 and name_of(each).startswith("rollback") for each in box.headings):
        return False
    if box.sentence.lower() in ("done", "complete", "completed"):
        return False
    return not is_side(box) and next((role for role in roles if role in ("steps", "aside")), "") != "aside"


def _comes_afterwards(box: Entry) -> bool:
    return any(each.level > 1 and AFTERWARDS.fullmatch(name_of(each)) for each in box.headings[-2:])


def _is_step(heading: Block) -> bool:
    return bool(GROUP.match(heading.text) or re.match(r"(?i)\W*step \d", heading.text))


def _by_structure(document: Document, lists: list[TaskList], boxes: list[Entry], name: str) -> TaskList | list[Entry]:
    top = max((each.rank for each in lists), default=0)
    best = [each for each in lists if each.rank == top > 0][:_MOST_RIVALS]
    kept, work = [box for box in boxes if not is_side(box)], list(filter(_may_be_work, boxes))
    if not best:
        unsure = [each for each in lists if each.kind in ("named", "numbered") and len(each.members) > 1]
        has_sections = sum(block.level > 1 for block in document.blocks) > 1
        is_after_the_work = has_sections and all(map(_comes_afterwards, kept))
        if (not kept or is_after_the_work) and (unsure or (boxes and has_sections)):
            raise _refusal(document, name, "no list in it is clearly the tasks", unsure, boxes)
        return kept or boxes
    apart = [box for box in work if not any(each.holds(box.position) for each in best)]
    if all(_is_made_of(each, work) for each in best):
        return _without_closing_lists(kept, best[-1]) if top >= STRONG else kept
    # One numbered list does not outweigh boxes under several headings.
    is_spread = len({box.headings[-1].line for box in apart if box.headings}) > 1
    if work and (top < STRONG or (best[0].kind == "items" and is_spread)):
        return kept
    if any(map(_tracks_work, apart)):
        # A plan may end with a second checklist that sums up its progress.
        return list(filter(_is_progress, boxes)) or list(filter(_tracks_work, apart))
    apart = [box for box in apart if not any(name_of(each) == "deliverables" for each in box.headings[-1:])]
    if not apart and best[0].kind in ("headings", "bullets"):
        # A heading such as "API changes" over a plain list does not outweigh numbered headings elsewhere.
        best = [*filter(_is_a_series, lists), *best]
    if apart or len(best) > 1:
        raise _refusal(document, name, "more than one list in it could be the tasks", best, apart)
    return best[0]


def _is_a_series(steps: TaskList) -> bool:
    is_beside = steps.under and role_of(steps.under) == "unknown" and not steps.rank
    return bool(is_beside) and steps.kind == "numbered" and len(steps.members) > 2


def _without_closing_lists(boxes: list[Entry], steps: TaskList) -> list[Entry]:
    """A list or two below the last phase judge the work, in whatever language. More than that are work themselves."""
    closing = [box for box in boxes if box.position >= steps.members[-1].end]
    headings = {box.headings[-1].line: box.headings[-1].text for box in closing if box.headings}
    is_phase = any(re.match(rf"(?i){GROUP_WORD}:", text) for text in headings.values())
    is_work = len(headings) > 2 or is_phase or any(map(_tracks_work, closing))
    return boxes if is_work else boxes[: len(boxes) - len(closing)]


def _tracks_work(box: Entry) -> bool:
    """Steps may be described in one section, and ticked off in another."""
    return any(_TRACKS.fullmatch(name_of(heading)) for heading in box.headings[-2:])


def _is_progress(box: Entry) -> bool:
    return any(each.level > 1 and _PROGRESS.fullmatch(name_of(each)) for each in box.headings) and not is_side(box)


def _is_made_of(steps: TaskList, boxes: Sequence[Entry]) -> bool:
    """Whether nearly every step only gathers boxes."""
    starts = [member.position for member in steps.members]
    with_boxes = {bisect_right(starts, box.position) for box in boxes if steps.holds(box.position)}
    return len(with_boxes) * 5 >= len(starts) * 4


def _named(
    document: Document, lists: list[TaskList], boxes: list[Entry], name: str, heading: str
) -> TaskList | list[Entry]:
    wanted = heading.strip("# ").casefold()
    if wanted == EVERY_BOX and boxes:
        return [box for box in boxes if not is_side(box)] or boxes
    under = [each for each in lists if _name(document, each).casefold() == wanted]
    own = [each for each in read_entries(document.blocks) if any(h.text.casefold() == wanted for h in each.headings)]
    if under and (not own or any(each.kind in ("named", "numbered") for each in under)):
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
    place = "under" if steps.under else "from"
    return f'{size} {place} "{_name(document, steps)}" (line {document.blocks[first.position].line})'


def _described_sections(whole: Chapter, lists: Sequence[TaskList], boxes: Sequence[Entry]) -> list[str]:
    """Work may also be asked for in prose, under any heading that is not known to be an aside."""
    told = sorted([*(member.position for each in lists for member in each.members), *(box.position for box in boxes)])
    names = [
        f'"{each.block.text}"'
        for each in whole.children
        if each.block and each.role != "aside" and bisect_left(told, each.position) == bisect_left(told, each.end)
    ]
    return [f"the text under {listing(names)}"] if names else []


def _described_boxes(boxes: Sequence[Entry]) -> list[str]:
    runs = [list(run) for _, run in groupby(boxes, lambda box: box.headings[-1:])]
    return [
        f"{len(run)} {'box' if len(run) == 1 else 'boxes'}"
        + "".join(f' under "{heading.text}"' for heading in run[0].headings[-1:])
        + f" (line {run[0].block.line})"
        for run in runs
    ]


def _refusal(document: Document, name: str, problem: str, lists: list[TaskList], boxes: list[Entry]) -> InputError:
    found = [*(_described(document, each) for each in lists[:4]), *_described_boxes(boxes)[:3]]
    places = {box.headings[-1].text if box.headings else EVERY_BOX for box in boxes}
    names = [*(_name(document, each) for each in lists[:4]), *(places if len(places) < 2 else [EVERY_BOX])]
    options = " or ".join(f"--tasks {shlex.quote(each)}" for each in names)
    hint = f"Choose with {options}. Or have an agent draft a plan: phasegate new NAME --from {shlex.quote(name)}"
    line = document.blocks[lists[0].members[0].position].line if lists else boxes[0].block.line
    return InputError("bad-plan", f"{name}:{line}: {problem}: {'; '.join(found)}", hint=hint)


def _read(document: Document, steps: TaskList) -> FoundTasks:
    ids, is_item = UsedIds(), steps.kind in ("items", "bullets")
    drafts = [_draft(document, member, ids.unique(member.id), is_item=is_item) for member in steps.members]
    inside = {position for member in steps.members for position in range(member.position, member.end)}
    outside = [block for position, block in enumerate(document.blocks) if position not in inside]
    return _with_the_rest(document, drafts, outside, _described(document, steps))


def _with_the_rest(document: Document, drafts: list[Draft], outside: list[Block], read_as: str) -> FoundTasks:
    ids = {draft.task.id for draft in drafts}
    for draft in drafts:
        # "Dependencies: Phase 1, a database" is prose. The order of the document is safe.
        if draft.references and not all(each.name in ids and each.name != draft.task.id for each in draft.references):
            draft.references = None
    with_final_checks(drafts, read_verification(under_verification(outside)))
    return FoundTasks("steps", drafts, outside, read_as, context=document.text_of(outside))


def _draft(document: Document, member: Member, id: str, *, is_item: bool) -> Draft:
    head, body = document.blocks[member.position], document.blocks[member.position + 1 : member.end]
    text = "\n".join(document.lines_from(head.line + bool(head.level), member.end))
    title = _item_title(member.title) if is_item else member.title
    title = DONE_MARK.sub("", title).removeprefix("[ ]").removesuffix("[ ]").replace("**", "").strip(" :~")
    is_marked = is_marked_done(head, body)
    manual = manual_blocks(body)
    own = [block for block in body if block.line not in manual]
    draft = read_task(id, title, text.strip("\n").removesuffix("\n---").rstrip(), head, own, member.group)
    task, verified = draft.task, read_verification(under_verification(body))
    prose = "\n".join(block.text for block in (head, *body) if block.language is None)
    draft.task = replace(
        task,
        done=task.done or is_marked,
        deciding=() if is_marked else task.deciding,
        files=task.files or mentioned(prose),
        checks=tuple(dict.fromkeys([*task.checks, *verified.commands])),
        manual=tuple(dict.fromkeys([*task.manual, *verified.manual, *(block.text for block in manual.values())])),
        manual_boxes=tuple(block.box for block in manual.values() if block.box is not None),
    )
    draft.task = replace(draft.task, by_person=who_does(draft.task))
    return draft


def _item_title(text: str) -> str:
    """The bold words that it starts with, unless they are one word or only number it."""
    if not text.startswith("**"):
        return text
    bold, _, rest = text[2:].partition("**")
    if re.fullmatch(r"(?i)step \d+:?", bold):
        return rest or bold
    return bold if " " in bold else text
