"""What the readers of other tools' task lists share."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import msgspec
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

T = TypeVar("T")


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


def record(
    id: str,
    title: str,
    status: str,
    *,
    text: str,
    needs: Iterable[str],
    steps: Sequence[SourceStep],
    source: str,
    line: int,
) -> SourceTask:
    id, stated = one_line(id), tuple(dict.fromkeys(filter(None, map(one_line, needs))))
    if not id:
        raise bad_plan(source, line, "a task has no id", "Give it one.")
    return SourceTask(
        id=id,
        title=one_line(title) or f"Task {id}",
        line=line,
        text=text,
        done=is_done(status),
        steps=tuple(one_line(f"{step.number} {step.title}") for step in steps),
        stated=stated,
        held=_HELD.get(_plain(status)),
        status=one_line(status),
        checklist=tuple(steps),
        source=source,
    )


def linked(records: Sequence[SourceTask], key: Callable[[str], str] = str) -> tuple[SourceTask, ...]:
    """Each prerequisite under the id that the source gives that task. Names with one `key` mean one task."""
    if len(records) > MAX_TASKS:
        raise too_large(records[MAX_TASKS].source, records[MAX_TASKS].line, f"{MAX_TASKS:,} tasks")
    exact, alike = {each.id for each in records}, {key(each.id): each.id for each in records}

    def link(each: SourceTask) -> SourceTask:
        named = (name if name in exact else alike.get(key(name), name) for name in each.stated)
        stated = tuple(name for name in dict.fromkeys(named) if name != each.id)
        inside = tuple(name for name in stated if name in exact)
        return replace(each, stated=stated, after=inside, elsewhere=tuple(name for name in stated if name not in exact))

    return tuple(map(link, records))


def paragraphs(*parts: tuple[str, object]) -> str:
    """Each value that is given, after its label if it has one."""
    given = ((label, str(value).strip()) for label, value in parts if value not in (None, ""))
    text = "\n\n".join(f"**{label}:** {value}" if label else value for label, value in given if value)
    return printable(text.replace("\r\n", "\n").replace("\r", "\n"))


def _plain(status: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", status).lower().replace("'", "")))


def parse(text: str, name: str, line: int = 1) -> object:
    """Numbers stay text, so that a reference to subtask 1.10 is not one to 1.1."""
    try:
        return json.loads(text, parse_int=str, parse_float=lambda number: number.removesuffix(".0"), strict=False)
    except json.JSONDecodeError as error:
        problem, line = error.msg, line + error.lineno - 1
    except RecursionError:
        problem = "it is nested too deeply"
    raise bad_plan(name, line, f"this is not valid JSON: {problem}", "Repair it, or export it again.")


def convert(value: object, kind: type[T], what: str, name: str, line: int = 1) -> T:
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise bad_plan(name, line, f"this is not {what}: {error}", "Repair it, or export it again.") from None
