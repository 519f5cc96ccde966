"""Reads and compares commits, trees and blobs, through a `git cat-file` and a `git diff-tree` that stay."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import IO, TYPE_CHECKING

from msgspec import Struct

from orchestrator.repo.git import BatchProcess, Git, split
from orchestrator.text import pattern, sha256

if TYPE_CHECKING:
    from orchestrator.journal.evidence import Change

_PIPE_HOLDS = 4096
"""Bytes, on any system. Requests of no more than this can be written before their answers are read."""

_BY_ID = pattern(r"((?:[0-9a-f]{40}|[0-9a-f]{64})\^??)(?:\^\{tree\}|:(.*))?")
_MOST_KEPT, _LARGEST_KEPT = 64, 1 << 16

_Object = tuple[str, str, bytes]
"""Its id, kind and content, which are all empty if there is no such object."""


class TreeEntry(Struct, frozen=True, gc=False):
    mode: str
    id: str

    @property
    def is_folder(self) -> bool:
        return self.mode == "40000"


class Objects:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._cat_file = BatchProcess(git, "cat-file", "--batch")
        self._recent: dict[str, _Object] = {}
        self._last_changes: tuple[tuple[str, str], tuple[Change, ...]] = ("", ""), ()

    def id(self, name: str) -> str | None:
        return self._read(name)[0] or None

    def blob(self, name: str) -> bytes | None:
        """`name` is an id, or `REVISION:PATH`."""
        _, kind, data = self._read(name)
        return data if kind == "blob" else None

    def blobs(self, names: Iterable[str]) -> list[bytes | None]:
        return [data if kind == "blob" else None for _, kind, data in self._read_all(names)]

    def tree(self, name: str) -> dict[str, TreeEntry]:
        """A folder's entries; none where there is no such folder."""
        return _entries(self._read(name))

    def trees(self, names: Iterable[str]) -> Iterator[dict[str, TreeEntry]]:
        return map(_entries, self._read_all(names))

    def digest(self, revision: str, without: Collection[str]) -> str:
        """Names the content of a tree, leaving out some paths."""
        lines = "\0".join(self._outline(f"{revision}:", "", without))
        return sha256(os.fsencode(lines))

    def changes(self, old_tree: str, new_tree: str) -> "list[Change]":
        if old_tree == new_tree:
            return []
        if (last := self._last_changes)[0] == (old_tree, new_tree):
            return list(last[1])
        # Git echoes a line that names no object, and so the empty one marks the end of its answer.
        answer = self._diff_tree.ask(f"{old_tree} {new_tree}\n\n".encode(), _whole_answer)
        changes = parse_changes(os.fsdecode(answer.partition(b"\n")[2][:-1]))
        self._last_changes = (old_tree, new_tree), tuple(changes)
        return changes

    @cached_property
    def _diff_tree(self) -> BatchProcess:
        return BatchProcess(self._git, "diff-tree", "--stdin", "-r", "-z", "--no-renames")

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
        """What is named by an id never changes, and a landing asks about the same few many times."""
        if found := self._recent.get(name):
            return found
        [found] = self._read_all([name])
        by_id = _BY_ID.fullmatch(name)
        # A path that a tree lacks stays missing. A commit that we lack may yet be fetched.
        if by_id and len(found[2]) < _LARGEST_KEPT and (found[0] or (by_id[2] and self.id(f"{by_id[1]}^{{tree}}"))):
            if len(self._recent) >= _MOST_KEPT:
                self._recent.clear()
            self._recent[name] = found
        return found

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
        return self._cat_file.ask(bytes(requests), lambda out: [_answer(out) for _ in range(requests.count(b"\n"))])


def parse_changes(raw: str) -> "list[Change]":
    """Reads the raw `-z` output of git's diff commands."""
    # A question about a plan that has not started loads nothing of the journal.
    from orchestrator.journal.evidence import Change

    fields = split(raw)
    changes = []
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new = (field if field.strip("0") else "" for field in summary[1:].split()[:4])
        changes.append(Change(path, old, new, old_mode, new_mode))
    return changes


def hash_name(object_id: str) -> str:
    """The object format that an id is from."""
    return "sha1" if len(object_id) == 40 else "sha256"


def blob_id(content: bytes, *, like: str) -> str:
    """In the object format of the id that it is `like`."""
    import hashlib

    blob = hashlib.new(hash_name(like), b"blob %d\0" % len(content), usedforsecurity=False)
    blob.update(content)
    return blob.hexdigest()


def _answer(out: IO[bytes]) -> _Object:
    if not (header := out.readline()):
        raise EOFError
    fields = header.split()
    if len(fields) != 3 or not fields[2].isdigit():
        return "", "", b""
    if len(data := out.read(int(fields[2]) + 1)) <= int(fields[2]):
        raise EOFError
    return fields[0].decode(), fields[1].decode(), data[:-1]


def _entries(tree: _Object) -> dict[str, TreeEntry]:
    tree_id, kind, data = tree
    if kind != "tree" or not (found := re.findall(rb"(?s)(\d+) ([^\0]*)\0(.{%d})" % (len(tree_id) // 2), data)):
        return {}
    names = os.fsdecode(b"\0".join([name for _, name, _ in found])).split("\0")
    return dict(zip(names, [TreeEntry(mode.decode(), id.hex()) for mode, _, id in found], strict=True))


def _whole_answer(out: IO[bytes]) -> bytes:
    answer = out.readline()
    while line := out.readline():
        answer += line
        # A path may hold line breaks too, but it comes after an odd number of NULs.
        if answer.count(0) % 2 == 0:
            return answer
    raise EOFError
