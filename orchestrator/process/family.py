"""The processes that one command started, wherever they have got to.

Agents start commands in groups and sessions of their own, and a daemon outlives its parent. So a process belongs if
its parent does, if it has the command's session or mark, or if it prints into the command's output.
"""

import os
import signal
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

import psutil

_GRACE_SECONDS = 3
_STDOUT_AND_STDERR = (1, 2)


class Family:
    def __init__(self, outputs: Collection[Path] = (), mark: str = "") -> None:
        """Make it before the command starts. With the `mark` of an earlier command, older processes can belong."""
        self.mark = mark or f"PHASEGATE_MARK_{os.urandom(8).hex().upper()}"
        """The name of a variable for the command's environment, which its processes inherit."""
        self.strangers: set[psutil.Process] = set()
        """Those that appeared meanwhile, and that nothing shows to be ours."""
        self._outputs = {str(path.resolve()) for path in outputs}
        self._members: set[psutil.Process] = set()
        self._session: int | None = None
        self._judged = {os.getpid()} if mark else set(psutil.pids())

    def lead(self, process: psutil.Process) -> None:
        """`process` is the command itself."""
        self._session = process.pid
        self._add(process)

    def _add(self, process: psutil.Process) -> None:
        self._members.add(process)
        self._judged.add(process.pid)

    def look(self) -> None:
        """Take in the processes that are new. The sooner one is seen, the likelier it still has its parent."""
        present = set(psutil.pids())
        self._judged &= present
        self._members = {member for member in self._members if member.pid in present}
        self.strangers = {stranger for stranger in self.strangers if stranger.pid in present}
        for pid in sorted(present - self._judged):
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if self._belongs(process):
                    self._add(process)
                    self.strangers.discard(process)
                elif process in self.strangers:
                    # It is asked twice, since one that is in the middle of an exec shows no environment.
                    self._judged.add(pid)
                else:
                    self.strangers.add(process)

    def end(self) -> list[psutil.Process]:
        """Returns those that would not end."""
        for signum in (signal.SIGTERM, signal.SIGKILL):
            deadline, told = time.monotonic() + _GRACE_SECONDS, set[psutil.Process]()
            while (living := self._living()) and time.monotonic() < deadline:
                for process in living - told:
                    # psutil refuses if the pid has since gone to a process with another start time.
                    with suppress(psutil.Error):
                        process.send_signal(signum)
                told |= living
                time.sleep(0.02)
        return list(living)

    def is_marked(self, process: psutil.Process) -> bool:
        return _holds(lambda: self.mark in process.environ())

    def _living(self) -> set[psutil.Process]:
        self.look()
        return set(filter(is_alive, self._members))

    def _belongs(self, process: psutil.Process) -> bool:
        return (
            self.is_marked(process)
            or _holds(lambda: process.parent() in self._members)
            or _holds(lambda: os.getsid(process.pid) == self._session)
            or _holds(lambda: any(f.fd in _STDOUT_AND_STDERR and f.path in self._outputs for f in process.open_files()))
        )


def is_alive(process: psutil.Process) -> bool:
    # psutil's own wait would reap our child, and take its exit code from the thread that waits for it.
    return _holds(lambda: process.is_running() and process.status() != psutil.STATUS_ZOMBIE)


def works_in(process: psutil.Process, folder: Path) -> bool:
    return _holds(lambda: Path(process.cwd()).is_relative_to(folder))


def has_open(process: psutil.Process, file: Path) -> bool:
    return _holds(lambda: str(file) in (each.path for each in process.open_files()))


def _holds(fact: Callable[[], bool]) -> bool:
    """A process may be gone, or be someone else's, at any moment."""
    try:
        return fact()
    except (psutil.Error, OSError):
        return False
