"""Whether a path holds another tool's tasks."""

from contextlib import suppress
from pathlib import Path

from orchestrator.plan.imports.detect import GLANCE, Format, format_of

# Backlog.md also has `drafts` and `archive`, which hold what nobody means to do yet.
_BACKLOG_FOLDERS = ("tasks", "completed")


def format_at(path: Path) -> Format | None:
    if path.is_dir():
        return "backlog" if any(format_at(file) == "backlog" for file in files_in(path)) else None
    # A pipe can be read only once, so that is left to the plan's reader.
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return format_of(file.read(GLANCE), path.name)
    return None


def files_in(folder: Path) -> list[Path]:
    """The files that may be Backlog.md tasks, given its folder or one inside that."""
    folders = [folder / name for name in _BACKLOG_FOLDERS if (folder / name).is_dir()] or [folder]
    return sorted(path for each in folders for path in each.glob("*.md") if path.is_file())
