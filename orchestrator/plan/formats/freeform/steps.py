"""Reads the list that was chosen as a free-form plan's tasks."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise

from msgspec.structs import replace

from orchestrator.plan.checks import read_verification
from orchestrator.plan.fields import read_task
from orchestrator.plan.files import mentioned
from orchestrator.plan.formats.freeform.lists import TaskList
from orchestrator.plan.formats.freeform.outline import Member
from orchestrator.plan.formats.freeform.table import rows_as_tasks, steps_done, table_at
from orchestrator.plan.formats.verification import under_verification, with_final_checks
from orchestrator.plan.formats.words import STATUS, name_of
from orchestrator.plan.headings import DONE_MARK, FINISHED, is_marked_done
from orchestrator.plan.ids import UsedIds
from orchestrator.plan.markdown import Block, Document
from orchestrator.plan.model import Draft, FoundTasks
from orchestrator.plan.people import manual_blocks, who_does
from orchestrator.text import pattern

_SAYS_FINISHED = pattern(rf"(?<!not )\b{FINISHED}\b|✅")


def read_steps(document: Document, steps: TaskList) -> FoundTasks:
    inside = {position for member in steps.members for position in range(member.position, member.end)}
    unread: list[str] = []
    outside = [block for position, block in enumerate(document.blocks) if position not in inside]
    if steps.kind == "rows" and (table := table_at(document, document.blocks[steps.members[0].position])):
        drafts = rows_as_tasks(table)
    else:
        ids, is_item = UsedIds(), steps.kind in ("items", "bullets")
        done = {id for block in outside if (table := table_at(document, block)) for id in steps_done(table)}
        drafts = [
            _draft(document, each, ids.unique(each.id), is_item=is_item, is_done=each.id in done and bool(each.word))
            for each in steps.members
        ]
        unread = _set_lone_boxes_aside(document, steps, drafts)
    known = {draft.task.id for draft in drafts}
    for draft in drafts:
        # "Dependencies: Phase 1, a database" is prose. The order of the document is safe.
        if draft.references and not all(each.name in known and each.name != draft.task.id for each in draft.references):
            draft.references = None
    with_final_checks(drafts, read_verification(under_verification(outside)))
    left_out = (*unread, *_unread_status(outside, drafts))
    return FoundTasks("steps", drafts, outside, left_out=left_out, context=document.text_of(outside))


def _set_lone_boxes_aside(document: Document, steps: TaskList, drafts: Sequence[Draft]) -> list[str]:
    """Where other steps have no box, one box beside a step's description is only a detail of it.

    To take its tick for the step's would skip the work. The ticked ones are named, in case that was meant.
    """
    if all(draft.task.boxes for draft in drafts):
        return []
    ticked = []
    for member, draft in zip(steps.members, drafts, strict=True):
        body = document.blocks[member.position + 1 : member.end]
        box = next((block for block in body if draft.task.deciding == (block.box,)), None)
        if box and len(body) > 1 and not (draft.task.by_person or re.match(rf"{FINISHED}\b", box.text)):
            draft.task = replace(draft.task, done=False, deciding=())
            ticked += [f"the box on line {box.line}, which marks no task done"] * box.ticked
    return ticked


def _unread_status(outside: Sequence[Block], drafts: Sequence[Draft]) -> tuple[str, ...]:
    """Prose may say that steps are finished. Whoever is about to pay for them again should know."""
    if any(draft.task.done for draft in drafts):
        return ()
    said = (
        block
        for above, block in pairwise([Block(0, ""), *outside])
        if block.label == "status" or (above.level and STATUS.fullmatch(name_of(above)))
        if _SAYS_FINISHED.search(block.text)
    )
    return tuple(f"the status on line {block.line}, which marks no task done" for block in islice(said, 1))


def _draft(document: Document, member: Member, id: str, *, is_item: bool, is_done: bool) -> Draft:
    head, body = document.blocks[member.position], document.blocks[member.position + 1 : member.end]
    text = "\n".join(document.lines_from(head.line + bool(head.level), member.end))
    title = _item_title(member.title) if is_item else member.title
    is_marked = is_done or is_marked_done(head, body) or _are_all_parts_done(body)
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


def _are_all_parts_done(body: Sequence[Block]) -> bool:
    parts = [block for block in body if block.level and block.text[:1].isdecimal()]
    return bool(parts) and all(is_marked_done(part, ()) for part in parts)


def _item_title(text: str) -> str:
    """The bold words that it starts with, unless they are one word or only number it."""
    if not text.startswith("**"):
        return text
    bold, _, rest = text[2:].partition("**")
    if re.fullmatch(r"(?i)step \d+:?", bold):
        return rest or bold
    return bold if " " in bold else text
