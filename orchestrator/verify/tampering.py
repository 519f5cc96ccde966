"""No record was edited or removed. Each is compared, by what it says, with the first that had its name."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from posixpath import basename

import msgspec

from orchestrator.errors import InputError
from orchestrator.items.item import Item
from orchestrator.journal.codec import is_record
from orchestrator.repo.history import History
from orchestrator.repo.uncommitted import contents
from orchestrator.verify.commit import CommittedItems, folder_of
from orchestrator.verify.report import Violation, first_difference


def altered_records(now: CommittedItems, since: str) -> Iterator[Violation]:
    """An edit that has been reverted is none."""
    project, then = now.project, CommittedItems(now.project, since)
    first = {basename(path): (since, path, blob) for path, blob in then.records.items()}
    for commit, change in History(project.repo, now.commit).every_change(project.work, since):
        if change.new and is_record(change.path):
            first.setdefault(basename(change.path), (commit, change.path, change.new))
    lost = defaultdict(list)
    for name, (commit, path, blob) in first.items():
        if not (present := now.paths.get(name)):
            lost[folder_of(path)].append((commit, path))
        elif blob != now.records[present]:
            old, new = map(project.repo.objects.blob, (blob, now.records[present]))
            if not _says_the_same(old, new):
                hint, item = _restore(commit, path, present), basename(folder_of(present))
                yield Violation("history", present, first_difference(old, new), "this record was edited", hint, item)
    homes = {folder_of(path): folder_of(now.paths[name]) for name, (_, path, _) in first.items() if name in now.paths}
    for folder, records in lost.items():
        yield from _removed(folder, homes.get(folder), records)


def _says_the_same(old: bytes | None, new: bytes | None) -> bool:
    """A formatter may lay a record out in any way."""
    try:
        return bool(msgspec.json.decode(old or b"") == msgspec.json.decode(new or b""))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return False


def _removed(folder: str, home: str | None, records: list[tuple[str, str]]) -> Iterator[Violation]:
    """`home` is where the item's other records are now."""
    item = basename(home or folder)
    if home is None and any(basename(path).startswith("00000-") for _, path in records):
        hint = f"Find the commit that removed it, and revert that: git log --full-history -- {shlex.quote(folder)}"
        yield Violation("history", records[0][1], 1, f"the item {item} has vanished, with its journal", hint, item)
        return
    for commit, path in records:
        place = (home or folder) + path.removeprefix(folder)
        yield Violation("history", place, 1, "this record was removed", _restore(commit, path, place), item)


def _restore(commit: str, path: str, place: str) -> str:
    return f"Put it back, and commit that: git show {shlex.quote(f'{commit[:12]}:{path}')} > {shlex.quote(place)}"


def false_ticks(item: Item) -> Iterator[Violation]:
    for task in item.plan.tasks:
        if task.done and task.id not in item.state.landed and task.id not in item.board.unproved:
            line = item.plan_data.count(b"\n", 0, task.boxes[0]) + 1 if task.boxes else task.line
            hint = f"Untick it, or have it checked: phasegate run {item.target} --no-agent"
            if item.state.completed or task.id in item.state.skipped:
                hint = "Untick it."
            message = f"task {task.id} is ticked, and no record shows that it was done"
            yield Violation("tick", item.plan_path, line, message, hint, item.id)


def in_saved_edits(item: Item, paths: Sequence[str]) -> Iterator[Violation]:
    """`paths` are those of the item's files that differ in the checkout."""
    saved = contents(item.project.repo, paths)
    if item.plan_path in saved:
        # A plan that is half typed makes no claim.
        with suppress(InputError):
            committed = {violation.message for violation in false_ticks(item)}
            edited = item.with_plan(saved[item.plan_path])
            yield from (violation for violation in false_ticks(edited) if violation.message not in committed)
    for path in filter(is_record, paths):
        if (old := item.read(path)) is not None and not _says_the_same(old, new := saved.get(path)):
            message = f"this record was {'removed' if new is None else 'edited'} in the checkout"
            hint = f"git restore --source=HEAD --staged --worktree -- {path}"
            yield Violation("history", path, first_difference(old, new), message, hint, item.id)
