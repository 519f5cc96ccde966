"""No record was edited or removed. Each is compared, by what it says, with the first that had its name."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename

import msgspec

from orchestrator.engine.audit.holdings import Holdings, folder_of
from orchestrator.engine.audit.report import Violation, first_difference
from orchestrator.journal.codec import is_record
from orchestrator.repo.history import History


def altered_records(now: Holdings, since: str) -> Iterator[Violation]:
    """An edit that has been reverted is none."""
    project, then = now.project, Holdings(now.project, since)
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
            if not says_the_same(old, new):
                hint, item = _restore(commit, path, present), basename(folder_of(present))
                yield Violation("history", present, first_difference(old, new), "this record was edited", hint, item)
    homes = {folder_of(path): folder_of(now.paths[name]) for name, (_, path, _) in first.items() if name in now.paths}
    for folder, records in lost.items():
        yield from _removed(folder, homes.get(folder), records)


def says_the_same(old: bytes | None, new: bytes | None) -> bool:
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
