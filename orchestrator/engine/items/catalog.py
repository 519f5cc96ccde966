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


class Place(NamedTuple):
    branch: str
    """Empty for a detached HEAD."""
    tip: str
    folder: str
    started: Started
    archived: bool
    here: bool
    """Whether the checked-out commit has a copy too."""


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

    def load(self, place: Place) -> Item:
        return load_item(self.project, place.branch or place.started.branch, place.tip, place.folder)

    def active(self) -> list[Place]:
        names = {_name(folder) for _, tip in self._tips for folder, _ in self._walk(tip, self.project.work)}
        return [place for place in self.places(names.__contains__) if not place.archived]

    def places(self, wanted: Callable[[str], bool] = bool) -> list[Place]:
        """Every item, active or archived, whose folder has a `wanted` name."""
        copies: dict[str, list[tuple[tuple[int, bool], Place]]] = {}
        for index, (branch, tip) in enumerate(self._tips):
            for folder, tree, archived in self._folders(tip):
                if wanted(_name(folder)) and (journal := self._journal(tree, folder)):
                    at_home = branch == journal.started.branch and not archived
                    place = Place(branch, tip, folder, journal.started, archived, here=index == 0)
                    copies.setdefault(journal.uid, []).append(((journal.length, at_home), place))
        return [max(each, key=lambda copy: copy[0])[1]._replace(here=each[0][1].here) for each in copies.values()]

    @cached_property
    def _tips(self) -> list[tuple[str, str]]:
        """HEAD, then each local branch, then the item branches that only a remote has."""
        repo = self.project.repo
        tips = {repo.branch() or "": self._objects.id("HEAD") or "HEAD"}
        for ref, commit in repo.refs(HEADS, f"refs/remotes/*/{BRANCH_PREFIX}*").items():
            tips.setdefault(ref.removeprefix(HEADS) if ref.startswith(HEADS) else ref.split("/", 3)[3], commit)
        return list(tips.items())

    def _folders(self, tip: str) -> Iterator[tuple[str, str, bool]]:
        for folder, tree in self._walk(tip, self.project.work):
            yield folder, tree, False
        for year, months in self._subfolders(f"{tip}:{self.project.archive}").items():
            for month, items in self._subfolders(months).items():
                for name, tree in self._subfolders(items).items():
                    yield f"{self.project.archive}/{year}/{month}/{name}", tree, True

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
