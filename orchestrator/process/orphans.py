"""A note beside each worktree of who works in it, for the run that comes after a kill."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from orchestrator.errors import Paused
from orchestrator.process.family import Family, is_alive, works_in

_TICK = 0.005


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


class Note(msgspec.Struct):
    mark: str
    leader: Recorded | None = None


def note_command(folder: Path, family: Family, leader: psutil.Process | None = None) -> None:
    note = Note(family.mark, Recorded.of(leader) if leader else None)
    folder.with_suffix(".pid").write_bytes(msgspec.json.encode(note))


def end_command(folder: Path, family: Family) -> None:
    if survivors := family.end():
        raise _doubt(folder, survivors[0], "will not end")
    if lodgers := [process for process in family.strangers if works_in(process, folder)]:
        recorded = [*_lodgers(folder), *_recorded(lodgers)]
        folder.with_suffix(".lodgers").write_bytes(msgspec.json.encode(recorded))
    # A note that stays does no harm, but an error here would cost the command's result.
    with suppress(OSError):
        folder.with_suffix(".pid").unlink()


def has_lodger(folder: Path) -> bool:
    """Whether a process that came while a command ran is still there. It may be the user's, so it gets no signal."""
    return any(works_in(process, folder) for each in _lodgers(folder) if (process := each.same()))


def end_orphans(folder: Path) -> None:
    """End what a killed run left working in `folder`."""
    file = folder.with_suffix(".pid")
    try:
        note = msgspec.json.decode(file.read_bytes(), type=Note)
    except FileNotFoundError:
        return
    except msgspec.DecodeError:
        for process in psutil.process_iter():
            if works_in(process, folder):
                raise _doubt(folder, process, "may be an agent, but the note of it is damaged") from None
        file.unlink()
        return
    family = Family(mark=note.mark)
    if note.leader and (leader := note.leader.same()):
        family.lead(leader)
    elif note.leader:
        with suppress(psutil.Error, ValueError):
            holder = psutil.Process(note.leader.pid)
            if family.is_marked(holder) or works_in(holder, folder):
                raise _doubt(folder, holder, "may be its agent, but has another start time than was noted")
    end_command(folder, family)


def _lodgers(folder: Path) -> list[Recorded]:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(folder.with_suffix(".lodgers").read_bytes(), type=list[Recorded])
    return []


def _recorded(processes: Iterable[psutil.Process]) -> Iterable[Recorded]:
    for process in processes:
        with suppress(psutil.Error):
            yield Recorded.of(process)


def _doubt(folder: Path, process: psutil.Process, why: str) -> Paused:
    return Paused(
        "process-in-doubt",
        f"a run has left process {process.pid} in {folder}, which {why}; no other agent starts beside it",
        hint=f"Look at it with `ps -fp {process.pid}`. End it, or let it finish, then run again.",
    )
