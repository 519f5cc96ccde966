"""Where items are. One can be on several branches; the copy with the longest journal is the one that counts."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from orchestrator.engine.item import Item, load_item
from orchestrator.engine.project import BRANCH_PREFIX, Project
from orchestrator.journal import codec
from orchestrator.journal.records import Started
from orchestrator.repo.repository import HEADS

_DEEPEST = 4
_ARCHIVE_DEPTH = 3


class Place(NamedTuple):
    branch: str
    """Empty for a detached HEAD."""
    tip: str
    folder: str
    started: Started
    archived: bool
    here: bool
    """Whether the checked-out commit has a copy too."""
    uid: str
    length: int
    """The number of records in its journal."""


class _Copy(NamedTuple):
    branch: str
    folder: str
    tree: str
    archived: bool


class _Journal(NamedTuple):
    uid: str
    length: int
    started: Started


class Catalog:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._objects = project.repo.objects
        self._journals: dict[str, _Journal | None] = {}
        self._listings: dict[str, dict[str, str]] = {}

    @cached_property
    def all(self) -> list[Place]:
        return self.places()

    @cached_property
    def by_branch(self) -> dict[str, list[Place]]:
        """Every item, under the branch that it was started on."""
        found: dict[str, list[Place]] = {}
        for place in self.all:
            found.setdefault(place.started.branch, []).append(place)
        return found

    def load(self, place: Place) -> Item:
        return load_item(self.project, place.branch or place.started.branch, place.tip, place.folder)

    def active(self) -> list[Place]:
        names = {_name(copy.folder) for copy in self._copies if not copy.archived}
        return [place for place in self.places(names.__contains__) if not place.archived]

    def places(self, wanted: Callable[[str], bool] = bool) -> list[Place]:
        """Every item, active or archived, whose folder has a `wanted` name."""
        found: dict[str, list[Place]] = {}
        here = next(iter(self.tips))
        for branch, folder, tree, archived in self._copies:
            if wanted(_name(folder)) and (journal := self._journal(tree, folder)):
                started, uid, length = journal.started, journal.uid, journal.length
                place = Place(branch, self.tips[branch], folder, started, archived, branch == here, uid, length)
                found.setdefault(uid, []).append(place)
        return [self._best(each)._replace(here=each[0].here) for each in found.values()]

    def at_home(self, place: Place) -> Place:
        """The copy on the item's own branch, where that still has one."""
        branch = place.started.branch
        tip = self.tips.get(branch)
        return place._replace(branch=branch, tip=tip) if tip and self.holds(tip, place) else place

    def holds(self, tip: str, place: Place) -> bool:
        """Whether a commit has all of an item's journal. Unlike ancestry, this is still so after a squash."""
        tree = f"{tip}:"
        for name in place.folder.split("/"):
            if not (tree := self._subfolders(tree).get(name, "")):
                return False
        journal = self._journal(tree, place.folder)
        return bool(journal and journal.uid == place.uid and journal.length >= place.length)

    @cached_property
    def tips(self) -> dict[str, str]:
        """HEAD, then each local branch, then the item branches that only a remote has."""
        repo = self.project.repo
        tips = {repo.branch() or "": self._objects.id("HEAD") or "HEAD"}
        for ref, commit in repo.refs(HEADS, f"refs/remotes/*/{BRANCH_PREFIX}*").items():
            tips.setdefault(ref.removeprefix(HEADS) if ref.startswith(HEADS) else ref.split("/", 3)[3], commit)
        return tips

    def _best(self, copies: list[Place]) -> Place:
        best = max(copies, key=lambda copy: copy.length)
        # A finished item may be read from the base branch, but not from under another item's work.
        return best if best.archived and not best.branch.startswith(BRANCH_PREFIX) else self.at_home(best)

    @cached_property
    def _copies(self) -> list[_Copy]:
        copies: list[_Copy] = []
        seen: set[tuple[str, str]] = set()
        for branch, tip in self.tips.items():
            copies += (_Copy(branch, folder, tree, False) for folder, tree in self._walk(tip, self.project.work))
            archived = self._unseen(self.project.archive, f"{tip}:{self.project.archive}", _ARCHIVE_DEPTH, seen)
            copies += (_Copy(branch, folder, tree, True) for folder, tree in archived)
        return copies

    def _unseen(self, folder: str, tree: str, depth: int, seen: set[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        """Archived items. Branches share most of the archive, and what they share is walked once."""
        for name, subtree in self._subfolders(tree).items():
            if (entry := (f"{folder}/{name}", subtree)) not in seen:
                seen.add(entry)
                yield from self._unseen(*entry, depth - 1, seen) if depth > 1 else [entry]

    def _walk(self, tip: str, folder: str, depth: int = _DEEPEST) -> Iterator[tuple[str, str]]:
        """Active items, which may sit under parent folders."""
        for name, tree in self._subfolders(f"{tip}:{folder}").items():
            path = f"{folder}/{name}"
            if codec.FOLDER in self._subfolders(tree):
                yield path, tree
            elif depth and path != self.project.archive:
                yield from self._walk(tip, path, depth - 1)

    def _subfolders(self, tree: str) -> dict[str, str]:
        if tree not in self._listings:
            self._listings[tree] = {name: e.id for name, e in self._objects.tree(tree).items() if e.is_folder}
        return self._listings[tree]

    def _journal(self, tree: str, folder: str) -> _Journal | None:
        if tree not in self._journals:
            self._journals[tree] = self._read_journal(tree, f"{folder}/{codec.FOLDER}")
        return self._journals[tree]

    def _read_journal(self, tree: str, path: str) -> _Journal | None:
        if not (entries := self._objects.tree(f"{tree}:{codec.FOLDER}")):
            return None
        first = next((name for name in entries if name.endswith(".json")), None)
        record = codec.decode(self._objects.blob(entries[first].id) or b"", f"{path}/{first}") if first else None
        if not record or not isinstance(record.event, Started):
            raise codec.damaged(path, "the record that started this item is missing")
        return _Journal(record.id, len(entries), record.event)


def _name(folder: str) -> str:
    return folder.rpartition("/")[2]
