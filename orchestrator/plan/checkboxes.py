"""Plans whose tasks are list items: those of Spec Kit, Kiro, OpenSpec and the-loop, and plain checklists."""

import re
from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.plan.entries import UNNUMBERED, Entry
from orchestrator.plan.fields import is_field, read_task, with_prose
from orchestrator.plan.ids import GROUP, without_tags
from orchestrator.plan.markdown import Block, Document
from orchestrator.plan.model import MAX_TASKS, Draft, HowToRead, Parent, Task, too_large
from orchestrator.plan.prerequisites import joined
from orchestrator.text import pattern

_LONGEST_CONTEXT = 8_000
"""Of a parent's text, which each of its tasks carries."""

_NUMBERED_HEADING = pattern(r"\W{0,4}\d")
_ALL_TASKS = pattern(r"\W*+(?:\w++ )?(?:tasks?|plan|steps|to-?do)(?: list)?\W*+$", re.IGNORECASE)
_BOLD_LABEL = pattern(r"(?<= )\*\*([A-Z][\w ]{1,20}+)(?::\*\*|\*\*:)")
_PARALLEL = ("[P]", "(P)")
_ORDER = pattern(r" [(\[](?:depends|after|blocked by)\b[^()\[\]]*+[)\]]\.?$", re.IGNORECASE)


class _Nested(Struct, gc=False):
    entry: Entry
    draft: Draft
    ancestors: "tuple[_Nested, ...]"
    """Outermost first."""
    gathers: bool = False
    """Whether its children hold the work. If they are all optional, it holds the work itself."""


def read_tasks(
    document: Document, entries: Sequence[Entry], name: str, how: HowToRead
) -> tuple[list[Draft], list[Block]]:
    """The tasks, and the blocks that belong to none of them."""
    _qualify_restarts(entries)
    blocks = document.blocks
    nodes: list[_Nested] = []
    latest: dict[str, _Nested] = {}
    outside: list[Block] = []
    headings: tuple[Block, ...] = ()
    end, phase, section = 0, "", ""
    for entry, limit in zip(entries, [*(entry.position for entry in entries[1:]), len(blocks)], strict=True):
        outside += blocks[end : entry.position]
        end = _end(document, entry, limit) if limit > entry.position + 1 else limit
        if entry.headings is not headings:
            headings = entry.headings
            phase, section = _groups(headings)
        parent = _parent(entry, latest, how)
        ancestors = (*parent.ancestors, parent) if parent else ()
        group = phase or (_name(ancestors[0]) if ancestors else section)
        node = latest[entry.id] = _Nested(entry, _draft(document, entry, end, group), ancestors)
        if parent and not entry.optional:
            parent.gathers = True
        nodes.append(node)
    drafts = _leaves(nodes) if any(node.ancestors for node in nodes) else [node.draft for node in nodes]
    if len(drafts) > MAX_TASKS:
        raise too_large(name, drafts[MAX_TASKS].task.line, f"{MAX_TASKS:,} tasks")
    return drafts, outside + blocks[end:]


def _qualify_restarts(entries: Sequence[Entry]) -> None:
    """Where each section counts from 1 again, task 2 of the third is 3.2."""
    if sum(entry.id == "1" for entry in entries) > 1:
        sections = [list(run) for _, run in groupby(entries, lambda entry: entry.caption)]
        if len(sections) > 1 and all(section[0].id == "1" for section in sections):
            for number, section in enumerate(sections, 1):
                for entry in section:
                    entry.id = f"{number}.{entry.id}"


def _end(document: Document, entry: Entry, limit: int) -> int:
    """A task holds what is indented under it, and what clings to it without being indented."""
    for position in range(entry.position + 1, limit):
        block = document.blocks[position]
        if block.level:
            return position
        if block.indent <= entry.block.indent and block.language is None:
            clings = document.lines[block.line - 2].strip() or (is_field(block) and _goes_on(document, position, limit))
            if block.box is not None or block.indent < entry.block.indent or not clings:
                return position
        elif block.indent <= entry.block.indent and block.language in ("mermaid", "json"):
            return position
    return limit


def _goes_on(document: Document, position: int, limit: int) -> bool:
    """Whether the next task follows closely. A field below the last task of a list is about the whole list."""
    blocks = document.blocks
    return limit < len(blocks) and limit - position < 20 and not any(block.level for block in blocks[position:limit])


def _draft(document: Document, entry: Entry, end: int, group: str) -> Draft:
    head, body = entry.block, document.blocks[entry.position + 1 : end]
    title, sentence, parallel = _read_title(entry)
    text = "" if title == sentence else sentence
    fields = _inline_fields(sentence, head) if "**" in sentence else []
    if body:
        lines = document.lines_from(body[0].line, end)
        margin = " " * body[0].indent
        text = "\n".join([text, *[line.removeprefix(margin) for line in lines]]).strip().removesuffix("\n---").rstrip()
    own = () if head.box is None else (head.box,)
    if body or fields:
        draft = read_task(entry.id, title, text, head, fields + body, group)
        draft.task = replace(draft.task, done=entry.done, deciding=own, optional=entry.optional)
    else:
        task = Task(entry.id, title, head.line, text, entry.done, own, own, group=group, optional=entry.optional)
        draft = Draft(task, None)
    if parallel:
        draft.beside = entry.caption.line if entry.caption else 0
    return with_prose(draft, sentence, body)


