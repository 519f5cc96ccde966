"""Reads commits, trees and blobs through one long-lived `git cat-file`."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from typing import IO

from msgspec import Struct

from orchestrator.repo.dialogue import Dialogue
from orchestrator.repo.git import Git
from orchestrator.text import sha256

_PIPE_HOLDS = 4096
"""Bytes, on any system. Requests of no more than this can be written before their answers are read."""

_Object = tuple[str, str, bytes]
"""Its id, kind and content, which are all empty if there is no such object."""


class Entry(Struct, frozen=True, gc=False):
    mode: str
    id: str

    @property
    def is_folder(self) -> bool:
        return self.mode == "40000"


class Objects:
    def __init__(self, git: Git) -> None:
        self._git = Dialogue(git, "cat-file", "--batch")

    def id(self, name: str) -> str | None:
        return self._read(name)[0] or None

    def blob(self, name: str) -> bytes | None:
        """`name` is an id, or `REVISION:PATH`."""
        return self.blobs([name])[0]

    def blobs(self, names: Iterable[str]) -> list[bytes | None]:
        return [data if kind == "blob" else None for _, kind, data in self._read_all(names)]

    def tree(self, name: str) -> dict[str, Entry]:
        """A folder's entries; none where there is no such folder."""
        return next(self.trees([name]))

    def trees(self, names: Iterable[str]) -> Iterator[dict[str, Entry]]:
        return map(_entries, self._read_all(names))

    def digest(self, revision: str, without: Collection[str]) -> str:
        """Names the content of a tree, leaving out some paths."""
        lines = "\0".join(self._outline(f"{revision}:", "", without))
        return sha256(os.fsencode(lines))

    def _outline(self, tree: str, prefix: str, without: Collection[str]) -> Iterator[str]:
        for name, entry in self.tree(tree).items():
            path = prefix + name
            if path in without:
                continue
            if entry.is_folder and any(other.startswith(f"{path}/") for other in without):
                yield from self._outline(entry.id, f"{path}/", without)
            else:
                yield f"{entry.mode} {entry.id} {path}"

    def _read(self, name: str) -> _Object:
        return self._read_all([name])[0]

    def _read_all(self, names: Iterable[str]) -> list[_Object]:
        """Waiting for each answer takes longer than git takes to find it, so many are asked for at once."""
        found: list[_Object] = []
        requests = bytearray()
        for name in names:
            # An empty request is answered as missing.
            request = b"\n" if "\n" in name else os.fsencode(name) + b"\n"
            if len(requests) + len(request) > _PIPE_HOLDS:
                found += self._ask(requests)
                requests.clear()
            requests += request
        return found + self._ask(requests)

    def _ask(self, requests: bytearray) -> list[_Object]:
        return self._git.ask(bytes(requests), lambda out: [_answer(out) for _ in range(requests.count(b"\n"))])


def _answer(out: IO[bytes]) -> _Object:
    if not (header := out.readline()):
        raise EOFError
    fields = header.split()
    if len(fields) != 3 or not fields[2].isdigit():
        return "", "", b""
    if len(data := out.read(int(fields[2]) + 1)) <= int(fields[2]):
        raise EOFError
    return fields[0].decode(), fields[1].decode(), data[:-1]


def _entries(tree: _Object) -> dict[str, Entry]:
    tree_id, kind, data = tree
    if kind != "tree" or not (found := re.findall(rb"(?s)(\d+) ([^\0]*)\0(.{%d})" % (len(tree_id) // 2), data)):
        return {}
    names = os.fsdecode(b"\0".join([name for _, name, _ in found])).split("\0")
    return dict(zip(names, [Entry(mode.decode(), id.hex()) for mode, _, id in found], strict=True))
