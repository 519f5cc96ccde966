"""Whether the branch bears out a box that was ticked by hand."""

from fnmatch import fnmatchcase
from posixpath import normpath

from orchestrator.engine.item import ITEM_TRAILER, Item
from orchestrator.plan.model import Task


def names_untouched_files(item: Item, task: Task) -> bool:
    """Whether the task names files to change, and no commit that could be its work has changed any."""
    if not task.changes:
        return False
    paths = item.project.repo.paths_changed(item.tip, item.state.started.base, without_trailer=ITEM_TRAILER)
    # It may be a task that landed, and has been reworded since.
    paths += [path for key, landed in item.state.landed.items() if key not in item.board.tasks for path in landed.files]
    return not any(names(task, path) for path in paths)


def names(task: Task, path: str) -> bool:
    """Plans name folders, patterns, and files without their folders."""
    return any(f"/{name}/" in f"/{path}/" or fnmatchcase(path, name) for name in map(normpath, task.changes))
