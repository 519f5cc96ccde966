"""Which boxes of a free-form plan ask for work, which track it, and which only judge it."""

import re
from collections.abc import Sequence
from itertools import groupby

from orchestrator.plan.entries import Entry
from orchestrator.plan.formats import words
from orchestrator.plan.formats.words import name_of, role_of
from orchestrator.plan.ids import GROUP, GROUP_WORD
from orchestrator.plan.markdown import Block


def is_side(box: Entry) -> bool:
    """Whether it is in a checklist that judges the work, or among questions and notes."""
    above = [each for each in (*box.headings[-2:], box.caption) if each and each.level != 1]
    return any(
        words.VERIFICATION.fullmatch(name) or words.BESIDE_THE_WORK.fullmatch(name) for name in map(name_of, above)
    )


def may_be_work(box: Entry) -> bool:
    above = (
        each for each in (box.caption, *reversed(box.headings)) if each and each.level != 1 and len(each.text) < 60
    )
    roles = ("steps" if _is_step(each) else role_of(each) for each in above)
    if any(name.startswith("rollback") for name in _names(box.headings)):
        return False
    if box.sentence.lower() in ("done", "complete", "completed"):
        return False
    return not is_side(box) and next((role for role in roles if role in ("steps", "aside")), "") != "aside"


def comes_afterwards(box: Entry) -> bool:
    return any(map(words.AFTERWARDS.fullmatch, _names(box.headings[-2:])))


def sums_up(box: Entry) -> bool:
    return any(map(words.SUMS_UP.search, _names(box.headings)))


def tracks_work(box: Entry) -> bool:
    """Steps may be described in one section, and ticked off in another."""
    return any(words.TRACKS.fullmatch(name_of(heading)) for heading in box.headings[-2:])


def is_progress(box: Entry) -> bool:
    return any(map(words.PROGRESS.fullmatch, _names(box.headings))) and not is_side(box)


def without_results(boxes: list[Entry]) -> list[Entry]:
    """A plain Checklist may be the work. It is not, if most of it reads like "Tests pass"."""
    plain = {box.position: box.sentence[-40:] for box in boxes if _names(box.headings[-1:]) == ["checklist"]}
    are_results = sum(bool(words.OUTCOME.search(text)) for text in plain.values()) * 2 > len(plain)
    return [box for box in boxes if box.position not in plain] if are_results else boxes


def without_closing_lists(boxes: list[Entry], end: int) -> list[Entry]:
    """A list or two below the `end` of the phases judge the work, in whatever language. More are work themselves."""
    closing = [box for box in boxes if box.position >= end]
    headings = {box.headings[-1].line: box.headings[-1].text for box in closing if box.headings}
    is_phase = any(re.match(rf"(?i){GROUP_WORD}:", text) for text in headings.values())
    is_work = len(headings) > 2 or is_phase or any(map(tracks_work, closing))
    return boxes if is_work else boxes[: len(boxes) - len(closing)]


def described_boxes(boxes: Sequence[Entry]) -> list[str]:
    runs = [list(run) for _, run in groupby(boxes, lambda box: box.headings[-1:])]
    return [
        f"{len(run)} {'box' if len(run) == 1 else 'boxes'}"
        + "".join(f' under "{heading.text}"' for heading in run[0].headings[-1:])
        + f" (line {run[0].block.line})"
        for run in runs
    ]


def _names(headings: Sequence[Block]) -> list[str]:
    """The title of the plan says nothing of one list."""
    return [name_of(each) for each in headings if each.level > 1]


def _is_step(heading: Block) -> bool:
    return bool(GROUP.match(heading.text) or re.match(r"(?i)\W*step \d", heading.text))
