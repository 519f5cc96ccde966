"""The results that an item's checks have had on this machine, by the code and the command. Losing them costs time."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from orchestrator.proof.cases import Observation


class Memory:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def recall(self, code: str, command: str) -> Observation | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._file(code, command).read_bytes(), type=Observation)
        return None

    def keep(self, seen: Observation) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._file(seen.result.code, seen.result.command).write_bytes(msgspec.json.encode(seen))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, code: str, command: str) -> Path:
        return self._folder / hashlib.sha256(os.fsencode(f"{code} {command}")).hexdigest()[:32]
