"""Tells a full disk or a read-only folder from other failures. Git and checks often report only what followed."""

import errno
import os
import shlex
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from orchestrator.errors import Paused
from orchestrator.repo.cache import cache_folder

_LEAST_BYTES = 1 << 20
_NO_ROOM = (*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), "Out of diskspace")
_NO_RIGHT = (*map(os.strerror, (errno.EROFS, errno.EACCES)), "insufficient permission")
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
    return None


def _no_room(failure: str, folders: Iterable[Path]) -> Paused:
    hint = f"Free some space (`df -h {shlex.join(map(str, folders))}` shows where), {_AGAIN}"
    return Paused("system", f"the disk is full: {failure}", hint=hint)


def _is_full(folder: Path) -> bool:
    with suppress(OSError):
        total, _, free = shutil.disk_usage(folder)
        # Some network file systems report no size at all.
        return free < _LEAST_BYTES <= total
    return False
