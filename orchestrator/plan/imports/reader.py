"""From the files of another tool to a plan."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from orchestrator.errors import InputError
from orchestrator.plan.imports.backlog import read_backlog
from orchestrator.plan.imports.beads import read_beads
from orchestrator.plan.imports.detect import Format, files_in, format_at
from orchestrator.plan.imports.model import Source, SourceTask
from orchestrator.plan.imports.taskmaster import read_taskmaster
from orchestrator.plan.lint.problem import SEVERITIES, Problem, cycles, duplicate, unknown
from orchestrator.plan.model import MAX_TASKS, bad_plan, too_large
from orchestrator.text import decode, listing, require_size

_HINT = "Give Task Master's tasks.json, beads' issues.jsonl, or a Backlog.md task or folder."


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
            source = read_taskmaster(text, name, tag)
        case "beads":
            source = read_beads(text, name)
        case "backlog":
            source = read_backlog(texts)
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
            yield from (unknown(task, name, task.line, tasks) for name in task.elsewhere)
        elif task.elsewhere and not task.done:
            message = f"task {task.id} needs {listing(task.elsewhere)}, which is not here, and is taken to be done"
            hint = "If it is still open, give the whole folder or export."
            yield Problem("outside-prerequisite", task.line, message, hint, task.id, task.source)
    edges, lines = {id: task.after for id, task in tasks.items()}, {id: task.line for id, task in tasks.items()}
    yield from (replace(cycle, file=tasks[cycle.task or ""].source) for cycle in cycles(edges, lines))
