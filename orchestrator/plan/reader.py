"""From a plan's bytes to a `Plan`."""

from orchestrator.plan import headings, sections
from orchestrator.plan.draft import MAX_BYTES, bad_plan, too_large
from orchestrator.plan.front import read_front_matter
from orchestrator.plan.markdown import Document, read_document
from orchestrator.plan.model import Plan
from orchestrator.plan.order import put_in_order
from orchestrator.plan.patterns import pattern

_CONFLICT = pattern(r"(?:<{7}|>{7})(?: |$)")


def read_plan(data: bytes, name: str, *, may_be_empty: bool = False) -> Plan:
    """`name` is only for messages, and for the title of a plan that has none."""
    if len(data) > MAX_BYTES:
        raise too_large(name, 1, f"{MAX_BYTES >> 20} MB of text")
    headings.refuse_too_many(data, name)
    document = read_document(data, name)
    if b"<<<<<<<" in data or b">>>>>>>" in data:
        _refuse_conflict(document, name)
    front = read_front_matter(document.front, name)
    drafts, outside = headings.read_tasks(document, name)
    if not drafts and not may_be_empty:
        problem = "the plan has no tasks" if any(map(str.strip, document.lines)) else "the plan is empty"
        raise bad_plan(name, 1, problem, "Start each task with a heading such as `### Task 1: Title`.")
    validation = sections.validation(outside)
    return Plan(
        title=sections.title(document.blocks) or name.rpartition("/")[2].removesuffix(".md"),
        dialect=headings.dialect(document, outside),
        tasks=put_in_order(drafts, name),
        goal=sections.goal(outside),
        constraints=sections.constraints(outside),
        focus=sections.focus(outside),
        checks=tuple(dict.fromkeys(validation.commands)),
        manual=tuple(validation.manual),
        front=front,
    )


def _refuse_conflict(document: Document, name: str) -> None:
    """Markers inside a fence are left alone: a plan may show a conflict as an example."""
    fenced = {
        line
        for block in document.blocks
        if block.language is not None
        for line in range(block.line, block.line + block.text.count("\n") + 2)
    }
    for number, line in enumerate(document.lines, 1):
        if _CONFLICT.match(line) and number not in fenced:
            raise bad_plan(name, number, "the plan has merge conflict markers", "Resolve the conflict first.")
