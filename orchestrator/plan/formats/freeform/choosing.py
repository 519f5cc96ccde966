"""A free-form plan often holds several lists. Where its structure does not say which is the tasks, it is refused."""

import re
import shlex
from collections.abc import Sequence

from orchestrator.errors import InputError, suggest
from orchestrator.plan.entries import Entry, read_entries, with_unnumbered
from orchestrator.plan.formats.freeform.boxes import as_list, box_lists, is_side
from orchestrator.plan.formats.freeform.left_out import beside, described, described_boxes, heading_of
from orchestrator.plan.formats.freeform.lists import task_lists
from orchestrator.plan.formats.freeform.model import SERIES, TaskList
from orchestrator.plan.formats.freeform.outline import Chapter, chapters_of
from orchestrator.plan.formats.freeform.parts import finest
from orchestrator.plan.formats.freeform.points import give_points
from orchestrator.plan.formats.freeform.steps import read_steps, read_whole
from orchestrator.plan.formats.words import STEP_BY_STEP, VERIFICATION
from orchestrator.plan.markdown import Document
from orchestrator.plan.model import FoundTasks

EVERY_BOX = "boxes"
_ENOUGH = 3
"""The points that a list without boxes must have. With fewer, it is the tasks about as often as not."""
_TOO_CLOSE = 0.85
"""A second list with this share of the best one's points could as well be the tasks."""
_MOST_RIVALS = 20
_SMALL = 80
"""The most blocks of a plan that is given to one agent whole."""


def choose(
    document: Document, boxes: list[Entry], name: str, heading: str
) -> tuple[FoundTasks | list[Entry], list[str]]:
    """The steps that are the tasks or else those of the `boxes` that are, and the lists that are left out."""
    chapters = chapters_of(document.blocks)
    whole = chapters[0]
    lists = [*box_lists(boxes, whole), *task_lists(document, chapters, name)]
    give_points(document, lists)
    lists.sort(key=lambda each: -each.points)
    best = _named(document, lists, boxes, whole, name, heading) if heading else _best(document, lists, name)
    if not best:
        return _without_a_list(document, lists, boxes, whole, name)
    chosen = finest(document, best, boxes)
    left_out = beside(document, chosen, _rivals(best, lists, 0), boxes, whole)
    if chosen.boxes:
        return chosen.boxes, left_out
    found = read_steps(document, chosen)
    return found._replace(read_as=described(document, chosen)), [*left_out, *found.left_out]


def _best(document: Document, lists: list[TaskList], name: str) -> TaskList | None:
    best = next((each for each in lists if each.points > (0 if each.boxes else _ENOUGH)), None)
    close = _rivals(best, lists, best.points * _TOO_CLOSE) if best else []
    if best and (rivals := [each for each in close if not _tell_the_same(best, each)]):
        both = sorted([best, *rivals], key=lambda each: each.start)
        boxes = [box for each in both for box in each.boxes]
        raise _refusal(document, name, "more than one list in it could be the tasks", both, boxes)
    return best


def _without_a_list(
    document: Document, lists: list[TaskList], boxes: list[Entry], whole: Chapter, name: str
) -> tuple[FoundTasks | list[Entry], list[str]]:
    """A small plan may be only a problem, its fix, and how to verify that."""
    title = next((block for block in document.blocks if block.level), None)
    if title and len(document.blocks) <= _SMALL and _is_a_written_plan(whole):
        return read_whole(document, title), described_boxes(boxes)
    unsure = [each for each in lists if len(each.members) > 1 and (each.points > 0 or each.kind in SERIES)]
    has_sections = sum(block.level > 1 for block in document.blocks) > 1
    if unsure or (boxes and has_sections):
        raise _refusal(document, name, "no list in it is clearly the tasks", unsure, boxes)
    return boxes, []


