"""Which tool wrote a file. Every plan is asked this, so it imports no reader."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from orchestrator.text import pattern

Format = Literal["taskmaster", "beads", "backlog"]
TOOLS = {"taskmaster": "Task Master", "beads": "beads", "backlog": "Backlog.md"}

_GLANCE = 64 * 1024
_JSON = pattern(r'\{\s*+"')
_TASK_LIST = pattern(r'"tasks"\s*+:\s*+\[')
_FRONT = pattern(r"(?s)---[ \t]*+\n(.*?)\n---")
_KEY = pattern(r"(?m)^(\w++) ?:")

# Backlog.md also has `drafts` and `archive`, which hold what nobody means to do yet.
_BACKLOG_FOLDERS = ("tasks", "completed")


def _format_of(data: bytes, name: str) -> Format | None:
    head = data[:_GLANCE].decode("utf-8-sig", "ignore").replace("\r\n", "\n").replace("\r", "\n").lstrip()
    # Ralph's stories are a plan as they stand.
    if '"userStories"' in head and not _TASK_LIST.search(head.partition('"userStories"')[0]):
        return None
    if _JSON.match(head) or name.lower().endswith((".json", ".jsonl")):
        is_lines = name.lower().endswith(".jsonl") or '"title"' in head.partition("\n")[0]
        return "beads" if is_lines and not _TASK_LIST.search(head) else "taskmaster"
    keys = set(_KEY.findall(front[1])) if (front := _FRONT.match(head)) else set()
    # Other tools give their plans an id, a title and a status too.
    is_task = {"id", "title", "status"} <= keys and keys & {"created_date", "assignee", "dependencies"}
    return "backlog" if is_task else None


def format_at(path: Path) -> Format | None:
    if path.is_dir():
        return "backlog" if any(format_at(file) == "backlog" for file in files_in(path)) else None
    # A pipe can be read only once, so that is left to the plan's reader.
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return _format_of(file.read(_GLANCE), path.name)
    return None


def files_in(folder: Path) -> list[Path]:
    """The files that may be Backlog.md tasks, given its folder or one inside that."""
    folders = [folder / name for name in _BACKLOG_FOLDERS if (folder / name).is_dir()] or [folder]
    return sorted(path for each in folders for path in each.glob("*.md") if path.is_file())
