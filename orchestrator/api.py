"""The public Python API. Import it from `orchestrator`."""

from collections.abc import Callable, Sequence
from os import PathLike, fspath
from pathlib import Path

from orchestrator.agents.command import Assignment, Function
from orchestrator.commands.run import run_item
from orchestrator.commands.show import Outline, outline
from orchestrator.errors import InputError, PhasegateError
from orchestrator.items.new import item_to_look_at
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.progress import Progress, Update
from orchestrator.status.status import Status, status_of

__all__ = ["Assignment", "Outline", "PhasegateError", "Status", "load_plan", "read_status", "run"]

Location = str | PathLike[str]


def load_plan(target: Location, *, repository: Location = ".") -> Outline:
    """A plan as `phasegate show` reads it. It runs nothing, and the folder need not be a repository."""
    return outline(Path(repository), _target(target, repository))


def read_status(target: Location | None = None, *, repository: Location = ".") -> Status:
    """What `phasegate status` says of one item. It changes nothing."""
    return status_of(item_to_look_at(Project(Path(repository)), _target(target, repository)))


def run(
    target: Location,
    agent: Function,
    *,
    repository: Location = ".",
    workflow: str | None = None,
    checks: Sequence[str] = (),
    jobs: int | None = None,
    attempts: int | None = None,
    on_progress: Callable[[str], None] | None = None,
) -> Status:
    """Take an item as far as it can go, as `phasegate run` does. `Status.standing` says how far that was.

    `agent` changes the files in `Assignment.folder`, and may return a report. Up to `jobs` calls run at once, each on
    a thread of its own. An exception in one is a failed attempt. What would exit 2 or 4 raises `PhasegateError`.
    """
    are_positive = all(number is None or (isinstance(number, int) and number > 0) for number in (jobs, attempts))
    if isinstance(checks, str) or not all(map(str.strip, checks)) or not are_positive:
        message = "checks must be a list of commands, and jobs and attempts must be positive"
        raise InputError("usage", message, hint="For one check, write checks=['pytest -q'].")

    def say(event: Update) -> None:
        if on_progress and isinstance(event, Progress):
            on_progress(str(event))

    options = Options(function=agent, workflow=workflow, checks=tuple(checks), jobs=jobs, attempts=attempts)
    return run_item(Project(Path(repository)), _target(target, repository), options, say).status


def _target(target: Location | None, repository: Location) -> str | None:
    """A path is relative to the repository. Anything else is an item's id."""
    if target is None:
        return None
    path = Path(repository, target)
    return str(path) if path.is_file() or path.suffix == ".md" or "/" in fspath(target) else fspath(target)
