"""Frees the tasks that only the order of the document keeps apart.

Sets of tasks are the bits of an integer, one for each task in an order that puts prerequisites first.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import normpath

from msgspec.structs import replace

from orchestrator.plan.files import mentioned
from orchestrator.plan.graph import Reach, union
from orchestrator.plan.ids import TASK_WORD
from orchestrator.plan.markdown import split_spans
from orchestrator.plan.model import Plan, Task
from orchestrator.plan.prerequisites import Names, read_references
from orchestrator.text import pattern

_INTERFACE = pattern(
    r"^([ \t]*+)(?:[-*+] )?[*_]*+(consumes|produces)[*_]*+[:：](.*(?:\n\1[ \t].*)*+)", re.IGNORECASE | re.MULTILINE
)
_NOTHING = pattern(r"\W*+(?:none|nothing|n/a)\b|\W*+$", re.IGNORECASE)
_TASK_NAME = pattern(rf"\b(?:{TASK_WORD} ?#?|(?-i:T-?))\d[^\n]{{0,60}}?(?=[^\w\s,.–-]|$|\b{TASK_WORD})", re.I | re.M)
_IMPORT = pattern(r"^[ \t]*+(?:from|import|use|#include)\b.*|\brequire\(.{0,200}", re.MULTILINE)
_NAME = pattern(r"[A-Za-z_][\w-]{2,}+")
_LOOKS_BACK = pattern(
    r"^\W*+(?:run|verify|validate|confirm|review|final|full|manual)|checkpoint|verification|验证|検証|確認",
    re.IGNORECASE,
)
_WILDCARD = pattern(r"[*?{].*")

_Ties = list[tuple[int, str]]


def infer_parallel(plan: Plan) -> Plan:
    """The plan, with each task waiting only for the earlier ones that it has something to do with.

    No two tasks are put in order that were not. A task that names no file could touch any, so it keeps its place.
    """
    by_id = {task.id: task for task in plan.tasks}
    written = Reach(plan.tasks)
    known = _Known([by_id[id] for id in written.order])
    is_above: dict[str, int] = {}
    for task in map(by_id.__getitem__, written.order):
        given = {*task.stated, *(id for id, _ in task.reasons)}
        after, reasons = [id for id in task.after if id in given], list(task.reasons)
        ties = known.ties(task)
        needed = written.before[task.id] & union(others for others, _ in ties)
        now = union(is_above[id] for id in after)
        while missing := needed & ~now:
            position = missing.bit_length() - 1
            other = written.order[position]
            after.append(other)
            reasons.append((other, next(reason for others, reason in ties if others >> position & 1)))
            now |= is_above[other]
        is_above[task.id] = now | known.add(task)
        by_id[task.id] = replace(task, after=tuple(after), reasons=tuple(reasons))
    return replace(plan, tasks=tuple(by_id.values()))


class _Known:
    """What the tasks so far touch and produce."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._names = Names(tasks, "the plan")
        self._unknown = 0
        self._having: dict[tuple[str, str], int] = defaultdict(int)

    def add(self, task: Task) -> int:
        bit = 1 << self._names.position[task.id]
        self._unknown |= 0 if task.files else bit
        keys = [("symbol", name) for text in _interface(task, "produces") for name in _symbols(text)]
        for path in map(_literal, task.files):
            name = path.rpartition("/")[2]
            keys += [("path", path), ("name", name), ("module", name.partition(".")[0])]
            keys += (("folder", folder) for folder in _folders(path))
        for key in keys:
            self._having[key] |= bit
        return bit

    def ties(self, task: Task) -> _Ties:
        """The tasks that it must not overtake, each set with its reason."""
        if not task.files:
            return [(-1, "this task names no files, so it keeps its place")]
        if _LOOKS_BACK.search(task.title):
            return [(-1, "this task checks the work before it")]
        text = "\n".join([task.title, task.text])
        ties = [(self._touching(path), f"both name {path}") for path in dict.fromkeys([*task.files, *mentioned(text)])]
        ties.append((self._named_in(text), "this task refers to it"))
        for line in _IMPORT.findall(text):
            ties += ((self._with("module", name), f"this task imports {name}") for name in _NAME.findall(line))
        for consumed in _interface(task, "consumes"):
            sources = [(self._with("symbol", name), f"it produces {name}") for name in _symbols(consumed)]
            ties += sources
            if not (self._named_in(consumed) or any(bits for bits, _ in sources) or _NOTHING.match(consumed)):
                ties.append((-1, "this task does not say where what it consumes comes from"))
        return [tie for tie in (*ties, (self._unknown, "it names no files, so it keeps its place")) if tie[0]]

    def _with(self, kind: str, name: str) -> int:
        return self._having.get((kind, name), 0)

    def _touching(self, written: str) -> int:
        """Plans name folders, patterns, and files without their folders."""
        path = _literal(written)
        name = path.rpartition("/")[2]
        found = self._with("path", path) | self._with("folder", path) | self._with("path", name)
        found |= union(self._with("path", folder) for folder in _folders(path))
        return found | (self._with("name", name) if name == path else 0)

    def _named_in(self, text: str) -> int:
        found = 0
        for phrase in _TASK_NAME.findall(text):
            for reference in read_references(phrase, 0, only_tasks=False) or ():
                first, last = reference.name, reference.through
                for id in self._names.between(first, last or first) or self._names.between(*first.partition("-")[::2]):
                    found |= 1 << self._names.position[id]
        return found


def _interface(task: Task, label: str) -> list[str]:
    return [match[3] for match in _INTERFACE.finditer(task.text) if match[2].lower() == label]


def _symbols(text: str) -> list[str]:
    return [name for span in split_spans(text)[1::2] for name in _NAME.findall(span.partition("(")[0])]


def _literal(path: str) -> str:
    """A pattern stands for the folder that it starts in."""
    path = path.replace("\\", "/")
    return normpath(_WILDCARD.sub("", path).rpartition("/")[0] if _WILDCARD.search(path) else path)


def _folders(path: str) -> Iterator[str]:
    path = path[:1000]
    while path := path.rpartition("/")[0]:
        yield path
    yield "."
