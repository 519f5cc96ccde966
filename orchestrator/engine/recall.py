"""Large plans as they were last read. Reading one takes longer than all the rest of `next`.

Only questions are answered from here. Whatever runs a check or lands a commit reads the plan itself.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import msgspec

from orchestrator.plan import model
from orchestrator.plan.model import Plan
from orchestrator.repo.cache import cache_folder

_WORTH_KEEPING = 16 * 1024
_SLOTS = 32
_recalling = ContextVar("recalling", default=False)


@contextmanager
def recalling() -> Iterator[None]:
    token = _recalling.set(True)
    try:
        yield
    finally:
        _recalling.reset(token)


def read_plan(data: bytes, name: str, *, may_be_empty: bool = False) -> Plan:
    """The reader's answer. Inside `recalling`, an earlier answer for exactly these bytes will do."""
    if not _recalling.get() or len(data) < _WORTH_KEEPING:
        return _read(data, name, may_be_empty)
    label = os.fsencode(f"{Path.cwd()} {name} {may_be_empty}")
    slot = cache_folder() / "plans" / str(zlib.crc32(label) % _SLOTS)
    key = msgspec.msgpack.encode([label, _reader_version(), data])
    with suppress(OSError, ValueError, msgspec.MsgspecError):
        if (kept := slot.read_bytes()).startswith(key):
            return msgspec.msgpack.decode(memoryview(kept)[len(key) :], type=Plan)
    plan = _read(data, name, may_be_empty)
    with suppress(OSError, ValueError, msgspec.MsgspecError):
        _keep(slot, key + msgspec.msgpack.encode(plan))
    return plan


def _read(data: bytes, name: str, may_be_empty: bool) -> Plan:
    from orchestrator.plan import reader

    return reader.read_plan(data, name, may_be_empty=may_be_empty)


def _reader_version() -> int:
    """Changes with an upgrade, and with an edit to a checkout."""
    with os.scandir(Path(model.__file__).parent) as files:
        return max(file.stat().st_ctime_ns for file in files if file.name.endswith(".py"))


def _keep(slot: Path, data: bytes) -> None:
    slot.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = slot.with_suffix(f".{os.getpid()}")
    try:
        partial.write_bytes(data)
        partial.replace(slot)
    finally:
        partial.unlink(missing_ok=True)
