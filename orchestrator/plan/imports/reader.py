"""From the files of Task Master, beads or Backlog.md to a plan."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from orchestrator.errors import InputError, suggest
from orchestrator.plan.ids import natural
from orchestrator.plan.imports.detect import Format, files_in, format_at
from orchestrator.plan.imports.model import Source, SourceStep, SourceTask, is_done, linked, paragraphs, tidied
from orchestrator.plan.model import MAX_TASKS, bad_plan, too_large
from orchestrator.plan.problems import SEVERITIES, Problem, cycles, duplicate, unknown
from orchestrator.text import decode, listing, one_line, pattern, require_size
from orchestrator.yamlfile import YamlFile

_HINT = "Give Task Master's tasks.json, beads' issues.jsonl, or a Backlog.md task or folder."
_DEFAULT_TAG = "master"

_BACKLOG_FRONT = pattern(r"(?s)(\s*+)---[ \t]*+(\n.*?)\n---[ \t]*+(?:\n|$)")
# Backlog.md accepts `assignee: @name`, which YAML does not.
_HANDLE = pattern(r"(?m)(^(?:assignee|reporter):.*|^ *+- *+@.*)")
_MARKER = pattern(r"(?m)^<!-- [A-Z_:]++ -->[ \t]*+$\n?")
_CRITERIA = pattern(r"(?im)^## Acceptance Criteria[ \t]*+\n((?:(?!## ).*+\n?)*+)")
_CRITERION = pattern(r"(?m)^[-*+] ++\[([ xX])\] ++(?:#\d++ )?(.*+)\n?")
_PREFIX = pattern(r"^[A-Za-z]++-|(?<!\d)0+(?=\d)")

T = TypeVar("T")


class _MasterSubtask(Struct, rename="camel"):
    id: str
    title: str | None = None
    description: str | None = None
    details: str | None = None
    test_strategy: str | None = None
    priority: str | None = None
    status: str | None = None
    dependencies: list[str] | None = None


class _MasterTask(_MasterSubtask, rename="camel"):
    subtasks: list[_MasterSubtask] | None = None


class _MasterList(Struct):
    tasks: list[_MasterTask]


class _BeadsDependency(Struct):
    depends_on_id: str
    type: str = "blocks"


class _BeadsIssue(Struct):
    id: str
    title: str
    status: str | None = None
    description: str | None = None
    design: str | None = None
    acceptance_criteria: str | None = None
    notes: str | None = None
    priority: str | None = None
    dependencies: list[_BeadsDependency] | None = None


class _BacklogFacts(Struct):
    id: str
    title: str
    status: str = ""
    dependencies: tuple[str, ...] = ()
    parent_task_id: str = ""
    priority: str = ""
    modified_files: tuple[str, ...] = ()


def open_source(path: Path, tag: str | None = None) -> Source:
    source = read_unchecked(path, tag)
    for flaw in flaws(source):
        if SEVERITIES[flaw.code] == "error":
            raise flaw.as_error(str(path))
    return source


def read_unchecked(path: Path, tag: str | None = None) -> Source:
    if not path.exists():
        raise InputError("missing-plan", f"{path} does not exist", hint=_HINT)
    if not (kind := format_at(path)):
        raise InputError("bad-source", f"{path} holds no tasks of Task Master, beads or Backlog.md", hint=_HINT)
    if tag and kind != "taskmaster":
        raise InputError("usage", f"{path} has no tags, as only Task Master does", hint="Leave --tag out.")
    files = [file for file in files_in(path) if format_at(file) == kind] if path.is_dir() else [path]
    if len(files) > MAX_TASKS:
        raise too_large(str(path), 1, f"{MAX_TASKS:,} tasks")
    require_size(sum(file.stat().st_size for file in files), str(path), "plan")
    return read_source(kind, {str(file): file.read_bytes() for file in files}, tag)


def read_source(kind: Format, files: Mapping[str, bytes], tag: str | None = None) -> Source:
    """Only Backlog.md has more than one file. The tasks may not be a DAG: `flaws` says."""
    texts = {name: decode(data, name).replace("\r\n", "\n").replace("\r", "\n") for name, data in files.items()}
    name, text = next(iter(texts.items()))
    match kind:
        case "taskmaster":
            source = _read_taskmaster(text, name, tag)
        case "beads":
            source = _read_beads(text, name)
        case "backlog":
            source = _read_backlog(texts)
    if not source.tasks:
        raise bad_plan(name, 1, "there are no tasks in it", "Add some with the tool that keeps this file.")
    return source


def flaws(source: Source) -> Iterator[Problem]:
    tasks: dict[str, SourceTask] = {}
    for task in source.tasks:
        if (first := tasks.setdefault(task.id, task)) is not task:
            yield replace(duplicate(task, f"at {first.source}:{first.line}"), file=task.source)
    for task in source.tasks:
        # A tag of Task Master is whole. The other tools keep finished work elsewhere, or refer to other projects.
        if source.dialect == "taskmaster":
            yield from (unknown(task.id, name, task.line, tasks) for name in task.elsewhere)
        elif task.elsewhere and not task.done:
            message = f"task {task.id} needs {listing(task.elsewhere)}, which is not here, and is taken to be done"
            hint = "If it is still open, give the whole folder or export."
            yield Problem("outside-prerequisite", task.line, message, hint, task.id, task.source)
    edges, lines = {id: task.after for id, task in tasks.items()}, {id: task.line for id, task in tasks.items()}
    yield from (replace(each, file=tasks[each.task or ""].source) for each in cycles(edges, lines))


def _read_taskmaster(text: str, name: str, tag: str | None) -> Source:
    """`tasks.json`: one list of tasks, or one list for each tag. Subtasks become their task's steps."""
    tags = _master_tags(_parse(text, name), name)
    filled = [each for each, value in tags.items() if value["tasks"]] or list(tags)
    tag = tag or (_DEFAULT_TAG if _DEFAULT_TAG in filled else filled[0])
    if tag not in tags:
        raise InputError("unknown-tag", f"{name} has no tag {tag!r}", hint=suggest(tag, tags))
    listed = _convert(tags[tag], _MasterList, "a Task Master list", name).tasks
    tasks = [
        _master_task(task, name, line) for task, line in zip(listed, _master_lines(text, tag, listed), strict=True)
    ]
    title = f"Task Master tasks, tag {one_line(tag)}" if len(tags) > 1 or tag != _DEFAULT_TAG else "Task Master tasks"
    # To wait for a subtask is to wait for its task.
    ordered = linked(tasks, lambda id: id.partition(".")[0])
    return Source(title, "taskmaster", ordered, other_tags=tuple(each for each in filled if each != tag))


