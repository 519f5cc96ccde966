"""Whether a document has the sections that its phase requires."""

from collections.abc import Iterable, Sequence
from itertools import dropwhile, takewhile
from string import digits

from orchestrator.review.blocks import Section, gist, parse


def unwritten(text: str, template: str, required: Iterable[str]) -> list[str]:
    """The required sections that are missing, or that hold nothing but the template's own words."""
    sections = parse(text)
    boilerplate = {"", "tbd", "todo"} | {gist(block.text) for section in parse(template) for block in section.blocks}
    return [title for title in required if not _content(sections, gist(title)) - boilerplate]


def _content(sections: Sequence[Section], key: str) -> set[str]:
    """What stands under a heading, numbered or not, and under its subheadings."""
    found = list(dropwhile(lambda section: section.key.lstrip(digits) != key.lstrip(digits), sections))
    inside = takewhile(lambda later: later.level > found[0].level, found[1:])
    return {gist(block.text) for section in (*found[:1], *inside) for block in section.blocks}
