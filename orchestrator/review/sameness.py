"""Compares a change with one that was judged on another base, as `git range-diff` compares two series."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from posixpath import basename, dirname

from orchestrator.journal.evidence import Change
from orchestrator.repo.git import Git, join
from orchestrator.repo.merging import MergedFile, merge_file
from orchestrator.repo.objects import blob_id
from orchestrator.repo.repository import SUBMODULE, Repository

_LABELS = ("as it was reviewed", "the old base", "the new base")


def as_judged(repo: Repository, files: Iterable[Change], judged: Iterable[Change]) -> tuple[Change, ...]:
    """`files`, with the judged change in place of each that is the same but for what the base did to its file."""
    earlier = {change.path: change for change in judged}
    return tuple(then if (then := earlier.get(now.path)) and _is_same(repo, then, now) else now for now in files)


def _is_same(repo: Repository, then: Change, now: Change) -> bool:
    if then.old == now.old or (then.old_mode, then.new_mode) != (now.old_mode, now.new_mode):
        return False
    return on_older_base(repo, now.old, now.new, then.old) == then.new != ""


def on_older_base(repo: Repository, base: str, result: str, older: str) -> str:
    """The blob that git, unaided, merges with `base` to give `result`, where both set out from `older`.

    Empty if there is none. It is worked out backwards, since a rebase or a squash may have left no copy of it.
    """
    old, new, oldest = repo.objects.blobs([base, result, older])
    if old is None or new is None or oldest is None or not (back := merge_file(repo, new, old, oldest)):
        return ""
    # Forwards too, or a result that had dropped the base's own change would count.
    is_exact = back.is_clean and merge_file(repo, back.content, oldest, old) == MergedFile(new, is_clean=True)
    return blob_id(back.content, like=base) if is_exact else ""


def can_replay(repo: Repository, judged: Iterable[Change]) -> bool:
    blobs = (
        blob
        for each in judged
        for blob in (each.old, each.new)
        if blob and SUBMODULE not in (each.old_mode, each.new_mode)
    )
    return all(map(repo.objects.id, blobs))


def replayed_on(repo: Repository, base: str, judged: Iterable[Change]) -> str:
    """The tree of `base` with the judged changes. Where one conflicts, it has markers, so a diff shows the settling.

    A file that can have none, being binary or deleted, stays as the base has it, so a diff shows what the base lost.
    """
    entries = []
    for change in judged:
        entry = repo.objects.tree(f"{base}:{dirname(change.path)}").get(basename(change.path))
        if (present := entry.id if entry else "") == change.old:
            entries.append(f"{change.new_mode or 0} {change.new or change.old}\t{change.path}")
        elif blob := _merged(repo, change, present):
            entries.append(f"{change.new_mode} {blob}\t{change.path}")
    with tempfile.TemporaryDirectory() as folder:
        git = Git(repo.root, index=Path(folder, "index"), config=repo.git.config)
        git.run("read-tree", base)
        git.run("update-index", "--add", "--replace", "-z", "--index-info", stdin=join(entries))
        return git.run("write-tree")


def _merged(repo: Repository, judged: Change, base: str) -> str:
    ours, old, theirs = repo.objects.blobs([judged.new, judged.old, base])
    if ours is None or theirs is None or not (merged := merge_file(repo, ours, old or b"", theirs, _LABELS)):
        return ""
    return repo.git.run("hash-object", "-w", "--no-filters", "--stdin", stdin=os.fsdecode(merged.content))
