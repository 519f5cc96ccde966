"""Plans whose tasks are headings: our own, superpowers' and ralphex's."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.plan.entries import DONE
from orchestrator.plan.fields import read_task, with_prose
from orchestrator.plan.ids import GROUP, short_title, task_title, without_tags
from orchestrator.plan.markdown import Block, Document
from orchestrator.plan.model import MAX_TASKS, Draft, too_large
from orchestrator.plan.prerequisites import in_prose, joined
from orchestrator.text import pattern

STEP = pattern(r"[*_]{0,2}(?:Step|步骤) ?(\d{1,6}(?:\.\d{1,6}){0,3})", re.IGNORECASE)
FINISHED = r"(?i:done|completed?|implemented|shipped|landed)"
_TICK = r"[✅✔✓☑]\ufe0f?"
DONE_MARK = pattern(
    rf"(?:[—–-] )?(?:(?!(?<=[a-z] ){_TICK} (?!{FINISHED})[a-z]){_TICK}\s?(?:\(?(?i:done|completed?)\b\)?)?"
    rf"|[(\[]{FINISHED}(?:(?: [—–-]|,? \d{{4}})[^()\[\]]*+)?[)\]]"
    r"|(?<=[)*] )(?:DONE|COMPLETED?)$"
    rf"|(?<=\S{{2}} )(?<!\d )[—–-] \**(?:{FINISHED}\**$|(?:DONE|COMPLETED?|SHIPPED)\b.*|{FINISHED},? \d{{4}}-.*)"
    r"|(?:^|(?<=[\d:.—] ))\[[xX]\](?= )|(?<= )\[[xX]\]$)"
)
"""A tick in the middle of a sentence is none, and nor is the last word of `Set the job to DONE`."""
_ENDS_DONE = pattern(rf" (?:\[x\]|✅|\({FINISHED}\))$")
_UNFINISHED = pattern(r"❌|(?<!100)%|\b(?i:not (?:yet|done|complete)|part(?:ial\w*+|ly| done)|mostly)\b")
_RESERVATION = pattern(r"(?i)\b(?:except|still|only|but|once|pending|needs?|needed|remain\w*+|to-?do)\b")
_DONE_STATUS = pattern(
    rf"\W*(?:(?:{FINISHED}|(?i:resolved|fixed|merged))\b(?! (?!(?:in|on|at|by|as|via|and|with)\b)[a-z])"
    rf"|(?<=\[)[xX]\]|[xX]$|{_TICK}\W*(?:$|\d))"
)


class Heading(Struct, frozen=True, gc=False):
    position: int
    level: int
    id: str
    title: str
    punctuated: bool


def task_headings(blocks: Sequence[Block], read: Callable[[str], tuple[str, str, bool] | None]) -> list[Heading]:
    headings = [
        Heading(position, block.level, *title)
        for position, block in enumerate(blocks)
        if block.level and (title := read(block.text))
    ]
    # "Task 3 progress note" is about task 3; it is not a second one.
    punctuated = {heading.id for heading in headings if heading.punctuated}
    headings = [heading for heading in headings if heading.punctuated or heading.id not in punctuated]
    is_title = len(headings) > 1 and [heading for heading in headings if heading.level == 1] == headings[:1]
    return headings[1:] if is_title else headings


def read_tasks(document: Document, headings: Sequence[Heading], name: str) -> tuple[list[Draft], list[Block]]:
    """The tasks, and the blocks that belong to none of them."""
    blocks = document.blocks
    if len(headings) > MAX_TASKS:
        raise too_large(name, blocks[headings[MAX_TASKS].position].line, f"{MAX_TASKS:,} tasks")
    drafts: list[Draft] = []
    outside: list[Block] = []
    end = 0
    group: Block | None = None
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        head = blocks[heading.position]
        body = _body(blocks[heading.position + 1 : following.position if following else None], head.level)
        if following and following.level > heading.level and _is_group(heading, following, body):
            continue
        between = blocks[end : heading.position]
        outside += between
        group = _group(group, between, head.level) if group or between else None
        end = heading.position + 1 + len(body)
        lines = document.lines_from(head.line + 1, end)
        text = "\n".join(lines).rstrip().removesuffix("\n---").rstrip().lstrip("\n")
        draft = read_task(heading.id, heading.title, text, head, body, group.text if group else "")
        drafts.append(_with_marks(draft, head, body, group))
    return drafts, outside + blocks[end:]


def says_done(status: str) -> bool:
    """For a status line or cell. `Complete rewrite needed` does not, and nor does `Done except for the tests`."""
    return bool(_DONE_STATUS.match(status)) and not (_UNFINISHED.search(status) or _RESERVATION.search(status))


def is_marked_done(head: Block, body: Sequence[Block]) -> bool:
    """By a word or a sign in its heading, at either end of its item, or in a `Status:` line right below that."""
    # After a colon, it is a value that the work is to set.
    lines = (block for above, block in pairwise([Block(0, ""), *body[:3]]) if not above.text.endswith(":"))
    status = next((block.value for block in lines if block.label == "status"), "")
    if _DONE_STATUS.match(status):
        return says_done(status)
    is_marked = DONE_MARK.search(head.text[: 200 if head.level else 12]) or _ENDS_DONE.search(head.text[-16:])
    is_struck = head.text.startswith("~~") and head.text.endswith("~~")
    return is_struck or bool(is_marked and not _UNFINISHED.search(head.text[-40:]))


def is_heading_done(document: Document, position: int) -> bool:
    """What stands under a subheading of it says nothing of the heading itself."""
    head, *below = document.blocks[position : position + 4]
    return is_marked_done(head, list(takewhile(lambda block: not block.level, below)))


def take_other_marks(document: Document, drafts: Sequence[Draft], outside: Sequence[Block]) -> None:
    """A task with no box of its own may be marked in its heading, or by a box in another section that names it."""
    if not (unboxed := {draft.task.line: draft for draft in drafts if not draft.task.boxes}):
        return
    elsewhere = {title[0]: block for block in outside if block.box is not None and (title := task_title(block.text))}
    for position, head in enumerate(document.blocks):
        if not (draft := unboxed.get(head.line)):
            continue
        if is_heading_done(document, position):
            draft.task = replace(draft.task, done=True)
        elif (mark := elsewhere.get(draft.task.id)) and mark.box:
            draft.task = replace(draft.task, done=mark.ticked, boxes=(mark.box,), deciding=(mark.box,))


def _with_marks(draft: Draft, head: Block, body: Sequence[Block], group: Block | None) -> Draft:
    """Adds what the heading says beside the title. Under `T3` stands a checkbox plan's task in another shape."""
    if "[P]" in head.text:
        draft.beside = group.line if group else 0
    if draft.task.id[0] == "T" and short_title(head.text):
        status = [block.value for block in body if block.label == "status"]
        done = draft.task.done if draft.task.boxes else "✅" in head.text or any(map(DONE.match, status))
        draft.task = replace(draft.task, title=without_tags(draft.task.title) or draft.task.title, done=done)
        return with_prose(draft, draft.task.title, body)
    if head.text.endswith(")"):
        draft.references = joined(draft.references, in_prose(head.text, head.line))
    return draft