def _master_tags(document: object, name: str) -> dict[str, dict[str, object]]:
    """A file from before tags has one list, which Task Master now calls `master`."""
    candidates = {**document, _DEFAULT_TAG: document.get(_DEFAULT_TAG, document)} if isinstance(document, dict) else {}
    if tags := {tag: value for tag, value in candidates.items() if isinstance(value, dict) and "tasks" in value}:
        return tags
    hint = "Give a Markdown plan, Task Master's tasks.json or beads' issues.jsonl."
    raise bad_plan(name, 1, 'this JSON has no "tasks" list', hint)


def _master_task(task: _MasterTask, name: str, line: int) -> SourceTask:
    status, needs = task.status or "", tuple(task.dependencies or ())
    written = SourceTask(task.id, task.title or "", line, _master_text(task), stated=needs, status=status, source=name)
    return tidied(written, [_master_step(task, subtask) for subtask in task.subtasks or ()])


def _master_text(task: _MasterSubtask, *more: tuple[str, object]) -> str:
    labelled = (("Details", task.details), ("Test strategy", task.test_strategy), ("Priority", task.priority))
    return paragraphs(("", task.description), *labelled, *more)


def _master_step(task: _MasterTask, subtask: _MasterSubtask) -> SourceStep:
    def number(id: str) -> str:
        return one_line(id if "." in id else f"{task.id}.{id}")

    needs = ", ".join(map(number, subtask.dependencies or ()))
    done = is_done(subtask.status or "")
    return SourceStep(number(subtask.id), subtask.title or "", done, _master_text(subtask, ("Follows", needs)))


def _master_lines(text: str, tag: str, tasks: Sequence[_MasterTask]) -> Iterator[int]:
    """The line of each task's id. Those of its subtasks come between it and the next."""
    start = re.search(rf"{re.escape(json.dumps(tag, ensure_ascii=False))}\s*:\s*\{{", text)
    ids = re.compile(r'(?<!\\)"id"\s*:').finditer(text, start.start() if start else 0)
    line, position = 1, 0
    for task in tasks:
        for match in list(islice(ids, 1 + len(task.subtasks or ())))[:1]:
            line, position = line + text.count("\n", position, match.start()), match.start()
        yield line


