"""A phase's document: its template, and what keeps it from being finished."""

from collections.abc import Iterable, Sequence
from itertools import dropwhile, takewhile
from string import digits

from orchestrator.items.item import Item, saved_file
from orchestrator.plan.reader import read_plan
from orchestrator.review.blocks import Section, gist, parse
from orchestrator.text import decode, listing, require_size
from orchestrator.workflow.model import PLAN_FILE


def template_for(item: Item, name: str) -> bytes:
    phase, templates = item.workflow.phases[name], item.project.templates
    template = phase.template.removesuffix(".j2") or (phase.file if templates.has(phase.file) else "document.md")
    values = {"title": item.plan.title, "goal": item.plan.goal, "item": item.id, "phase": name}
    return templates.document(
        template,
        sections=phase.sections,
        workflow=item.workflow.name,
        tier=item.plan.front.tier,
        example=False,
        **values,
    )


def why_unwritten(item: Item, name: str, data: bytes | None = None) -> str | None:
    """Of `data`, or else of the document as it was last saved."""
    phase, path = item.workflow.phases[name], item.document(name)
    data = data or saved_file(item, path) or item.read(path)
    if not data:
        return "is not written"
    require_size(len(data), path, "document")
    template = template_for(item, name)
    if lacking := unwritten(decode(data, path), template.decode(), phase.sections):
        return f"has nothing yet under {listing(lacking)}"
    if phase.file == PLAN_FILE and not read_plan(data, path, may_be_empty=True, how=item.how_to_read).tasks:
        return "has no tasks"
    if item.digest(data) == item.digest(template):
        return "is still its template"
    owed, written = item.state.owed.get(name), item.state.written.get(name)
    if owed and owed.returns_to == name and written and written.digest == item.digest(data):
        return f"has not changed since {owed.by} asked for changes"
    return None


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
