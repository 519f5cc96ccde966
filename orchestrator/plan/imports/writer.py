"""Writes another tool's tasks as a plan of ours, in which their text is only text.

Descriptions are quoted, since the reader takes nothing from a quote. A title or a step cannot be, so the reader
itself is asked whether it would see more in that line than words. The whole plan is read back at the end.
"""

import re
from collections.abc import Callable, Iterator
from itertools import zip_longest

from orchestrator.errors import InputError
from orchestrator.plan.imports.model import Source, SourceStep, SourceTask, is_known, paragraphs
from orchestrator.plan.model import Task
from orchestrator.plan.reader import read_plan
from orchestrator.text import one_line

_OWN_STEP = "Finish this task"


def write_plan(source: Source, name: str) -> bytes:
    parts = [f"# {_harmless(source.title, _is_title)}", "## Tasks"]
    parts += (part for task in source.tasks for part in _task(task) if part)
    data = ("\n\n".join(parts) + "\n").encode()
    for wanted, found in zip_longest(source.tasks, read_plan(data, name, may_be_empty=True).tasks):
        if not (found and wanted and _facts(found) == _facts(wanted) and _is_only_text(found)):
            message = f"task {(wanted or found).id!r} cannot be written so that it reads back the same"
            hint = "Give it, and what it depends on, an id of letters, digits, '-' and '.', such as web-12."
            raise InputError("not-importable", message, hint=hint)
    return data


def _task(task: SourceTask) -> Iterator[str]:
    title = _harmless(task.title, _is_title)
    yield f"### Task {task.id}: {title}"
    yield f"- After: {', '.join(task.after) or 'none'}"
    yield _quote(
        paragraphs(
            ("Title", "" if title == task.title else task.title),
            ("", task.text),
            ("Status when imported", task.status if task.held or not is_known(task.status) else ""),
            ("Also needs, outside this plan", ", ".join(task.elsewhere)),
        )
    )
    yield "\n".join(_steps(task))


def _steps(task: SourceTask) -> Iterator[str]:
    """A task is done when all its boxes are ticked, so the boxes must agree with the task's own status."""
    for step in task.checklist:
        yield from _step(step, boxed=step.done or not task.done)
    if not any(step.done == task.done for step in task.checklist):
        yield f"- [{'x' if task.done else ' '}] {_OWN_STEP}"


def _step(step: SourceStep, *, boxed: bool) -> Iterator[str]:
    whole = one_line(f"{step.number} {step.title}")
    line = _harmless(whole, _is_step)
    yield f"- [{'x' if step.done else ' '}] {line}" if boxed else f"- (left open) {line}"
    if text := paragraphs(("", "" if line == whole else step.title), ("", step.text)):
        yield _quote(text, indent="  ")


def _quote(text: str, indent: str = "") -> str:
    # A comment that is left open would hide the lines after the quote.
    lines = (re.sub(r"<(?=!--)", "&lt;", line) for line in text.split("\n"))
    return "\n".join(f"{indent}> {line}".rstrip() for line in lines) if text else ""


def _harmless(line: str, is_inert: Callable[[str], bool]) -> str:
    """The line or, failing that, its bare words. Whoever asks also quotes a line that was changed."""
    words = " ".join(re.findall(r"\w+(?:[.'-]\w+)*", line))
    return next((each for each in (line, words) if each and "<!--" not in each and is_inert(each)), "As quoted below")


def _is_title(line: str) -> bool:
    task = _try(line, _OWN_STEP)
    return task is not None and task.title == line


def _is_step(line: str) -> bool:
    task = _try("Title", line)
    return task is not None and task.steps == (line,)


def _try(title: str, step: str) -> Task | None:
    text = f"### Task 1: {title}\n\n- After: none\n\n- [ ] {step}\n"
    try:
        [task] = read_plan(text.encode(), "").tasks
    except (InputError, ValueError):
        return None
    return task if task.id == "1" and task.boxes and not task.done and _is_only_text(task) else None


def _facts(task: Task) -> tuple[str, bool, tuple[str, ...]]:
    return task.id, task.done, task.after


def _is_only_text(task: Task) -> bool:
    return not (task.checks or task.manual or task.commit)
