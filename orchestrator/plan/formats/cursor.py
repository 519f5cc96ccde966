"""Cursor's `*.plan.md`: `todos` in the front matter, each with a status. The body describes the work."""

import re

from msgspec import Struct

from orchestrator.plan.checks import read_verification
from orchestrator.plan.files import mentioned
from orchestrator.plan.formats.verification import under_verification, with_final_checks
from orchestrator.plan.markdown import Document, line_offsets
from orchestrator.plan.model import Draft, FoundTasks, Reference, StatusField, Task, plain_id
from orchestrator.yamlfile import YamlFile

_STATUS = re.compile(rb"""\bstatus["']?:[^\w\r\n]*+([\w-]++)""")


class _Todo(Struct, frozen=True):
    content: str = ""
    id: str = ""
    status: str = ""
    dependencies: tuple[str, ...] = ()

    @property
    def is_cancelled(self) -> bool:
        return self.status.lower().startswith("cancel")


class _CursorPlan(Struct, frozen=True):
    name: str = ""
    overview: str = ""
    todos: tuple[_Todo, ...] = ()


def read(data: bytes, document: Document, name: str) -> FoundTasks | None:
    if not re.search(r"(?m)^todos:", document.front):
        return None
    file = YamlFile(document.front, name, code="bad-plan", first_line=2)
    plan, offsets = file.read(_CursorPlan), line_offsets(data)
    cancelled = [todo.id or str(number) for number, todo in enumerate(plan.todos, 1) if todo.is_cancelled]
    drafts, gone = [], set(cancelled)
    for index, todo in enumerate(plan.todos):
        if todo.is_cancelled:
            continue
        line, of_status = file.line_of(("todos", index)), file.line_of(("todos", index, "status"))
        word = _STATUS.search(data, offsets[of_status - 1], offsets[of_status])
        id = plain_id(todo.id) or str(index + 1)
        title, _, more = todo.content.partition("\n")
        task = Task(
            id,
            title.strip() or id,
            line,
            todo.content if more else "",
            todo.status.lower() in ("completed", "complete", "done"),
            files=mentioned(todo.content),
            status_field=StatusField(*word.span(1), b"completed", b"pending") if word else None,
        )
        references = tuple(Reference(plain_id(other), line) for other in todo.dependencies if other not in gone)
        drafts.append(Draft(task, references or None))
    if not drafts:
        return None
    with_final_checks(drafts, read_verification(under_verification(document.blocks)))
    return FoundTasks(
        "cursor",
        drafts,
        document.blocks,
        "the todos in its front matter",
        left_out=tuple(f"the cancelled todo {id}" for id in cancelled),
        context=document.text_of(document.blocks),
        title=plan.name,
        goal=plan.overview,
    )
