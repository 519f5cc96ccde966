"""Reads the list that was chosen as a free-form plan's tasks."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from orchestrator.plan.checks import read_verification
from orchestrator.plan.entries import read_entries
from orchestrator.plan.fields import read_task
from orchestrator.plan.files import mentioned
from orchestrator.plan.formats.freeform import marks
from orchestrator.plan.formats.freeform.boxes import is_side, place_of
from orchestrator.plan.formats.freeform.model import Member, TaskList
from orchestrator.plan.formats.freeform.table import Table, table_at
from orchestrator.plan.formats.verification import under_verification, with_final_checks
from orchestrator.plan.headings import DONE_MARK, FINISHED, is_marked_done
from orchestrator.plan.ids import UsedIds
from orchestrator.plan.markdown import Block, Document
from orchestrator.plan.model import ORDER_LABELS, WHOLE, Draft, FoundTasks, Task
from orchestrator.plan.people import manual_blocks, who_does
from orchestrator.plan.prerequisites import read_references


def read_whole(document: Document, title: Block) -> FoundTasks:
    blocks, verifying = document.blocks, under_verification(document.blocks)
    lines = {block.line for block in verifying}
    prose = "\n".join(block.text for block in blocks if block.language is None and block.line not in lines)
    drafts = [Draft(Task(WHOLE, title.text, title.line, document.text_of(blocks), files=mentioned(prose)), None)]
    with_final_checks(drafts, read_verification(verifying))
    return FoundTasks("steps", drafts, blocks, "the whole plan, as one task")


def read_steps(document: Document, steps: TaskList) -> FoundTasks:
    inside = {position for member in steps.members for position in range(member.position, member.end)}
    outside = [block for position, block in enumerate(document.blocks) if position not in inside]
    ids, unread = UsedIds(), []
    if steps.kind == "rows":
        tables = {position: table_at(document, document.blocks[position]) for position in inside}
        drafts = [_row(table, each, ids.unique(each.id)) for each in steps.members if (table := tables[each.position])]
    else:
        done = marks.lines_done(document, outside, steps.members)
        is_item = steps.kind in ("items", "bullets")
        drafts = [
            _draft(document, each, ids.unique(each.id), is_item=is_item, is_done=each.line in done)
            for each in steps.members
        ]
        unread = _set_side_boxes_aside(document, steps, drafts)
    known = {draft.task.id for draft in drafts}
    for draft in drafts:
        # "Dependencies: Phase 1, a database" is prose. The order of the document is safe.
        if draft.references and not all(each.name in known and each.name != draft.task.id for each in draft.references):
            draft.references = None
    with_final_checks(drafts, read_verification(under_verification(outside)))
    return FoundTasks("steps", drafts, outside, left_out=tuple(unread), context=document.text_of(outside))


def _set_side_boxes_aside(document: Document, steps: TaskList, drafts: Sequence[Draft]) -> list[str]:
    """A step's prerequisites are not its work. Nor is one box beside its description, where other steps have none.

    To take their ticks for the step's would skip the work. The ticked ones are named, in case that was meant.
    """
    are_all_boxed, ticked = all(draft.task.boxes for draft in drafts), []
    for member, draft in zip(steps.members, drafts, strict=True):
        body = document.blocks[member.position + 1 : member.end]
        deciding = set(draft.task.deciding)
        if (
            not deciding
            or draft.task.by_person
            or not (own := [each for each in read_entries(body) if each.block.box in deciding])
        ):
            continue
        box = own[0].block
        is_lone = len(deciding) == 1 and len(body) > 1 and not re.match(rf"{FINISHED}\b", box.text)
        if (is_lone and not are_all_boxed) or all(place_of(each) == "aside" and not is_side(each) for each in own):
            draft.task = replace(draft.task, done=False, deciding=())
            ticked += [f"the box on line {box.line}, which marks no task done"] * box.ticked
    return ticked


def _row(table: Table, member: Member, id: str) -> Draft:
    row, after = table.rows[member.line - table.line - 2], table.column(ORDER_LABELS)
    text = "\n\n".join(f"{name}: {cell}" for name, cell in zip(table.header, row, strict=False) if cell)
    title = _item_title(f"**{member.title}") if member.title.count("**") % 2 else member.title
    task = Task(id, title or f"Task {id}", member.line, text, marks.is_row_done(table, row), files=mentioned(text))
    references = None if after is None else read_references(row[after], member.line, only_tasks=False)
    return Draft(task, None if references is None else tuple(references))


def _draft(document: Document, member: Member, id: str, *, is_item: bool, is_done: bool) -> Draft:
    head, body = document.blocks[member.position], document.blocks[member.position + 1 : member.end]
    text = "\n".join(document.lines_from(head.line + bool(head.level), member.end))
    title = _item_title(member.title) if is_item else member.title
    is_marked = is_done or is_marked_done(head, body) or marks.are_all_parts_done(document, body)
    title = DONE_MARK.sub("", title) if is_marked else title
    title = title.removeprefix("[ ]").removesuffix("[ ]").replace("**", "").strip(" :~")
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
