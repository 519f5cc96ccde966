"""From the files of another tool to a plan."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from orchestrator.plan.draft import bad_plan
from orchestrator.plan.imports.backlog import read_backlog
from orchestrator.plan.imports.beads import read_beads
from orchestrator.plan.imports.detect import Format
from orchestrator.plan.imports.model import Record, Source
from orchestrator.plan.imports.taskmaster import read_taskmaster
from orchestrator.plan.lint.problem import Problem
from orchestrator.plan.lint.structure import cycles, duplicate, unknown
from orchestrator.text import decode, listing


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
    tasks: dict[str, Record] = {}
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
