"""Each agent call is noted here the moment that it ends, and goes into the journal with the next record."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from orchestrator.engine.project import Project
from orchestrator.journal.evidence import Spend
from orchestrator.journal.state import State
from orchestrator.repo.local import make_local

_SPEND = msgspec.json.Decoder(Spend)


def note_spend(project: Project, state: State, spend: Spend) -> None:
    make_local(project.local)
    with _file(project, state).open("ab") as file:
        # The line break comes first, to part this from any line that a kill cut short.
        file.write(b"\n" + msgspec.json.encode(spend))


def unrecorded(project: Project, state: State) -> tuple[Spend, ...]:
    file, spends = _file(project, state), dict[str, Spend]()
    for spend in filter(None, map(_read, file.read_bytes().split(b"\n") if file.is_file() else ())):
        if spend.id not in state.spent:
            # A call whose answer is used again is noted again.
            spends.setdefault(spend.id, spend)
    return tuple(spends.values())


@lru_cache(maxsize=8192)
def _read(line: bytes) -> Spend | None:
    with suppress(msgspec.DecodeError):
        return _SPEND.decode(line)
    return None


def _file(project: Project, state: State) -> Path:
    return project.local / f"{state.key}.spent"