def _group(current: Block | None, between: Sequence[Block], level: int) -> Block | None:
    """The heading that gathers a task of this level, given the one before it and what stands between them."""
    for block in between:
        if block.level and block.line > 1 and (GROUP.match(block.text) or task_title(block.text)):
            current = block
        elif current and 0 < block.level < level and block.level <= current.level:
            current = None
    is_left = current and current.level >= level and task_title(current.text)
    return None if is_left else current


def _is_group(heading: Heading, following: Heading, body: Sequence[Block]) -> bool:
    """Whether it only gathers the numbered subtasks below it, and has no work of its own."""
    return following.id.startswith(f"{heading.id}.") and not any(
        block.box is not None or block.label in ("check", "falsifier", "run") for block in body
    )


def _body(blocks: list[Block], level: int) -> list[Block]:
    """Up to the next heading that is no deeper than the task's, unless the task's steps go on beyond it."""
    if not [block for block in blocks if 0 < block.level <= level]:
        return blocks
    end: int | None = None
    last_step: list[int] = []
    for position, block in enumerate(blocks):
        if block.language is None and (step := STEP.match(block.text)):
            number = [int(part) for part in step[1].split(".")]
            if end is not None and not (last_step and number > last_step):
                break
            end, last_step = None, number
        elif end is None and 0 < block.level <= level:
            end = position
    return blocks[:end]
