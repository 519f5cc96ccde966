"""Which boxes of a free-form plan ask for work, which track it, and which only judge it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from orchestrator.plan.entries import Entry
from orchestrator.plan.formats import words
from orchestrator.plan.formats.freeform.model import Member, TaskList
from orchestrator.plan.formats.freeform.outline import Chapter, number_in
from orchestrator.plan.formats.words import Role, name_of, role_of
from orchestrator.plan.markdown import Block

_LONGEST_LABEL = 60
_MOST_LISTS = 8
_STEP = "steps"
"""The name of any heading such as `Phase 3: Validation`, whose own words say nothing of its boxes."""


def box_lists(boxes: Sequence[Entry], whole: Chapter) -> Iterator[TaskList]:
    """From the widest choice, which is all that do not judge the work, down to those of a single heading."""
    kept = [box for box in boxes if not is_side(box)]
    choices = [
        kept,
        list(filter(may_be_work, kept)),
        [box for box in kept if place_of(box) == "steps"],
        [box for box in kept if is_under(box, words.PROGRESS)],
        *[list(run) for heading, run in groupby(kept, _list_heading) if heading][:_MOST_LISTS],
    ]
    for chosen in {tuple(box.position for box in each): each for each in choices if each}.values():
        yield as_list(chosen, whole)


def as_list(boxes: list[Entry], under: Chapter) -> TaskList:
    members = [Member(box.position, box.position + 1, box.block.line, box.id, box.sentence) for box in boxes]
    return TaskList("boxes", members, under, boxes=boxes)


def is_side(box: Entry) -> bool:
    """Whether it is in a checklist that judges the work, or among questions and notes."""
    return any(map(_is_side, _above(box)))


def place_of(box: Entry) -> Role:
    """What the nearest heading or label that settles it says."""
    return next((role for role in map(_role, _above(box)) if role in ("steps", "aside")), "unknown")


def may_be_work(box: Entry) -> bool:
    is_a_mark = box.sentence.lower() in ("done", "complete", "completed")
    return not (is_a_mark or is_side(box)) and place_of(box) != "aside"


def asks_for_work(box: Entry) -> bool:
    return may_be_work(box) and not (sums_up(box) or states_a_result(box))


def states_a_result(box: Entry) -> bool:
    return bool(words.OUTCOME.search(box.sentence[:200]))


def sums_up(box: Entry) -> bool:
    return place_of(box) != "steps" and any(map(words.SUMS_UP.search, _above(box)))


def is_under(box: Entry, names: re.Pattern[str]) -> bool:
    return any(map(names.fullmatch, _above(box)))


def _list_heading(box: Entry) -> int:
    """The line of the outermost heading that calls it a task. 0 if that is only one step of several."""
    heading = next((each for each in box.headings if each.level > 1 and _role(_name(each)) == "steps"), None)
    return heading.line if heading and not _is_step(heading) else 0


def _above(box: Entry) -> list[str]:
    """The names of its label and its headings, innermost first. The title of the plan says nothing of one list."""
    caption = [box.caption] if box.caption and not box.caption.level and len(box.caption.text) < _LONGEST_LABEL else []
    return [_name(each) for each in (*caption, *reversed(box.headings)) if each.level != 1]


def _name(block: Block) -> str:
    return _STEP if _is_step(block) else name_of(block)


def _is_step(block: Block) -> bool:
    number = number_in(block.text)
    return bool(number and number.is_set_off and number.is_step)


@lru_cache(maxsize=1024)
def _is_side(name: str) -> bool:
    return bool(words.VERIFICATION.fullmatch(name) or words.BESIDE_THE_WORK.fullmatch(name))


@lru_cache(maxsize=1024)
def _role(name: str) -> Role:
    return "steps" if words.TRACKS.fullmatch(name) or words.PROGRESS.fullmatch(name) else role_of(name)
