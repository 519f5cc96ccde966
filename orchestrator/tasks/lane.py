"""One clone's part in an item that several share: the claims that keep two from paying for the same work."""

import os
import socket
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress

import msgspec

from orchestrator.errors import Paused
from orchestrator.items.transaction import Transaction
from orchestrator.progress import Progress
from orchestrator.repo.remote import Remote
from orchestrator.text import one_line, sha256

GLANCE_SECONDS = 2


class _LaneClaim(msgspec.Struct):
    lane: str
    clone: str
    """One clone has one run on an item, so it can take back its own claim without waiting."""
    expires: float
    nonce: str = ""
    """Pushing a commit that is already there succeeds, so no two claims may be alike."""


class Lane:
    def __init__(self, tx: Transaction, remote: Remote) -> None:
        item, options = tx.item, tx.space.options
        self._remote, self._say, self._waits = remote, tx.say, not options.no_wait
        self._clone = sha256(socket.gethostname().encode() + os.fsencode(item.project.root))[:12]
        self._name = one_line(options.lane or f"lane-{self._clone[:6]}", 80)
        self._folder = item.state.key
        self._lease = item.project.settings.limits.lease
        self._held: dict[str, str] = {}
        self._lock = threading.Lock()
        self._known: dict[str, tuple[str, str]] = {}
        self._holders: set[str] = set()
        self._told: set[str] = set()

    @contextmanager
    def open(self) -> Iterator[None]:
        """Claims are renewed while this lasts, and given back when it ends."""
        over = threading.Event()

        def keep_alive() -> None:
            while not over.wait(self._lease / 3):
                with self._lock, suppress(Paused):
                    for name, commit in list(self._held.items()):
                        self._take(name, commit)

        threading.Thread(target=keep_alive, daemon=True).start()
        try:
            yield
        finally:
            over.set()
            with suppress(Paused):
                for name in list(self._held):
                    self.release(name)

    def look(self) -> None:
        """After each fetch."""
        self._known, self._holders = self._remote.claims(self._folder), set()

    def claim(self, name: str) -> bool:
        with self._lock:
            if name in self._held:
                return True
            commit, message = self._known.get(name, ("", ""))
            claim = _read(message)
            if claim and claim.clone != self._clone and claim.expires > time.time():
                self._holders.add(claim.lane)
                return False
            if not self._take(name, commit):
                self._holders.add("another lane")
                return False
        if claim and claim.clone != self._clone:
            self._say(Progress("warn", f"the claim of {claim.lane} has expired, so {self._name} takes its work"))
        return True

    def claim_all(self, names: Collection[str]) -> bool:
        """All of them, or none."""
        if not (has_all := all(map(self.claim, names))):
            for name in names:
                self.release(name)
        return has_all

    def keep_only(self, names: Iterable[str]) -> None:
        """The others stay behind until they expire, so that a lane which has yet to see their outcome keeps off."""
        with self._lock:
            self._held = {name: self._held[name] for name in names if name in self._held}

    def release(self, name: str) -> None:
        with self._lock:
            if commit := self._held.pop(name, None):
                self._remote.swap(f"{self._folder}/{name}", commit, None)

    def drop_all(self) -> None:
        self._remote.drop_claims(self._folder)

    def wait(self) -> bool:
        """Sit still for a moment, if other lanes have work that this one would otherwise do."""
        if not self._holders:
            return False
        others = ", ".join(sorted(self._holders))
        if not self._waits:
            raise Paused("nothing-to-claim", f"all that can start is claimed, by {others}", hint="Run again later.")
        if not self._holders <= self._told:
            self._say(Progress("info", f"waiting for {others}"))
            self._told |= self._holders
        time.sleep(GLANCE_SECONDS)
        return True

    def _take(self, name: str, old: str) -> bool:
        claim = _LaneClaim(self._name, self._clone, round(time.time() + self._lease, 1), os.urandom(5).hex())
        if commit := self._remote.swap(f"{self._folder}/{name}", old, msgspec.json.encode(claim).decode()):
            self._held[name] = commit
        else:
            self._held.pop(name, None)
        return bool(commit)


def _read(message: str) -> _LaneClaim | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(message, type=_LaneClaim)
    return None
