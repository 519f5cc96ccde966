"""Tells which task a record was about. An id cannot, since people insert tasks and renumber them."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from orchestrator.journal.evidence import Mark
from orchestrator.plan.model import ORDER_LABELS, Task
from orchestrator.text import pattern

# Ticking changes the boxes, and renumbering changes the lines that give the order.
_INCIDENTAL = pattern(rf"\[[xX]\]|^[^\w\n]*(?:after|{'|'.join(ORDER_LABELS)})\W*[:：].*", re.IGNORECASE | re.MULTILINE)
_OURS = pattern(r"^[^\w\n\[]*(?:check|falsifier|commit|manual|mutant)s?\W*:.*", re.IGNORECASE | re.MULTILINE)
_TICK = pattern(r"\[[xX]\]")
_WORD = pattern(r"\w+")


def mark_of(task: Task) -> Mark:
    return Mark(task.title, _digest(task.text))


@lru_cache(maxsize=4096)
def _digest(text: str) -> str:
    words = _WORD.findall(_INCIDENTAL.sub("", text))
    return f"{zlib.crc32(' '.join(words).encode()):08x}"


def _bears(task: Task, mark: Mark) -> bool:
    """A step such as `[ ] Dependencies: none` is left out of a mark only until it is ticked."""
    return mark_of(task) == mark or Mark(task.title, _digest(_TICK.sub("[ ]", task.text))) == mark


def successors(tasks: Sequence[Task], ids: Sequence[str], titles: Sequence[str], words: Sequence[str]) -> set[str]:
    """Which of `tasks` once had these ids, titles and words. Each stands for one task, and may differ in one respect.

    The closest match is taken first. Older records have no words.
    """
    reads: list[Callable[[Task], str]] = [lambda task: task.id, lambda task: task.title, lambda t: _digest(t.text)]
    columns, left, found = (ids, titles, words), set(range(len(ids))), set[str]()
    for fields in ((0, 1), (1, 2), (0, 2)) if words else ((0, 1), (1,), (0,)):
        waiting = defaultdict(list)
        for index in left:
            waiting[tuple(tuple(columns[field][index : index + 1]) for field in fields)].append(index)
        for task in tasks if left else ():
            if task.id not in found and (same := waiting.get(tuple((reads[field](task),) for field in fields))):
                left.remove(same.pop())
                found.add(task.id)
    return found


def asks_more(task: Task, earlier: Task) -> bool:
    """Whether it has an instruction that `earlier` lacked. What phasegate itself checks or records is none."""
    now, then = (
        {tuple(_WORD.findall(line)) for line in _INCIDENTAL.sub("", _OURS.sub("", each.text)).split("\n")}
        for each in (task, earlier)
    )
    return any(now - then)


class Numbering:
    """The ids that a plan gives its tasks today."""

    def __init__(self, tasks: Iterable[Task] = ()) -> None:
        self._titled: dict[str, dict[str, Task]] = defaultdict(dict)
        for task in tasks:
            self._titled[task.title][task.id] = task

    def find(self, old_id: str, mark: Mark | None) -> str:
        """The task's id now or, if the plan has it no more, a name that is no task's id."""
        if not mark:
            return old_id
        task = self._task(old_id, mark)
        return task.id if task else _gone(old_id, mark)

    def find_landed(self, old_id: str, mark: Mark | None) -> str:
        """As `find`, but what was proved of a task says nothing of it once it is reworded."""
        if mark and (task := self._task(old_id, mark)) and (task.boxes or task.status_field):
            # Under another id, only its ticks tell it from a copy that is still to do.
            return task.id if _bears(task, mark) and (task.done or task.id == old_id) else _gone(old_id, mark)
        return self.find(old_id, mark)

    def _task(self, old_id: str, mark: Mark) -> Task | None:
        namesakes = self._titled.get(mark.title, {})
        return next(iter(namesakes.values())) if len(namesakes) == 1 else namesakes.get(old_id)


def _gone(old_id: str, mark: Mark) -> str:
    return f"{old_id} (formerly: {mark.title})"
