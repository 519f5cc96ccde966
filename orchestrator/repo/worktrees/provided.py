"""The note of what one worktree was given beside its tree, and whether all of that is still as it was given.

To look at 30,000 files takes longer than all the rest of a landing. On Linux the kernel tells us if any was touched.
"""

import json
import sys
import weakref
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestrator.process.environment import SLOT_PREFIX
from orchestrator.repo.worktrees.sources import FOLDER, Sign, walk

_WORTH_WATCHING = 500
_MOST_WATCHES = Path("/proc/sys/fs/inotify/max_user_watches")


class Provided:
    """It outlives a lease, and another process may have the worktree between two of ours."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._note = folder, folder.with_suffix(".stock")
        self._read = dict[str, Sign]()
        self._watched, self._root_inodes = dict[str, Sign](), list[int]()
        self._use("", {})

    def refresh(self) -> None:
        if self._read != (now := self._sign_of_note()):
            self._use("", {})
            with suppress(FileNotFoundError, ValueError):
                self._use(*json.loads(self._note.read_bytes()))
            self._read = now

    def keep(self, key: str, files: dict[str, Sign]) -> None:
        self._use(key, files)
        self._note.write_text(json.dumps([key, files]))
        self._read = self._sign_of_note()

    def _use(self, key: str, files: dict[str, Sign]) -> None:
        self.key, self.files, self._is_watched = key, files, False
        self.roots = [path for path in files if path.rpartition("/")[0] not in files]

    def _sign_of_note(self) -> dict[str, Sign]:
        return dict(walk(self._note.parent, self._note.name))

    def is_untouched(self) -> bool:
        """False wherever that is not known."""
        with suppress(OSError):
            # No event says that a folder above a root was swapped for another.
            self._is_watched = self._is_watched and not self._events.read(0) and self._root_inodes == self._inodes()
            return self._is_watched
        return False

    def watch(self) -> None:
        """Call it once the files are known to be as noted."""
        with suppress(OSError):
            if self._may_watch():
                self._events.read(0)
                self._add_watches()
                self._root_inodes, self._is_watched = self._inodes(), True

    def _may_watch(self) -> bool:
        """Editors draw on the same allowance, so only the worktrees that fit into half of it are watched."""
        if sys.platform != "linux" or len(self.files) < _WORTH_WATCHING:
            return False
        worktrees = int(self._folder.name.removeprefix(SLOT_PREFIX)) + 1
        return len(self.files) * worktrees <= int(_MOST_WATCHES.read_text()) // 2

    def _add_watches(self) -> None:
        """On each file too, since its folder hears nothing of a write through a hard link."""
        from inotify_simple import flags

        writes = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB | flags.CREATE | flags.DELETE
        moves = flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF | flags.DELETE_SELF
        mask = int(writes | moves | flags.DONT_FOLLOW)
        for path, sign in self.files.items():
            if sign == FOLDER or self._watched.get(path) != sign:
                self._events.add_watch(f"{self._folder}/{path}", mask)
        self._watched = self.files

    def _inodes(self) -> list[int]:
        return [(self._folder / root).lstat().st_ino for root in self.roots]

    @cached_property
    def _events(self) -> Any:
        from inotify_simple import INotify

        weakref.finalize(self, (events := INotify()).close)
        return events
