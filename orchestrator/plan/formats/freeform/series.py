"""The numbered headings of a free-form plan. Some count its work, and some only its chapters."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.plan.formats.freeform.outline import Chapter, Member
from orchestrator.plan.formats.words import ACTION, OF_SEVERAL, OPENING, STEP_WORDS, role_of
from orchestrator.plan.markdown import Block

_MOST_PEERS = 30


class Series(NamedTuple):
    members: list[Member]
    has_word: bool
    """Such as `Step` or `Phase`."""
    may_be_work: bool


def series_in(chapter: Chapter) -> Iterator[Series]:
    numbered = sorted((child for child in chapter.children if child.member), key=_style)
    for (has_word, _), run in groupby(numbered, _style):
        steps = list(run)
        members = _with_substeps(steps) or [_member(step) for step in steps]
        if has_word:
            is_series = len(steps) > 1 or len(members) > 1 or _is_first(steps[0], chapter)
            is_outline = any(step.member and step.member.word == "part" and _holds_the_plan(step) for step in steps)
            yield Series(members, has_word, is_series and not is_outline)
        else:
            # `1. Overview`, `2. Goals` and `3. Steps` are the chapters of a document.
            chapters = sum(step.role in ("aside", "steps") and step.is_short for step in steps)
            has_chapters = chapters > 1 and chapters * 4 >= len(steps) and not chapter.name.endswith("steps")
            is_prose = not chapter.block and (
                any(map(_opens, steps[:2])) or all(step.role == "aside" for step in steps)
            )
            is_outline = has_chapters or is_prose or any(map(_holds_the_plan, steps))
            is_other = is_outline or _is_a_rest(chapter, members) or _is_one_of_many(chapter)
            yield Series(members, has_word, not is_other)


def _style(chapter: Chapter) -> tuple[bool, int]:
    """`Phase 0`, `Wave 1` and `Phase 2` are one list."""
    return bool(chapter.member and chapter.member.word), chapter.level


def _is_first(step: Chapter, parent: Chapter) -> bool:
    """One step alone is a plan, or carries one on, unless it is only a word on a phase that is still to come."""
    return bool(step.member and (step.member.id in ("0", "1") or parent.block))


def _opens(chapter: Chapter) -> bool:
    """`1. System goals` starts a document, and `1. Add a summary page` a list of work."""
    words = chapter.name.split()
    is_opening = OPENING.search(" ".join(words[-1:])) or words[:1] == ["scope"]
    return bool(is_opening) and len(words) <= 4 and not ACTION.match(chapter.name)


def _is_a_rest(chapter: Chapter, members: Sequence[Member]) -> bool:
    """Chapters 3 and 4 of a document whose first ones have no numbers."""
    is_first = members[0].id.rpartition(".")[2].lstrip("0")[:1] in ("", "1", "A")
    return not (chapter.block or is_first or (members[0].is_lettered and len(members) > 1))


def _holds_the_plan(chapter: Chapter) -> bool:
    title = chapter.member.title.lower() if chapter.member else ""
    is_named = role_of(Block(0, title)) == "steps" and chapter.is_short and not title.endswith(("changes", "fixes"))
    has_phases = (
        not (chapter.member and chapter.member.word)
        and sum(bool(each.member and each.member.is_phase) for each in chapter.children) > 1
    )
    is_divided = len(chapter.children) > 1 or title.endswith(OF_SEVERAL)
    return has_phases or ((is_named or title.startswith("plan ")) and is_divided)


def _is_one_of_many(chapter: Chapter) -> bool:
    """In a design whose chapters all have numbered parts, a word such as "strategy" does not single one out."""
    if not (chapter.member and chapter.parent and chapter.role == "work") or "implement" in chapter.name:
        return False
    peers = chapter.parent.children[:_MOST_PEERS]
    return sum(any(part.member for part in each.children[:3]) for each in peers) > 2


def _member(chapter: Chapter, id: str = "", group: str = "") -> Member:
    assert chapter.member
    member = chapter.member
    return replace(member, end=chapter.end, id=id or member.id, group=group)


def _with_substeps(phases: Sequence[Chapter]) -> list[Member]:
    """The steps inside the phases, if each phase is made of them: `Step 3`, or `2.1` under phase 2."""
    inside: list[tuple[Chapter, Chapter]] = []
    for phase in phases:
        assert phase.member
        steps = [
            child
            for child in phase.children
            if (own := child.member)
            and (own.word in STEP_WORDS or own.is_ticket or own.id.startswith(f"{phase.member.id}."))
        ]
        if not steps or not phase.member.word:
            return []
        inside += [(phase, step) for step in steps]
    ids = [step.member.id for _, step in inside if step.member]
    restarts = len(set(ids)) < len(ids)
    return [
        _member(step, f"{phase.member.id}.{id}" if restarts else id, phase.block.text)
        for (phase, step), id in zip(inside, ids, strict=True)
        if phase.member and phase.block
    ]
