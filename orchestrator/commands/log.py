"""`log --follow`: what a task's agent prints, as it prints it."""

import codecs
import time
from collections.abc import Iterator
from pathlib import Path

from orchestrator.agents.client import READABLE
from orchestrator.items.claims import running_tasks
from orchestrator.items.item import Item
from orchestrator.items.target import resolve_started

_CHUNK = 1 << 16


def follow_task(item: Item, task_id: str) -> Iterator[str]:
    """From the start of its latest attempt, for as long as a run may still work on it."""
    readers: dict[Path, _GrowingFile] = {}
    earlier = set(_attempts(item, task_id)[:-1])
    while True:
        is_live = running_tasks(item) is not None and item.board.state(item.board.task(task_id)) in ("ready", "waiting")
        for folder in (each for each in _attempts(item, task_id) if each not in earlier):
            if not any(path.parent == folder for path in readers):
                yield f"--- {folder.name.replace('-', ' ')} ---\n"
            for name in (READABLE if (folder / READABLE).exists() else "stdout.txt", "stderr.txt"):
                yield from readers.setdefault(folder / name, _GrowingFile(folder / name)).more()
        if not is_live:
            return
        time.sleep(0.2)
        if item.project.repo.tip(item.branch) != item.tip:
            item = resolve_started(item.project, item.id)


def _attempts(item: Item, task_id: str) -> list[Path]:
    tasks = (folder for folder in item.transcripts.glob("*") if task_id.replace("/", "-") in folder.name.split(","))
    started = [brief for folder in tasks for brief in folder.glob("attempt-*/brief.md")]
    return [brief.parent for brief in sorted(started, key=lambda brief: brief.stat().st_mtime_ns)]


class _GrowingFile:
    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def more(self) -> Iterator[str]:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            # A call that a rate limit cut short starts its files again.
            file.seek(self._offset if self._offset <= self._path.stat().st_size else 0)
            while data := file.read(_CHUNK):
                yield self._decoder.decode(data)
            self._offset = file.tell()
