"""How plans say that a step is for a person to do, or to confirm."""

import re
from collections.abc import Sequence

from orchestrator.plan.markdown import Block
from orchestrator.plan.model import ByPerson, Task
from orchestrator.text import pattern

_JUDGES = r"(?:verif|test|check|qa\b|validat|review|smoke|confirm|inspect|approv|acceptance|sign-?off)"
_FOR_A_PERSON = pattern(
    rf"""^\W*+(?:task:\ )?(?:conductor\ -\ )?(?:user\ )?(?:manual(?:ly)?|human)
        (?:\W{{0,2}}[:：]|\ step|\ action|\ (?:\w++\ )?{_JUDGES})
    | [(\[](?:manual(?:ly)?|human|user\ action|by\ hand)(?:\ (?:step|only|task|action|required))?[)\]]""",
    re.IGNORECASE | re.VERBOSE,
)
_CONFIRMS = pattern(rf"\b{_JUDGES}", re.IGNORECASE)


def who_does(task: Task) -> ByPerson:
    """One that has checks, or files to change, is work that an agent can be held to."""
    title = task.title.lower()
    is_likely = "manual" in title or "human" in title or "user action" in title or "by hand" in title
    if task.by_person or not is_likely or task.checks or task.changes or not _FOR_A_PERSON.search(title):
        return task.by_person
    return "confirm" if _CONFIRMS.search(title) else "do"


def manual_blocks(blocks: Sequence[Block]) -> dict[int, Block]:
    """By line, the list items that are for a person, or that stand under a heading or label which says so."""
    found, is_under = {}, False
    for block in blocks:
        if block.level or (not block.bullet and block.language is None and (block.label or block.text[:2] == "**")):
            is_under = bool(_FOR_A_PERSON.search(block.text))
        elif block.bullet and (is_under or (block.box is not None and _FOR_A_PERSON.search(block.text))):
            found[block.line] = block
    return found
