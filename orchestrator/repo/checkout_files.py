"""Brings the user's checkout up to a commit of ours, touching only the files that the commit changed.

`git merge --ff-only` cannot do this job: it refuses a plan that was handed to us uncommitted, and cannot
finish after a kill.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec.structs import replace

from orchestrator.journal.evidence import Change
from orchestrator.repo.git import Git, join
from orchestrator.repo.objects import blob_id, parse_changes
from orchestrator.repo.repository import SUBMODULE, Repository
from orchestrator.text import sha256

_BLOCK = 512


def fingerprint(content: bytes) -> str:
    """The same for a file and for its blob, whose line ends differ under core.autocrlf."""
    return sha256(content.replace(b"\r\n", b"\n"))


def in_the_way(repo: Repository, old: str, changes: Sequence[Change], handed: Mapping[str, str]) -> list[str]:
    """The user's files that `changes` would overwrite: those that match neither side, and were not handed to us."""
    by_path = {change.path: change for change in changes}
    theirs = {
        staged.path
        for staged in parse_changes(repo.git.run("diff-index", "--cached", "-z", "--no-renames", old))
        if (change := by_path.get(staged.path)) and staged.new != change.new and not _is_handed(repo, staged, handed)
    }
    unlike = []
    for change in _across_case(repo, changes):
        file = repo.root / change.path
        theirs.update(path for path in _obstacles(repo, change) if path not in by_path)
        if file.is_symlink():
            if not _is_a_side(change, os.fsencode(file.readlink())):
                theirs.add(change.path)
        elif file.is_file():
            content = file.read_bytes()
            if not _is_a_side(change, content) and fingerprint(content) != handed.get(change.path):
                unlike.append(change)
    # Line ends and filters make a file differ from its blob, although nobody has changed it.
    theirs.update(c.path for c, blob in zip(unlike, _hash(repo, unlike), strict=True) if blob not in (c.old, c.new))
    return sorted(theirs)


def half_written(repo: Repository, changes: Sequence[Change]) -> dict[str, str]:
    """The fingerprints of files that hold only the beginning of their new content, as a kill can leave one."""
    files = ((change, repo.root / change.path) for change in changes)
    contents = ((change, file.read_bytes()) for change, file in files if file.is_file() and not file.is_symlink())
    return {c.path: fingerprint(data) for c, data in contents if _begins(repo, c, data)}


def update(repo: Repository, git: Git, changes: Sequence[Change]) -> None:
    """Safe to repeat. `git` holds the index."""
    removals_first = sorted(changes, key=lambda change: bool(change.new))
    entries = (f"{c.new_mode or 0} {c.new or c.old}\t{c.path}" for c in removals_first)
    git.run("update-index", "-z", "--index-info", stdin=join(entries))
    for change in changes:
        if not change.new:
            _remove(repo, change.path)
    kept = (change.path for change in changes if change.new)
    git.run("checkout-index", "--force", "--index", "-z", "--stdin", stdin=join(kept))


def _across_case(repo: Repository, changes: Sequence[Change]) -> list[Change]:
    """On a disk that ignores case, both names of a file whose case changes find it, with its old content or its new."""
    removed = {change.path.casefold(): change for change in changes if not change.new}
    found = {change.path: change for change in changes}
    for added in changes:
        if not added.old and (gone := removed.get(added.path.casefold())):
            with suppress(OSError):
                if os.path.samestat((repo.root / gone.path).lstat(), (repo.root / added.path).lstat()):
                    found |= {gone.path: replace(gone, new=added.new), added.path: replace(added, old=gone.old)}
    return list(found.values())


def _begins(repo: Repository, change: Change, data: bytes) -> bool:
    """A write is cut off between blocks. Any other length is that of a file whose end the user has deleted."""
    return len(data) % _BLOCK == 0 and (repo.objects.blob(change.new) or b"").startswith(data)


def _is_handed(repo: Repository, staged: Change, handed: Mapping[str, str]) -> bool:
    """Whether the index has nothing but what was handed to us. An entry from `git add -N` is empty."""
    if staged.path not in handed:
        return False
    content = repo.objects.blob(staged.new) if staged.new else None
    return not content or fingerprint(content) == handed[staged.path]


def _obstacles(repo: Repository, change: Change) -> Iterator[str]:
    """A file where we need a folder, or the contents of a folder where we need a file."""
    if not change.new:
        return
    for parent in PurePosixPath(change.path).parents[:-1]:
        if (repo.root / parent).is_symlink() or (repo.root / parent).is_file():
            yield str(parent)
    folder = repo.root / change.path
    if folder.is_dir() and not folder.is_symlink() and change.new_mode != SUBMODULE:
        inside = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
        yield from (path.relative_to(repo.root).as_posix() for path in inside)


def _is_a_side(change: Change, content: bytes) -> bool:
    """Whether these very bytes are its old blob or its new one."""
    return blob_id(content, like=change.old or change.new) in (change.old, change.new)


def _hash(repo: Repository, changes: Sequence[Change]) -> list[str]:
    """The ids that the files would get if they were added, with the user's filters applied."""
    if not changes:
        return []
    quoted = (change.path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") for change in changes)
    return repo.git.run("hash-object", "--stdin-paths", stdin="".join(f'"{path}"\n' for path in quoted)).split()


def _remove(repo: Repository, path: str) -> None:
    file = repo.root / path
    if file.parent.resolve() == file.parent and (file.is_symlink() or file.is_file()):
        file.unlink()
    with suppress(OSError):
        for parent in PurePosixPath(path).parents[:-1]:
            (repo.root / parent).rmdir()