def _read_beads(text: str, name: str) -> Source:
    """An export, with one issue on each line. Of its kinds of dependency, only `blocks` orders work."""
    tasks = []
    for line, written in enumerate(text.split("\n"), 1):
        if written.strip() and _is_beads_issue(value := _parse(written, name, line)):
            tasks.append(_beads_task(_convert(value, _BeadsIssue, "a beads issue", name, line), name, line))
    return Source("beads issues", "beads", linked(tasks))


def _is_beads_issue(value: object) -> bool:
    """An export also holds notes to agents, and what is left of deleted issues."""
    return not isinstance(value, dict) or (
        value.get("_type", "issue") == "issue" and value.get("status") != "tombstone"
    )


def _beads_task(issue: _BeadsIssue, name: str, line: int) -> SourceTask:
    def related(kind: str) -> tuple[str, ...]:
        return tuple(each.depends_on_id for each in issue.dependencies or () if each.type == kind)

    text = paragraphs(
        ("", issue.description),
        ("Design", issue.design),
        ("Acceptance criteria", issue.acceptance_criteria),
        ("Notes", issue.notes),
        ("Part of", ", ".join(related("parent-child"))),
        ("Priority", issue.priority),
    )
    status, needs = issue.status or "", related("blocks")
    return tidied(SourceTask(issue.id, issue.title, line, text, stated=needs, status=status, source=name))


def _read_backlog(files: Mapping[str, str]) -> Source:
    """One task in each file, with its facts in front matter. Acceptance criteria become steps."""
    tasks = [_backlog_task(text, name) for name, text in files.items()]
    tasks.sort(key=lambda task: natural(_backlog_number(task.id)))
    title = tasks[0].title if len(tasks) == 1 else "Backlog.md tasks"
    return Source(title, "backlog", linked(tasks, _backlog_number))


def _backlog_number(id: str) -> str:
    """A project can change its prefix, and the references to `task-7` stay as they were."""
    return _PREFIX.sub("", id)


def _backlog_task(text: str, name: str) -> SourceTask:
    if not (front := _BACKLOG_FRONT.match(text)):
        raise bad_plan(name, 1, "the front matter does not end", "Close it with a line of `---`.")
    yaml = _HANDLE.sub(lambda match: match[0].replace("@", ""), front[1] + front[2])
    facts = YamlFile(yaml, name, code="bad-plan").read(_BacklogFacts)
    body, steps = _without_criteria(_MARKER.sub("", text[front.end() :]))
    body = paragraphs(
        ("", body.strip().removeprefix("## Description")),
        ("Part of", facts.parent_task_id),
        ("Modified files", ", ".join(facts.modified_files)),
        ("Priority", facts.priority),
    )
    written = SourceTask(facts.id, facts.title, 1, body, stated=facts.dependencies, status=facts.status, source=name)
    return tidied(written, steps)


def _without_criteria(body: str) -> tuple[str, list[SourceStep]]:
    if not (section := _CRITERIA.search(body)):
        return body, []
    boxes = _CRITERION.findall(section[1])
    steps = [SourceStep(f"#{number}", title, mark != " ") for number, (mark, title) in enumerate(boxes, 1)]
    rest = _CRITERION.sub("", section[0]) if _CRITERION.sub("", section[1]).strip() else ""
    return body[: section.start()] + rest + body[section.end() :], steps


def _parse(text: str, name: str, line: int = 1) -> object:
    """Numbers stay text, so that a reference to subtask 1.10 is not one to 1.1."""
    try:
        return json.loads(text, parse_int=str, parse_float=lambda number: number.removesuffix(".0"), strict=False)
    except json.JSONDecodeError as error:
        problem, line = error.msg, line + error.lineno - 1
    except RecursionError:
        problem = "it is nested too deeply"
    raise bad_plan(name, line, f"this is not valid JSON: {problem}", "Repair it, or export it again.")


def _convert(value: object, kind: type[T], what: str, name: str, line: int = 1) -> T:
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise bad_plan(name, line, f"this is not {what}: {error}", "Repair it, or export it again.") from None
