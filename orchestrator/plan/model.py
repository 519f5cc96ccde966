"""What every dialect of plan is read into."""

import re
from fnmatch import fnmatchcase
from posixpath import normpath
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from orchestrator.errors import InputError

if TYPE_CHECKING:
    from orchestrator.plan.markdown import Block

Held = Literal["running", "blocked", "skipped"]

ByPerson = Literal["", "do", "confirm"]

ORDER_LABELS = (
    "depends on",
    "depends",
    "dependencies",
    "dependency",
    "deps",
    "blocked by",
    "prerequisites",
    "依赖",
    "依存",
)
"""The labels of prerequisites, besides `After`. These may also name libraries, files or other plans."""

MAX_TASKS = 20_000
MAX_EDGES = 1_000_000

EVERY_EARLIER_TASK = "*"
WHOLE = "whole"
"""The id of the one task of a plan that has no list. A task that is added later cannot be taken for it."""


class HowToRead(NamedTuple):
    """An item keeps the one that it started with, so that an upgrade never changes its tasks."""

    version: int = 2
    """1 knows task headings and boxes alone."""
    heading: str = ""
    """The one that the user says the tasks are under."""


LATEST = HowToRead()


class FrontMatter(Struct, frozen=True):
    """The keys that phasegate reads. Other tools keep theirs in the same block."""

    workflow: str = ""
    tier: Annotated[int, Meta(ge=1, le=5)] | None = None
    after: tuple[str, ...] = ()
    ref: str = ""
    roadmap: tuple[str, ...] = ()
    lane: str = ""
    grade: str = ""
    tag: str = ""
    folder: str = ""
    """Where its checks run and its paths start, from the root of the repository."""


class Mutant(Struct, frozen=True):
    """A small break in the code, which a check should notice."""

    file: str
    old: str
    new: str
    line: int = 0
    """Where to look for `old`, if the file has it more than once."""
    check: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: `{self.old}` to {f'`{self.new}`' if self.new else 'nothing'}"


class Parent(Struct, frozen=True):
    """A list item that gathers tasks."""

    id: str
    title: str
    text: str
    boxes: tuple[int, ...]
    """They are ticked with the last of its tasks that is not optional."""
    optional: bool


class Reference(Struct, frozen=True, gc=False):
    """A prerequisite as the plan spells it: a task, a group, a range, or `EVERY_EARLIER_TASK`."""

    name: str
    line: int
    through: str = ""
    certain: bool = True
    """False for a number in running text, which is a prerequisite only if a task has that id."""
    drawn: bool = False
    """Whether a chart shows it."""


class StatusField(Struct, frozen=True):
    """The bytes where a format with no boxes says whether a task is done, and its two spellings."""

    start: int
    end: int
    done: bytes
    open: bytes


class Task(Struct, frozen=True, gc=False, array_like=True):
    id: str
    title: str
    line: int = 0
    text: str = ""
    """The task's own Markdown, without its heading."""
    done: bool = False
    """Whether the plan shows it as done. Only the journal says whether it was proved."""
    boxes: tuple[int, ...] = ()
    """The byte offset of the mark inside each of its boxes."""
    deciding: tuple[int, ...] = ()
    """Those of `boxes` that say whether it is done."""
    steps: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    """The tasks that it waits for, whether stated or implied by the order."""
    stated: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Every file that it names, as written but without line numbers."""
    changes: tuple[str, ...] = ()
    """Those of `files` that are inside the repository and that it means to change."""
    checks: tuple[str, ...] = ()
    """Commands that must pass, its falsifiers included."""
    falsifiers: tuple[str, ...] = ()
    inferred: tuple[str, ...] = ()
    """Those of `falsifiers` that the plan only implies, by expecting a failure and then a pass."""
    manual: tuple[str, ...] = ()
    """Steps that only a person can confirm. They never reach a shell."""
    mutants: tuple[Mutant, ...] = ()
    commit: str | None = None
    group: str = ""
    """The heading or parent that it stands under, as the plan words it, such as `Phase 2: Routes`."""
    parents: tuple[Parent, ...] = ()
    """Outermost first."""
    optional: bool = False
    held: Held | None = None
    """What another tool's status says of a task that is neither done nor free to start."""
    reasons: tuple[tuple[str, str], ...] = ()
    """Why it waits for a task, where that is neither stated on it nor the order of the document."""
    status_field: StatusField | None = None
    by_person: ByPerson = ""
    """No agent takes it. The run waits for what a person must do, and the review asks for what one must confirm."""
    manual_boxes: tuple[int, ...] = ()
    """Those of its manual steps. They are not among `boxes`."""

    def why(self) -> dict[str, str]:
        """The reason for each task in `after`."""
        if not self.after:
            return {}
        reasons = {**dict.fromkeys(self.stated, "stated"), **dict(self.reasons)}
        return {id: reasons.get(id, "document order") for id in self.after}