def _read_title(entry: Entry) -> tuple[str, str, bool]:
    """Its title, its whole sentence without id and tags, and whether it is marked to run beside its neighbours."""
    sentence, lead = entry.sentence, entry.lead
    if sentence is entry.block.text and entry.id in sentence[:16] and entry.block.box is None:
        sentence = sentence.partition(entry.id)[2]
    opened = lead and "".join(mark for mark in lead if mark in "*_~")
    if opened and sentence.startswith(opened[::-1]):
        sentence, opened = sentence[len(opened) :], ""
    parallel = "P" in lead or "[P]" in sentence or "(P)" in sentence
    sentence = without_tags(sentence)
    if parallel and "`" in sentence:
        start = f"{lead}{entry.sentence}".partition("`")[0]
        parallel = any(tag in start or sentence.endswith(tag) for tag in _PARALLEL)
    title = sentence = opened + sentence
    if sentence.startswith("**"):
        bold, _, rest = sentence[2:].partition("**")
        is_whole = bold.endswith(".") or not rest.strip(" .") or (opened and " " in bold)
        title = bold.rstrip(".:： ") if is_whole else (bold + rest).strip()
    if "**" in title and (label := _BOLD_LABEL.search(title)):
        title = title[: label.start()].rstrip(" .—–-")
    if title.endswith((")", "]", ").")):
        title = _ORDER.sub("", title)
    return title or f"Task {entry.id}", sentence, parallel


def _inline_fields(sentence: str, head: Block) -> list[Block]:
    """The fields that follow one another on the task's own line, each with a bold label."""
    pieces = _BOLD_LABEL.split(sentence)
    fields = (
        Block(head.line, f"{label}: {value}", label.lower(), value.strip(), head.indent + 2, bullet=True)
        for label, value in zip(pieces[1::2], pieces[2::2], strict=True)
    )
    return list(filter(is_field, fields))


def _groups(headings: Sequence[Block]) -> tuple[str, str]:
    """The phase or numbered section that these headings make, and the nearest that is more than "Tasks"."""
    texts = [heading.text for heading in headings if heading.line > 1 or heading.level > 1]
    phases = [text for text in texts if GROUP.match(text)] or [text for text in texts if _NUMBERED_HEADING.match(text)]
    section = headings[-1].text if headings and headings[-1].level > 1 else ""
    return phases[0] if phases else "", "" if _ALL_TASKS.match(section) else section


def _parent(entry: Entry, latest: dict[str, _Nested], how: HowToRead) -> _Nested | None:
    """Children are often not indented, so their numbers come first."""
    stem = entry.id.rpartition(".")[0]
    parent = latest.get(stem)
    if not parent and how.version > 1 and (zero := latest.get(f"{stem}.0")):
        # Under a heading that is numbered 1, `1.0` may be only the first of its list.
        is_first = not entry.under and entry.caption and _NUMBERED_HEADING.match(entry.caption.text)
        parent = None if is_first or entry.headings != zero.entry.headings else zero
    if parent and parent.entry.family != UNNUMBERED:
        return parent
    outer = entry.under
    if outer and (outer.family == UNNUMBERED or (entry.id[:-1] == outer.id and entry.id[-1].isalpha())):
        return latest.get(outer.id)
    return None


def _name(node: _Nested) -> str:
    task = node.draft.task
    return task.title if node.entry.family == UNNUMBERED else f"{task.id}. {task.title}"


def _leaves(nodes: Sequence[_Nested]) -> list[Draft]:
    """The tasks that hold the work, each with what its parents say."""
    leaves = [node for node in nodes if not node.gathers]
    members: dict[int, list[_Nested]] = {}
    for leaf in leaves:
        for ancestor in leaf.ancestors:
            members.setdefault(ancestor.entry.position, []).append(leaf)
    for node in reversed(nodes):
        if children := members.get(node.entry.position):
            _hand_down(node, children)
    return [leaf.draft for leaf in leaves]


def _hand_down(node: _Nested, children: Sequence[_Nested]) -> None:
    own = node.draft.task
    if not node.gathers:
        node.draft.task = replace(own, group=children[0].draft.task.group)
    required = [child.draft for child in children if not child.entry.optional] or [children[-1].draft]
    parent = Parent(own.id, _name(node), own.text[:_LONGEST_CONTEXT], own.boxes if node.gathers else (), own.optional)
    for child in children:
        draft = child.draft
        optional = draft.task.optional or own.optional
        draft.task = replace(draft.task, parents=(parent, *draft.task.parents), optional=optional)
        if draft.beside is not None and child.ancestors[-1] is node:
            draft.beside = own.line
        if node.gathers and node.draft.references is not None:
            draft.keeps_order |= draft.references is None and child is not children[0]
            draft.references = joined(draft.references, node.draft.references)
    if node.gathers and (own.checks or own.manual):
        last = required[-1].task
        required[-1].task = replace(last, checks=last.checks + own.checks, manual=last.manual + own.manual)
