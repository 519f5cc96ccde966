"""Another tool's tasks, whichever tool it is."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.plan.model import MAX_TASKS, Held, Plan, Task, bad_plan, too_large
from orchestrator.text import one_line, printable

_DONE = {"done", "closed", "complete", "completed"}
_OPEN = {"", "open", "pending", "to do", "todo"}
_HELD: dict[str, Held] = {
    **dict.fromkeys(("in progress", "review", "in review"), "running"),
    "blocked": "blocked",
    **dict.fromkeys(("deferred", "cancelled", "canceled", "wont do"), "skipped"),
}


class SourceStep(Struct, frozen=True):
    """A subtask, or an acceptance criterion."""

    number: str
    title: str
    done: bool
    text: str = ""


class SourceTask(Task, frozen=True):
    """A task of another tool. Its text is only ever text, so it has no checks."""

    status: str = ""
    checklist: tuple[SourceStep, ...] = ()
    elsewhere: tuple[str, ...] = ()
    """Those of `stated` that the source does not hold."""
    source: str = ""
    """The file that it is in."""


class Source(Plan, frozen=True):
    tasks: tuple[SourceTask, ...]
    other_tags: tuple[str, ...] = ()


def is_done(status: str) -> bool:
    return _plain(status) in _DONE


def is_known(status: str) -> bool:
    """Backlog.md and beads let a project make up its own."""
    return _plain(status) in {*_DONE, *_OPEN, *_HELD}


def tidied(task: SourceTask, steps: Sequence[SourceStep] = ()) -> SourceTask:
    """A task as its tool wrote it, with each name on one line and with what its status means."""
    if not (id := one_line(task.id)):
        raise bad_plan(task.source, task.line, "a task has no id", "Give it one.")
    return replace(
        task,
        id=id,
        title=one_line(task.title) or f"Task {id}",
        done=is_done(task.status),
        steps=tuple(one_line(f"{step.number} {step.title}") for step in steps),
        stated=tuple(dict.fromkeys(filter(None, map(one_line, task.stated)))),
        held=_HELD.get(_plain(task.status)),
        status=one_line(task.status),
        checklist=tuple(steps),
    )


def linked(tasks: Sequence[SourceTask], key: Callable[[str], str] = str) -> tuple[SourceTask, ...]:
    """Each prerequisite under the id that the source gives that task. Names with one `key` mean one task."""
    if len(tasks) > MAX_TASKS:
        raise too_large(tasks[MAX_TASKS].source, tasks[MAX_TASKS].line, f"{MAX_TASKS:,} tasks")
    exact, alike = {each.id for each in tasks}, {key(each.id): each.id for each in tasks}

    def link(each: SourceTask) -> SourceTask:
        named = (name if name in exact else alike.get(key(name), name) for name in each.stated)
        stated = tuple(name for name in dict.fromkeys(named) if name != each.id)
        inside = tuple(name for name in stated if name in exact)
        return replace(each, stated=stated, after=inside, elsewhere=tuple(name for name in stated if name not in exact))

    return tuple(map(link, tasks))


def paragraphs(*parts: tuple[str, object]) -> str:
    """Each value that is given, after its label if it has one."""
    given = ((label, str(value).strip()) for label, value in parts if value not in (None, ""))
    text = "\n\n".join(f"**{label}:** {value}" if label else value for label, value in given if value)
    return printable(text.replace("\r\n", "\n").replace("\r", "\n"))


def _plain(status: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", status).lower().replace("'", "")))
