"""What is slow to work out and seldom changes, kept between commands: a large plan, settings, an archive's rows.

Only questions are answered from here. Whatever runs a check or lands a commit works it out itself.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec

from orchestrator import settings
from orchestrator.plan import model
from orchestrator.plan.model import HowToRead, Plan
from orchestrator.repo.folders import cache_folder
from orchestrator.text import read_file

T = TypeVar("T")

_LARGE_PLAN = 16 * 1024
_SLOTS = 64


class Cache(NamedTuple):
    is_on: bool = False
    """It is always empty when it is off, damaged or read-only."""

    def read_plan(self, data: bytes, name: str, how: HowToRead, *, may_be_empty: bool = False) -> Plan:
        """The reader's answer. An earlier one will do, if only ticks have changed since."""
        # With the length in the label, the committed plan and an edit that was saved are both kept.
        label = f"{Path.cwd()} {name} {how} {may_be_empty} {len(data)}"
        cache = Cache(self.is_on and len(data) >= _LARGE_PLAN)
        memo = Memo(cache, label, tuple[bytes, Plan], made_by=model.__file__)
        if (kept := memo.read()) and (plan := kept[1].reticked(kept[0], data)):
            return plan
        from orchestrator.plan import reader

        plan = reader.read_plan(data, name, may_be_empty=may_be_empty, how=how)
        memo.write((data, plan))
        return plan

    def read_settings(self, file: Path) -> settings.Settings:
        """Loading the YAML parser would take a sixth of a question's time."""
        data = read_file(file, "YAML", settings.FILE)
        memo = Memo(self, str(file), settings.Settings, made_by=settings.__file__, given=data)
        if not (found := memo.read()):
            memo.write(found := settings.read_settings(data))
        return found


NO_CACHE = Cache()


class Memo(Generic[T]):
    """One kept value."""

    def __init__(self, cache: Cache, label: str, kind: type[T], *, made_by: str, given: object = None) -> None:
        """It lasts until what was `given` changes, or the code in the folder of the file that it is `made_by`."""
        self._is_on = cache.is_on
        self._label, self._kind, self._code, self._given = os.fsencode(label), kind, Path(made_by).parent, given

    def read(self) -> T | None:
        with suppress(OSError, ValueError, msgspec.MsgspecError):
            if self._is_on and (kept := self._slot().read_bytes()).startswith(key := self._key()):
                return msgspec.msgpack.decode(memoryview(kept)[len(key) :], type=self._kind)
        return None

    def write(self, value: T) -> None:
        if not self._is_on:
            return
        with suppress(OSError, ValueError, msgspec.MsgspecError):
            slot = self._slot()
            slot.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            partial = slot.with_suffix(f".{os.getpid()}")
            try:
                partial.write_bytes(self._key() + msgspec.msgpack.encode(value))
                partial.replace(slot)
            finally:
                partial.unlink(missing_ok=True)

    def _slot(self) -> Path:
        return cache_folder() / "recall" / f"{self._code.name}-{zlib.crc32(self._label) % _SLOTS}"

    def _key(self) -> bytes:
        # This changes with an upgrade, and with an edit to a checkout.
        with os.scandir(self._code) as files:
            version = max(file.stat().st_ctime_ns for file in files if file.name != "__pycache__")
        return msgspec.msgpack.encode([self._label, version, self._given])
