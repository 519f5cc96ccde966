"""Task Master's `tasks.json`: one list of tasks, or one list for each tag. Subtasks become their task's steps."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from orchestrator.errors import InputError, suggest
from orchestrator.plan.imports.model import Source, SourceStep, convert, is_done, linked, paragraphs, parse, record
from orchestrator.plan.model import bad_plan
from orchestrator.text import one_line

_DEFAULT_TAG = "master"


class _Subtask(Struct, rename="camel"):
    id: str
    title: str | None = None
    description: str | None = None
    details: str | None = None
    test_strategy: str | None = None
    priority: str | None = None
    status: str | None = None
    dependencies: list[str] | None = None


class _MasterTask(_Subtask, rename="camel"):
    subtasks: list[_Subtask] | None = None


class _List(Struct):
    tasks: list[_MasterTask]


def read_taskmaster(text: str, name: str, tag: str | None) -> Source:
    tags = _tags(parse(text, name), name)
    filled = [each for each, listed in tags.items() if listed["tasks"]] or list(tags)
    tag = tag or (_DEFAULT_TAG if _DEFAULT_TAG in filled else filled[0])
    if tag not in tags:
        raise InputError("unknown-tag", f"{name} has no tag {tag!r}", hint=suggest(tag, tags))
    tasks = convert(tags[tag], _List, "a Task Master list", name).tasks
    records = [
        record(
            task.id,
            task.title or "",
            task.status or "",
            text=_text(task),
            needs=task.dependencies or (),
            steps=[_step(task, subtask) for subtask in task.subtasks or ()],
            source=name,
            line=line,
        )
        for task, line in zip(tasks, _lines(text, tag, tasks), strict=True)
    ]
    title = f"Task Master tasks, tag {one_line(tag)}" if len(tags) > 1 or tag != _DEFAULT_TAG else "Task Master tasks"
    # To wait for a subtask is to wait for its task.
    ordered = linked(records, lambda id: id.partition(".")[0])
    return Source(title, "taskmaster", ordered, other_tags=tuple(each for each in filled if each != tag))


def _tags(document: object, name: str) -> dict[str, dict[str, object]]:
    """A file from before tags has one list, which Task Master now calls `master`."""
    candidates = {**document, _DEFAULT_TAG: document.get(_DEFAULT_TAG, document)} if isinstance(document, dict) else {}
    if tags := {tag: value for tag, value in candidates.items() if isinstance(value, dict) and "tasks" in value}:
        return tags
    hint = "Give a Markdown plan, Task Master's tasks.json or beads' issues.jsonl."
    raise bad_plan(name, 1, 'this JSON has no "tasks" list', hint)


def _text(task: _Subtask, *more: tuple[str, object]) -> str:
    labelled = (("Details", task.details), ("Test strategy", task.test_strategy), ("Priority", task.priority))
    return paragraphs(("", task.description), *labelled, *more)


def _step(task: _MasterTask, subtask: _Subtask) -> SourceStep:
    def number(id: str) -> str:
        return one_line(id if "." in id else f"{task.id}.{id}")

    needs = ", ".join(map(number, subtask.dependencies or ()))
    done = is_done(subtask.status or "")
    return SourceStep(number(subtask.id), subtask.title or "", done, _text(subtask, ("Follows", needs)))


def _lines(text: str, tag: str, tasks: Sequence[_MasterTask]) -> Iterator[int]:
    """The line of each task's id. Those of its subtasks come between it and the next."""
    start = re.search(rf"{re.escape(json.dumps(tag, ensure_ascii=False))}\s*:\s*\{{", text)
    ids = re.compile(r'(?<!\\)"id"\s*:').finditer(text, start.start() if start else 0)
    line, position = 1, 0
    for task in tasks:
        for match in list(islice(ids, 1 + len(task.subtasks or ())))[:1]:
            line, position = line + text.count("\n", position, match.start()), match.start()
        yield line
