"""From a plan's bytes to a `Plan`."""

from collections.abc import Callable, Sequence

from orchestrator.patterns import pattern
from orchestrator.plan import checkboxes, dialects, headings, sections, sifting
from orchestrator.plan.draft import Draft, bad_plan
from orchestrator.plan.entries import Entry, read_entries
from orchestrator.plan.folder import from_root
from orchestrator.plan.front import read_front_matter
from orchestrator.plan.ids import short_title, task_title
from orchestrator.plan.markdown import Block, Document, read_document
from orchestrator.plan.model import Plan, Task
from orchestrator.plan.order import put_in_order
from orchestrator.text import require_size

Order = Callable[[Sequence[Draft], Sequence[Block], str], tuple[Task, ...]]

_CONFLICT = pattern(r"(?:<{7}|>{7})(?: |$)")


def read_plan(data: bytes, name: str, *, may_be_empty: bool = False, order: Order = put_in_order) -> Plan:
    """`name` is only for messages, and for the title of a plan that has none."""
    require_size(len(data), name, "plan")
    headings.refuse_too_many(data, name)
    checkboxes.refuse_too_many(data, name)
    document = read_document(data, name)
    if b"<<<<<<<" in data or b">>>>>>>" in data:
        _refuse_conflict(document, name)
    front = read_front_matter(document.front, name)
    drafts, outside, dialect = _read_tasks(document, name)
    if not drafts and not may_be_empty:
        problem = "the plan has no tasks" if any(map(str.strip, document.lines)) else "the plan is empty"
        raise bad_plan(name, 1, problem, "Write each task as `### Task 1: Title` or as `- [ ] 1. Title`.")
    validation = sections.validation(outside)
    mutants = sections.mutants(outside, validation.manual)
    plan = Plan(
        title=sections.title(document.blocks) or name.rpartition("/")[2].removesuffix(".md"),
        dialect=dialect,
        tasks=order(drafts, outside, name),
        goal=sections.goal(outside),
        constraints=sections.constraints(outside),
        focus=sections.focus(outside),
        checks=tuple(dict.fromkeys(validation.commands)),
        manual=tuple(validation.manual),
        mutants=mutants,
        front=front,
    )
    return from_root(plan) if front.folder else plan


def find_tasks(document: Document) -> tuple[list[headings.Heading], list[Entry]]:
    """The headings that are tasks or else the list items that are, with their parents."""
    blocks = document.blocks
    titled = headings.task_headings(blocks, task_title)
    if titled and not _may_be_remarks(titled, blocks):
        return titled, []
    entries = read_entries(blocks)
    numbered = sifting.numbered(entries)
    titled = titled or headings.task_headings(blocks, short_title)
    boxed = [entry for entry in numbered if entry.block.box is not None]
    # Plain numbers under a task's heading are its steps.
    if titled and not (len(boxed) > len(titled) and (boxed[0].family == "T" or boxed[0].position < titled[0].position)):
        return titled, []
    return [], sifting.with_unnumbered(numbered, entries)


def _may_be_remarks(titled: list[headings.Heading], blocks: list[Block]) -> bool:
    """Whether the boxes may be the tasks after all: they have ids such as `T001`, or start above every heading."""
    first = next((position for position, block in enumerate(blocks) if block.box is not None), None)
    if first is None:
        return False
    return bool(short_title(blocks[first].text)) or (first < titled[0].position and not titled[0].punctuated)


def _read_tasks(document: Document, name: str) -> tuple[list[Draft], list[Block], str]:
    titled, entries = find_tasks(document)
    if entries:
        return *checkboxes.read_tasks(document, entries, name), dialects.of_checkboxes(document, entries)
    drafts, outside = headings.read_tasks(document, titled, name)
    return drafts, outside, dialects.of_headings(document, drafts, outside)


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
