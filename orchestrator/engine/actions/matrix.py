"""`matrix`: the tasks of the next wave."""

from msgspec import Struct

from orchestrator.engine.item import Item
from orchestrator.engine.options import Options
from orchestrator.engine.waves.wave import turns
from orchestrator.text import one_line

MOST_JOBS = 256
"""GitHub refuses a larger matrix."""


class Job(Struct):
    task: str
    title: str
    attempt: int
    key: str
    """Unique in the wave, and fit to be part of an artifact's name."""


class Matrix(Struct):
    item: str
    branch: str
    include: list[Job]
    later: int
    """The ready tasks that are left for another wave."""


def matrix_of(item: Item, options: Options) -> Matrix:
    ready = turns(item, options)
    chosen = [turn for turn in ready if turn.alone][:1] or ready[: min(options.jobs or MOST_JOBS, MOST_JOBS)]
    jobs = [Job(turn.task.id, one_line(turn.task.title, 60), turn.number, str(n)) for n, turn in enumerate(chosen, 1)]
    return Matrix(item.id, item.branch, jobs, len(ready) - len(jobs))