class Plan(Struct, frozen=True):
    title: str
    dialect: str
    tasks: tuple[Task, ...]
    goal: str = ""
    constraints: tuple[str, ...] = ()
    focus: tuple[str, ...] = ()
    """What the plan asks its reviewer to confirm."""
    checks: tuple[str, ...] = ()
    manual: tuple[str, ...] = ()
    """Validation steps that are not commands."""
    mutants: tuple[Mutant, ...] = ()
    front: FrontMatter = FrontMatter()
    context: str = ""
    """What it says outside its tasks, in a format whose tasks cannot be understood without that."""
    read_as: str = ""
    """Which part of the file the tasks are, where it has others that could be."""
    left_out: tuple[str, ...] = ()

    @property
    def every_mutant(self) -> list[Mutant]:
        return [*self.mutants, *(mutant for task in self.tasks for mutant in task.mutants)]

    def reticked(self, old: bytes, new: bytes) -> "Plan | None":
        """This reading of `old`, as one of `new`; None if more than their ticks differ. Each `text` stays as it was."""
        if len(old) != len(new):
            return None
        if old == new:
            return self
        expected, tasks = bytearray(old), []
        for task in self.tasks:
            boxes = (
                [*task.boxes, *[box for parent in task.parents for box in parent.boxes]] if task.parents else task.boxes
            )
            changed = [box for box in boxes if old[box] != new[box] and new[box] in b" xX"]
            for box in changed:
                expected[box] = new[box]
            is_moved = changed and task.deciding
            tasks.append(replace(task, done=all(new[box] in b"xX" for box in task.deciding)) if is_moved else task)
        return replace(self, tasks=tuple(tasks)) if expected == new else None


class Draft(Struct, gc=False):
    task: Task
    references: tuple[Reference, ...] | None
    """None if the task says nothing about order; empty if it says that it waits for nothing."""
    keeps_order: bool = False
    """Whether its references add to the order of the document, and do not replace it."""
    beside: int | None = None
    """If it is marked as parallel, the line that starts its list. Neighbours that share it run together."""


class FoundTasks(NamedTuple):
    """What a format makes of a file."""

    dialect: str
    drafts: list[Draft]
    outside: "list[Block]"
    read_as: str = ""
    left_out: tuple[str, ...] = ()
    context: str = ""
    title: str = ""
    goal: str = ""


def plain_id(text: str) -> str:
    """Another tool's id, as one that a command line and a commit's trailer can hold."""
    return re.sub(r"[^\w.-]+", "-", text).strip("-.")


def bad_plan(name: str, line: int, problem: str, hint: str) -> InputError:
    return InputError("bad-plan", f"{name}:{line}: {problem}", hint=hint)


def too_large(name: str, line: int, limit: str) -> InputError:
    return bad_plan(name, line, f"the plan has more than {limit}", "Split it into smaller plans.")


def ids_in(task_id: str) -> list[str]:
    return task_id.split(",")


def names(task: Task, path: str) -> bool:
    """Plans name folders, patterns, and files without their folders."""
    return any(f"/{name}/" in f"/{path}/" or fnmatchcase(path, name) for name in map(normpath, task.changes))
