"""Another tool's tasks on disk: a file, or Backlog.md's folder of them."""

from pathlib import Path

from orchestrator.engine.items.formats import files_in, format_at
from orchestrator.errors import InputError
from orchestrator.plan.draft import MAX_TASKS, too_large
from orchestrator.plan.imports.model import Source
from orchestrator.plan.imports.reader import flaws, read_source
from orchestrator.plan.lint.problem import SEVERITIES
from orchestrator.text import require_size

_HINT = "Give Task Master's tasks.json, beads' issues.jsonl, or a Backlog.md task or folder."


def open_source(path: Path, tag: str | None = None) -> Source:
    source = read_unchecked(path, tag)
    for flaw in flaws(source):
        if SEVERITIES[flaw.code] == "error":
            raise flaw.as_error(str(path))
    return source


def read_unchecked(path: Path, tag: str | None = None) -> Source:
    if not path.exists():
        raise InputError("missing-plan", f"{path} does not exist", hint=_HINT)
    if not (kind := format_at(path)):
        raise InputError("bad-source", f"{path} holds no tasks of Task Master, beads or Backlog.md", hint=_HINT)
    if tag and kind != "taskmaster":
        raise InputError("usage", f"{path} has no tags, as only Task Master does", hint="Leave --tag out.")
    files = [file for file in files_in(path) if format_at(file) == kind] if path.is_dir() else [path]
    if len(files) > MAX_TASKS:
        raise too_large(str(path), 1, f"{MAX_TASKS:,} tasks")
    require_size(sum(file.stat().st_size for file in files), str(path), "plan")
    return read_source(kind, {str(file): file.read_bytes() for file in files}, tag)
