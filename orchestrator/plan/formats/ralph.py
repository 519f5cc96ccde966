"""Ralph's `prd.json`: user stories, taken by priority. `passes` is the mark."""

import re
from codecs import BOM_UTF8

import msgspec
from msgspec import Raw, Struct

from orchestrator.plan.files import mentioned
from orchestrator.plan.markdown import Document
from orchestrator.plan.model import Draft, FoundTasks, Reference, StatusField, Task, bad_plan, plain_id

_PASSES = re.compile(rb'(?<!\\)"passes"\s*+:\s*+"?(true|false)')


class _Story(Struct, rename="camel"):
    title: str = ""
    id: str | int = ""
    description: str = ""
    acceptance_criteria: list[str] = []
    priority: float | str | None = None
    passes: bool | str | None = False
    notes: str | list[str] | None = None
    depends_on: list[str | int] = []


class _Prd(Struct, rename="camel"):
    user_stories: list[Raw]
    project: str = ""
    name: str = ""
    description: str = ""


def read(data: bytes, document: Document, name: str) -> FoundTasks | None:
    text = data.removeprefix(BOM_UTF8)
    if not text.lstrip().startswith(b"{"):
        return None
    ranked, left_out, start, line = [], [], 0, 1
    try:
        prd = msgspec.json.decode(text, type=_Prd)
        for number, raw in enumerate(map(bytes, prd.user_stories), 1):
            before, start = start, data.index(raw, start + 1)
            line += len(data[before : start + 1].splitlines()) - 1
            story = msgspec.json.decode(raw, type=_Story)
            if isinstance(story.passes, str) and story.passes not in ("true", "false"):
                left_out.append(f"story {story.id or number}, whose `passes` is {story.passes!r}")
                continue
            passes = _PASSES.search(data, start, start + len(raw))
            status = StatusField(*passes.span(1), b"true", b"false") if passes else None
            ranked.append((_rank(story.priority), _draft(story, number, line, status)))
    except (msgspec.DecodeError, RecursionError) as error:
        raise bad_plan(name, line, f"the user stories cannot be read: {error}", "Correct the JSON.") from None
    drafts = [draft for _, draft in sorted(ranked, key=lambda each: each[0])]
    title = prd.project or prd.name
    return FoundTasks(
        "ralph", drafts, [], "its user stories, by priority", tuple(left_out), title=title, goal=prd.description
    )


def _rank(priority: float | str | None) -> float:
    """One in words, such as `high`, leaves the stories in the order of the file."""
    if isinstance(priority, str):
        return int(number[0]) if (number := re.search(r"[0-9]{1,9}", priority)) else float("inf")
    return float("inf") if priority is None else priority


def _draft(story: _Story, number: int, line: int, status: StatusField | None) -> Draft:
    criteria = "".join(f"\n- {criterion}" for criterion in story.acceptance_criteria)
    notes = "\n".join(story.notes) if isinstance(story.notes, list) else story.notes
    parts = [story.description, criteria and f"Acceptance criteria:\n{criteria}", notes and f"Notes: {notes}"]
    text = "\n\n".join(part for part in parts if part)
    id = plain_id(str(story.id)) or str(number)
    title = " ".join(story.title.split()) or f"Task {id}"
    task = Task(id, title, line, text, story.passes in (True, "true"), files=mentioned(text), status_field=status)
    references = tuple(Reference(plain_id(str(other)), line) for other in story.depends_on)
    return Draft(task, references or None, keeps_order=True)
