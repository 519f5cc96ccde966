"""Reads commits, trees and blobs through one long-lived `git cat-file`."""

import os
import threading
import weakref
from collections.abc import Collection, Iterator
from typing import NamedTuple

from orchestrator.repo.git import Git, GitError, Result
from orchestrator.text import sha256


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def is_folder(self) -> bool:
        return self.mode == "40000"


class Objects:
    def __init__(self, git: Git) -> None:
        self._process = git.open("cat-file", "--batch")
        self._lock = threading.Lock()
        weakref.finalize(self, self._process.communicate)

    def id(self, name: str) -> str | None:
        return self._read(name)[0] or None

    def blob(self, name: str) -> bytes | None:
        """`name` is an id, or `REVISION:PATH`."""
        _, kind, data = self._read(name)
        return data if kind == "blob" else None

    def tree(self, name: str) -> dict[str, Entry]:
        """A folder's entries; none where there is no such folder."""
        tree_id, kind, data = self._read(name)
        entries, start = {}, 0
        while kind == "tree" and start < len(data):
            nul = data.index(b"\0", start)
            mode, _, entry = os.fsdecode(data[start:nul]).partition(" ")
            start = nul + 1 + len(tree_id) // 2
            entries[entry] = Entry(mode, data[nul + 1 : start].hex())
        return entries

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

    def _read(self, name: str) -> tuple[str, str, bytes]:
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        if "\n" in name:
            return "", "", b""
        with self._lock:
            process.stdin.write(os.fsencode(name) + b"\n")
            process.stdin.flush()
            header = os.fsdecode(process.stdout.readline())
            if not header:
                raise GitError("cat-file", Result(1, "", os.fsdecode(process.stderr.read())))
            object_id, *fields = header.split()
            if len(fields) != 2 or not fields[1].isdecimal():
                return "", "", b""
            return object_id, fields[0], process.stdout.read(int(fields[1]) + 1)[:-1]
