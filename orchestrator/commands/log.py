"""What `log` says beyond the journal: the work that has no record yet, and what its agent prints."""

import codecs
import time
from collections.abc import Iterator
from pathlib import Path

from orchestrator.agents.client import READABLE
from orchestrator.items.claims import claims_on, running_tasks
from orchestrator.items.item import Item
from orchestrator.items.target import resolve_started
from orchestrator.repo.attempts import label_of
from orchestrator.tasks.ready import AttemptHistory

_CHUNK = 1 << 16


def under_way(item: Item, only: str) -> Iterator[str]:
    saved, running, claims = item.attempts.by_label(), running_tasks(item) or (), claims_on(item)
    for task in (task for task in item.board.open() if only in ("", task.id)):
        for made, _, _ in AttemptHistory(item, task, saved.get(label_of(task), []), 0).pending:
            outcome = f"did not land: {made.failure.summary}" if made.failure else "is kept, and has yet to land"
            yield f"Task {task.id}: attempt {made.number} {outcome}."
        if task.id in running:
            yield f"Task {task.id} is being worked on. To watch: phasegate log {item.target} --task {task.id} --follow"
        elif task.id in claims:
            yield f"Task {task.id} was started by {claims[task.id].by}."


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