def _is_a_written_plan(whole: Chapter) -> bool:
    """It says what to do, or how to judge that. With an empty Tasks, it is still a template."""
    sections = [each for each in whole.children if each.end > each.position + 1]
    if any(each.role == "steps" and each.end == each.position + 1 for each in whole.children):
        return False
    names = (each.name for each in sections if each.name != "validation commands")
    is_judged = any(VERIFICATION.fullmatch(name) or name in ("done when", "definition of done") for name in names)
    return is_judged or any(each.role in ("steps", "work", "scope", "files") for each in sections)


def _rivals(best: TaskList, lists: Sequence[TaskList], least: float) -> list[TaskList]:
    """The strongest list in each other part of the plan."""
    taken = [best]
    for each in lists[:_MOST_RIVALS]:
        if each.points > least and not any(_overlap(each, other) for other in taken):
            taken.append(each)
    return sorted(taken[1:], key=lambda each: each.start)


def _overlap(one: TaskList, other: TaskList) -> bool:
    return one.start < other.end and other.start < one.end


def _tell_the_same(one: TaskList, other: TaskList) -> bool:
    """Work may be summed up or put in order in one place, and given in full in another."""
    if _is_a_retelling(one) != _is_a_retelling(other):
        return True
    titles = (" ".join(member.title[:80] for member in each.members) for each in (one, other))
    fewer, more = sorted(({*re.findall(r"\w{3,}", each.lower())} for each in titles), key=len)
    return len(fewer & more) * 3 >= len(fewer)


def _is_a_retelling(steps: TaskList) -> bool:
    is_named = steps.under.role in ("order", "files") or STEP_BY_STEP.fullmatch(steps.under.name)
    return bool(is_named) or steps.kind == "rows"


def _named(
    document: Document, lists: list[TaskList], boxes: list[Entry], whole: Chapter, name: str, heading: str
) -> TaskList:
    wanted = heading.lstrip("# ").rstrip().casefold()
    if wanted == EVERY_BOX and boxes:
        return as_list([box for box in boxes if not is_side(box)] or boxes, whole)
    lists = [each for each in lists if not each.boxes]
    under = [each for each in lists if heading_of(document, each).casefold() == wanted]
    inside = [each for each in lists if each.points > 0 and _outer_heading(each).casefold() == wanted]
    under += inside if all(each.points <= 0 for each in under) else []
    own = [each for each in read_entries(document.blocks) if any(h.text.casefold() == wanted for h in each.headings)]
    own = [each for each in own if not (under and is_side(each))]
    if under and (not own or any(each.kind in SERIES for each in under)):
        return max(under, key=lambda each: each.points)
    if own := with_unnumbered([], own):
        return as_list(own, whole)
    names = [*(heading_of(document, each) for each in lists), *(box.headings[-1].text for box in boxes if box.headings)]
    message = f"{name} has no list under a heading {heading!r}"
    raise InputError("unknown-heading", message, hint=suggest(heading, dict.fromkeys(names)))


def _outer_heading(steps: TaskList) -> str:
    outer = steps.under.parent
    return outer.block.text if outer and outer.block else ""


def _refusal(document: Document, name: str, problem: str, lists: list[TaskList], boxes: list[Entry]) -> InputError:
    lists = [each for each in lists if not each.boxes]
    found = [*(described(document, each) for each in lists[:4]), *described_boxes(boxes)[:3]]
    places = {(box.headings and box.headings[-1].text) or EVERY_BOX for box in boxes}
    names = [heading_of(document, each) for each in lists[:4]]
    # Server and App may each have their Steps.
    names = [(names.count(own) > 1 and _outer_heading(each)) or own for own, each in zip(names, lists, strict=False)]
    names += places if len(places) < 2 else [EVERY_BOX]
    options = " or ".join(f"--tasks {shlex.quote(each)}" for each in dict.fromkeys(names) if each)
    hint = f"Choose with {options}. Or have an agent draft a plan: phasegate new NAME --from {shlex.quote(name)}"
    line = lists[0].members[0].line if lists else boxes[0].block.line
    return InputError("bad-plan", f"{name}:{line}: {problem}: {'; '.join(found)}", hint=hint)
