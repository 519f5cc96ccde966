"""What a task says in running text: its title, its files, its prerequisites and how it is tested."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from orchestrator.plan.checks import tests_named
from orchestrator.plan.entries import Entry
from orchestrator.plan.fields import is_field
from orchestrator.plan.files import mentioned
from orchestrator.plan.markdown import Block
from orchestrator.plan.model import Draft
from orchestrator.plan.prerequisites import in_prose
from orchestrator.text import pattern

_TAGS = pattern(r"(?:[\s:：—–]|[-.](?=\s)|[*`]{0,2}(?:\[[\w ,+/-]{1,24}\](?!\()|\(P\))(?:[*`]{1,2}(?=\s))?)*+")
_BOLD_LABEL = pattern(r"(?<= )\*\*([A-Z][\w ]{1,20}+)(?::\*\*|\*\*:)")
_PARALLEL = ("[P]", "(P)")
_ORDER = pattern(r" [(\[](?:depends|after|blocked by)\b[^()\[\]]*+[)\]]\.?$", re.IGNORECASE)


def read_title(entry: Entry) -> tuple[str, str, bool]:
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


def without_tags(sentence: str) -> str:
    sentence = sentence.lstrip()
    tags = None if sentence[:1].isalnum() else _TAGS.match(sentence)
    return sentence[tags.end() :] if tags else sentence


def inline_fields(sentence: str, head: Block) -> list[Block]:
    """The fields that follow one another on the task's own line, each with a bold label."""
    pieces = _BOLD_LABEL.split(sentence)
    fields = (
        Block(head.line, f"{label}: {value}", label.lower(), value.strip(), head.indent + 2, bullet=True)
        for label, value in zip(pieces[1::2], pieces[2::2], strict=True)
    )
    return list(filter(is_field, fields))


def with_prose(draft: Draft, sentence: str, body: Sequence[Block]) -> Draft:
    """A path that is only mentioned may not change, so it is no part of `changes`."""
    task = draft.task
    if body:
        prose = [block.text for block in body if block.language is None and not is_field(block)]
        sentence = "\n".join([sentence, *prose])
        if tests := tests_named(task.title, body):
            task = replace(task, checks=tuple(dict.fromkeys([*task.checks, *tests])))
    if not task.files and (files := mentioned(sentence)):
        task = replace(task, files=files)
    if (references := in_prose(sentence, task.line)) is not None:
        draft.references = (*(draft.references or ()), *references)
    if draft.references:
        # Generated plans do name the task itself, and mean nothing by it.
        draft.references = tuple([each for each in draft.references if each.name != task.id or each.through]) or None
    draft.task = task
    return draft
