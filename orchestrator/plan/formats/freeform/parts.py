"""Phases may only gather the work: the tasks are then the steps or the boxes that they are made of."""

from bisect import bisect_right
from collections.abc import Sequence

from msgspec.structs import replace

from orchestrator.plan.entries import Entry
from orchestrator.plan.formats.freeform.boxes import as_list, is_side, may_be_work, states_a_result, sums_up
from orchestrator.plan.formats.freeform.model import Member, TaskList, as_member
from orchestrator.plan.formats.freeform.outline import Chapter, is_remark
from orchestrator.plan.formats.words import ACTION, bare, name_of
from orchestrator.plan.markdown import Document


def finest(document: Document, chosen: TaskList, boxes: Sequence[Entry]) -> TaskList:
    if not chosen.is_of_headings:
        return chosen
    inside = [box for box in boxes if chosen.holds(box.position) and not is_side(box)]
    steps = replace(chosen, members=_steps_inside(document, chosen.members) or chosen.members)
    return as_list(inside, chosen.under) if _is_made_of(document, steps, inside) else steps


def _steps_inside(document: Document, phases: Sequence[Member]) -> list[Member]:
    """If each phase is made of them: `Step 3`, or `2.1` under phase 2."""
    inside: list[Member] = []
    for phase in phases:
        if not (phase.word and phase.chapter and phase.chapter.block):
            return []
        steps = [each for each in phase.chapter.children if _is_step_of(each, phase)]
        if not steps or sum(map(is_remark, steps)) * 2 > len(steps) or _has_other_work(document, phase.chapter, steps):
            return []
        inside += [replace(as_member(each), group=phase.chapter.block.text) for each in steps]
    if len({each.id for each in inside}) == len(inside):
        return inside
    ids = {phase.chapter.block.text: phase.id for phase in phases if phase.chapter and phase.chapter.block}
    return [replace(each, id=f"{ids[each.group]}.{each.id}") for each in inside]


def _has_other_work(document: Document, phase: Chapter, steps: Sequence[Chapter]) -> bool:
    """Above its steps, or under a heading beside them."""
    positions = {each.position for each in steps}
    own = document.blocks[phase.own.start : phase.own.stop]
    texts = [bare(each.text).removeprefix("first ") for each in own if each.bullet or each.text.startswith("First ")]
    return any(map(ACTION.match, [*texts, *(each.name for each in phase.children if each.position not in positions)]))


def _is_step_of(chapter: Chapter, phase: Member) -> bool:
    if not (own := chapter.number):
        return False
    return (own.is_step and not own.is_phase) or own.is_ticket or own.id.startswith(f"{phase.id}.")


def _is_made_of(document: Document, steps: TaskList, boxes: Sequence[Entry]) -> bool:
    """Whether every step only gathers boxes. One that has its Changes apart from its boxes does more."""
    starts = [member.position for member in steps.members]
    if len({bisect_right(starts, box.position) for box in boxes} - {0}) < len(starts):
        return False
    if not all(may_be_work(box) and not sums_up(box) for box in boxes):
        return False
    if sum(map(states_a_result, boxes)) * 3 > len(boxes):
        return False
    above = {heading.line for box in boxes for heading in box.headings}
    headings = (block for block in document.blocks[steps.start : steps.end] if block.level)
    return not any(each.line not in above and name_of(each).startswith("changes") for each in headings)
