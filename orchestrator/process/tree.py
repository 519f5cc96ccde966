"""The processes that one command started, wherever they have got to.

Agents start commands in groups and sessions of their own, and a daemon outlives its parent. So a process belongs if
its parent does, if it has the command's session or mark, or if it prints into the command's output.

A command in a worktree is noted beside that, so that the next run can end what a killed one left there.
"""

import os
import signal
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from orchestrator.errors import Paused
from orchestrator.text import write_over

_GRACE_SECONDS = 3
_STDOUT_AND_STDERR = (1, 2)
_TICK = 0.005
_PID_NOTE, _STRAYS_NOTE = ".pid", ".lodgers"


class ProcessTree:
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
                # Oldest first, or a shell would go on to its next command when the one that it waits for ends.
                for process in sorted(living - told, key=lambda process: process.pid):
                    # psutil refuses if the pid has since gone to a process with another start time.
                    with suppress(psutil.Error):
                        process.send_signal(signum)
                told |= living
                time.sleep(0.02)
        return list(living)

    def is_marked(self, process: psutil.Process) -> bool:
        return _holds(lambda: self.mark in process.environ())

    def _add(self, process: psutil.Process) -> None:
        self._members.add(process)
        self._judged.add(process.pid)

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


class Recorded(msgspec.Struct):
    pid: int
    started: float

    @classmethod
    def of(cls, process: psutil.Process) -> "Recorded":
        # Linux counts from the boot, whose time moves whenever the clock is set.
        return cls(process.pid, process.create_time() - (psutil.boot_time() if psutil.LINUX else 0))

    def same(self) -> psutil.Process | None:
        """The process, if its start time proves that the pid is still its own."""
        with suppress(psutil.Error, ValueError):
            process = psutil.Process(self.pid)
            if abs(Recorded.of(process).started - self.started) < _TICK and is_alive(process):
                return process
        return None


class _PidNote(msgspec.Struct):
    mark: str
    leader: Recorded | None = None


def note_command(folder: Path, tree: ProcessTree, leader: psutil.Process | None = None) -> None:
    note = _PidNote(tree.mark, Recorded.of(leader) if leader else None)
    write_over(folder.with_suffix(_PID_NOTE), msgspec.json.encode(note))


def end_command(folder: Path, tree: ProcessTree) -> None:
    if survivors := tree.end():
        raise _doubt(folder, survivors[0], "will not end")
    if strays := [process for process in tree.strangers if works_in(process, folder)]:
        _note_strays(folder, strays)
    # A note that stays does no harm, but an error here would cost the command's result.
    with suppress(OSError):
        folder.with_suffix(_PID_NOTE).unlink()


def has_stray(folder: Path) -> bool:
    """Whether a process that came while a command ran is still there. It may be the user's, so it gets no signal."""
    return any(works_in(process, folder) for each in _strays(folder) if (process := each.same()))


def end_orphans(folder: Path) -> None:
    """End what a killed run left working in `folder`."""
    file = folder.with_suffix(_PID_NOTE)
    try:
        note = msgspec.json.decode(file.read_bytes(), type=_PidNote)
    except FileNotFoundError:
        return
    except msgspec.DecodeError:
        for process in psutil.process_iter():
            if works_in(process, folder):
                raise _doubt(folder, process, "may be an agent, but the note of it is damaged") from None
        file.unlink()
        return
    tree = ProcessTree(mark=note.mark)
    if note.leader and (leader := note.leader.same()):
        tree.lead(leader)
    elif note.leader:
        with suppress(psutil.Error, ValueError):
            holder = psutil.Process(note.leader.pid)
            if tree.is_marked(holder) or works_in(holder, folder):
                raise _doubt(folder, holder, "may be its agent, but has another start time than was noted")
    end_command(folder, tree)


def _strays(folder: Path) -> list[Recorded]:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(folder.with_suffix(_STRAYS_NOTE).read_bytes(), type=list[Recorded])
    return []


def _note_strays(folder: Path, processes: Iterable[psutil.Process]) -> None:
    recorded = _strays(folder)
    for process in processes:
        with suppress(psutil.Error):
            recorded.append(Recorded.of(process))
    folder.with_suffix(_STRAYS_NOTE).write_bytes(msgspec.json.encode(recorded))


def _doubt(folder: Path, process: psutil.Process, why: str) -> Paused:
    return Paused(
        "process-in-doubt",
        f"a run has left process {process.pid} in {folder}, which {why}; no other agent starts beside it",
        hint=f"Look at it with `ps -fp {process.pid}`. End it, or let it finish, then run again.",
    )
