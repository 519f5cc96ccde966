"""No record was edited or removed. Each is compared, by what it says, with the first that had its id."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from posixpath import basename
from typing import NamedTuple

from orchestrator.errors import InputError
from orchestrator.items.item import Item
from orchestrator.journal import codec
from orchestrator.repo.history import History
from orchestrator.repo.uncommitted import contents
from orchestrator.verify.commit import CommittedItems, folder_of
from orchestrator.verify.report import Violation, first_difference


class _Edition(NamedTuple):
    """A file of records, as one commit has it."""

    commit: str
    path: str
    blob: str


def altered_records(now: CommittedItems, since: str) -> Iterator[Violation]:
    """An edit that has been reverted is none."""
    project, then = now.project, CommittedItems(now.project, since)
    editions = defaultdict(list, {basename(path): [_Edition(since, path, blob)] for path, blob in then.records.items()})
    for commit, change in History(project.repo, now.commit).every_change(project.work, since):
        if change.new and codec.holds_records(change.path):
            editions[basename(change.path)].append(_Edition(commit, change.path, change.new))
    lost = defaultdict(list)
    for name, each in editions.items():
        if present := now.paths.get(name):
            yield from _altered(now, present, each)
        else:
            lost[folder_of(each[0].path)].append(each[-1] if name.endswith(".jsonl") else each[0])
    homes = {
        folder_of(each[0].path): folder_of(now.paths[name]) for name, each in editions.items() if name in now.paths
    }
    for folder, files in lost.items():
        yield from _removed(folder, homes.get(folder), files)


def _altered(now: CommittedItems, path: str, editions: Sequence[_Edition]) -> Iterator[Violation]:
    blob, name = now.project.repo.objects.blob, basename(path)
    if all(edition.blob == now.records[path] for edition in editions):
        return
    present, judged, seen = codec.stored_in(name, blob(now.records[path]) or b""), set[str](), set[bytes]()
    for edition in editions:
        for key, old in codec.stored_in(name, blob(edition.blob) or b"", without=seen).items():
            seen.add(old.data)
            if key not in judged and (fault := _fault(old, present.get(key))):
                hint = _restore(edition, path, old.line if key != name else 0)
                yield Violation("history", path, *fault, hint, basename(folder_of(path)))
            judged.add(key)


def _fault(old: codec.Stored, new: codec.Stored | None) -> tuple[int, str] | None:
    """Its line, and what it is."""
    if not new:
        return old.line, "this record was removed"
    if codec.says_the_same(old.data, new.data):
        return None
    return new.line + first_difference(old.data, new.data) - 1, "this record was edited"


def _removed(folder: str, home: str | None, files: list[_Edition]) -> Iterator[Violation]:
    """`home` is where the item's other records are now."""
    item = basename(home or folder)
    names = (basename(file.path) for file in files)
    if home is None and any(name.startswith("00000-") or "-" not in name for name in names):
        hint = f"Find the commit that removed it, and revert that: git log --full-history -- {shlex.quote(folder)}"
        yield Violation("history", files[0].path, 1, f"the item {item} has vanished, with its journal", hint, item)
        return
    for file in files:
        place = (home or folder) + file.path.removeprefix(folder)
        yield Violation("history", place, 1, "this record was removed", _restore(file, place), item)


def _restore(edition: _Edition, place: str, line: int = 0) -> str:
    show = f"git show {shlex.quote(f'{edition.commit[:12]}:{edition.path}')}"
    if line:
        return f"Put its line back, and commit that. This prints it: {show} | sed -n {line}p"
    return f"Put it back, and commit that: {show} > {shlex.quote(place)}"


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
    for path in (path for path in paths if codec.holds_records(path) and item.read(path) is not None):
        present = codec.stored_in(path, saved[path]) if path in saved else {}
        hint = f"git restore --source=HEAD --staged --worktree -- {path}"
        for key, old in codec.stored_in(path, item.read(path) or b"").items():
            if fault := _fault(old, present.get(key)):
                yield Violation("history", path, fault[0], f"{fault[1]} in the checkout", hint, item.id)
