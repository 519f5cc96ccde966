"""Tells a full disk, or a read-only or deleted folder, from other failures. Git often reports only what followed."""

import errno
import os
import shlex
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from orchestrator.errors import Paused
from orchestrator.repo.folders import cache_folder
from orchestrator.settings import LOCAL

_LEAST_BYTES = 1 << 20
_NO_ROOM = (*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), "Out of diskspace")
_NO_RIGHT = (*map(os.strerror, (errno.EROFS, errno.EACCES)), "insufficient permission")
_CUT_SHORT = ("unable to write file", "couldn't write '", "No usable temporary directory")
"""All that git or Python says of a file that it could open but not fill, as when a quota is used up."""
_AGAIN = "then run the same command again. Finished work is kept."


def require_room(folders: Iterable[Path], failure: str) -> None:
    if full := [folder for folder in folders if _is_full(folder)]:
        raise _no_room(failure, full[:1])


def disk_fault(failure: str) -> Paused | None:
    """The cause of a failure of git's or the system's, if it lies in the disk."""
    folders = [Path(), next(filter(os.path.exists, [cache_folder(), *cache_folder().parents]))]
    if (full := list(filter(_is_full, folders))) or any(words in failure for words in _NO_ROOM):
        return _no_room(failure, full or folders)
    if any(words in failure for words in _NO_RIGHT):
        hint = f"Let your user read and write there, {_AGAIN}"
        return Paused("system", f"a file or folder is read-only, or is not yours: {failure}", hint=hint)
    return _no_room(failure, folders) if any(words in failure for words in _CUT_SHORT) else None


def is_deletion(error: OSError) -> bool:
    """Whether something went missing from one of the folders that a user may clear at any time."""
    path = Path(str(error.filename))
    return isinstance(error, FileNotFoundError) and (LOCAL in path.parts or path.is_relative_to(cache_folder()))


def was_deleted(what: str, code: str = "system") -> Paused:
    return Paused(code, f"{what} was deleted while it was in use", hint="Run the same command again.")


def _no_room(failure: str, folders: Iterable[Path]) -> Paused:
    hint = f"Free some space (`df -h {shlex.join(map(str, folders))}` shows where), {_AGAIN}"
    return Paused("system", f"the disk is full: {failure}", hint=hint)


def _is_full(folder: Path) -> bool:
    with suppress(OSError):
        total, _, free = shutil.disk_usage(folder)
        # Some network file systems report no size at all.
        return free < _LEAST_BYTES <= total
    return False
