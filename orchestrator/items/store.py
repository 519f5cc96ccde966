"""Where items are. One can be on several branches; the copy with the longest journal is the one that counts.

The journal's modules are loaded once there is an item to read: a question about a plan that has none is spared them.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from orchestrator.items.project import BRANCH_PREFIX, Project
from orchestrator.repo.repository import HEADS

if TYPE_CHECKING:
    from orchestrator.items.item import Item
    from orchestrator.journal.records import Started


Wanted = Callable[[str], object]
"""Says whether the name of an item's folder is of interest."""

_DEEPEST = 4
_ARCHIVE_DEPTH = 3


class ItemRef(NamedTuple):
    branch: str
    """Empty for a detached HEAD."""
    tip: str
    folder: str
    started: "Started"
    archived: bool
    here: bool
    """Whether the checked-out commit has a copy too."""
    uid: str
    length: int
    """The number of records in its journal."""
    abandoned: bool


class _Folder(Struct):
    """A folder on one branch, and the items in it."""

    branch: str
    folder: str
    trees: dict[str, str]
    archived: bool


class _Journal(Struct):
    uid: str
    length: int
    started: "Started"
    abandoned: bool


class Store:
    def __init__(self, project: Project) -> None:
        self.unstarted: list[Path] | None = None
        self.project = project
        self._objects = project.repo.objects
        self._journals: dict[str, _Journal | None] = {}
        self._listings: dict[str, dict[str, str]] = {}
        self._loaded: dict[tuple[str, str, str], Item] = {}

    @cached_property
    def all(self) -> list[ItemRef]:
        return self.places()

    @cached_property
    def by_branch(self) -> dict[str, list[ItemRef]]:
        """Every item, under the branch that it was started on."""
        found: dict[str, list[ItemRef]] = {}
        for place in self.all:
            found.setdefault(place.started.branch, []).append(place)
        return found

    def load(self, place: ItemRef) -> "Item":
        from orchestrator.items.item import load_item

        where = place.branch or place.started.branch, place.tip, place.folder
        if where not in self._loaded:
            self._loaded[where] = load_item(self.project, *where)
        return self._loaded[where]

    def active(self) -> list[ItemRef]:
        return [place for place in self.unarchived() if not place.abandoned]

    def unarchived(self) -> list[ItemRef]:
        names = {name for parent in self._folders if not parent.archived for name in parent.trees}
        return [place for place in self.places(names.__contains__) if not place.archived]

    def places(self, wanted: Wanted = bool) -> list[ItemRef]:
        """Every item, active or archived, whose folder has a `wanted` name."""
        copies = [(parent, name) for parent in self._folders for name in filter(wanted, parent.trees)]
        self._read_journals({parent.trees[name]: f"{parent.folder}/{name}" for parent, name in copies})
        found: dict[str, list[ItemRef]] = {}
        for parent, name in copies:
            if journal := self._journals[parent.trees[name]]:
                branch, folder, uid = parent.branch, f"{parent.folder}/{name}", journal.uid
                tip, here = self.tips[branch], branch == self.branch
                place = ItemRef(
                    branch, tip, folder, journal.started, parent.archived, here, uid, journal.length, journal.abandoned
                )
                found.setdefault(uid, []).append(place)
        return [self._best(copies) for copies in found.values()]

    def archives(self) -> dict[str, str | None]:
        """What names the content of each branch's archive."""
        return {branch: self._objects.id(f"{tip}:{self.project.archive}") for branch, tip in self.tips.items()}

    def at_home(self, place: ItemRef) -> ItemRef:
        """The copy on the item's own branch, where that still has one."""
        branch = place.started.branch
        tip = self.tips.get(branch)
        return place._replace(branch=branch, tip=tip) if tip and self.holds(tip, place) else place

    def holds(self, tip: str, place: ItemRef) -> bool:
        """Whether a commit has all of an item's journal. Unlike ancestry, this is still so after a squash."""
        tree = f"{tip}:"
        for name in place.folder.split("/"):
            if not (tree := self._subfolders(tree).get(name, "")):
                return False
        self._read_journals({tree: place.folder})
        journal = self._journals[tree]
        return bool(journal and journal.uid == place.uid and journal.length >= place.length)

    @property
    def branch(self) -> str:
        """The checked-out one; empty for a detached HEAD."""
        return next(iter(self.tips))

    @cached_property
    def tips(self) -> dict[str, str]:
        """HEAD, then each local branch, then the item branches that only a remote has."""
        repo = self.project.repo
        tips = {repo.branch() or "": self._objects.id("HEAD") or "HEAD"}
        for ref, commit in repo.refs(HEADS, f"refs/remotes/*/{BRANCH_PREFIX}*").items():
            tips.setdefault(ref.removeprefix(HEADS) if ref.startswith(HEADS) else ref.split("/", 3)[3], commit)
        return tips

    def _best(self, copies: list[ItemRef]) -> ItemRef:
        best = max(copies, key=lambda copy: copy.length)
        # A finished item may be read from the base branch, but not from under another item's work.
        if not best.archived or best.branch.startswith(BRANCH_PREFIX):
            best = self.at_home(best)
        return best if best.here == copies[0].here else best._replace(here=copies[0].here)

    @cached_property
    def _folders(self) -> list[_Folder]:
        folders: list[_Folder] = []
        seen: set[tuple[str, str]] = set()
        for branch, tip in self.tips.items():
            folders += self._active(branch, self.project.work, f"{tip}:{self.project.work}", _DEEPEST)
            folders += self._archived(
                branch, self.project.archive, f"{tip}:{self.project.archive}", _ARCHIVE_DEPTH, seen
            )
        return folders

    def _archived(
        self, branch: str, folder: str, tree: str, depth: int, seen: set[tuple[str, str]]
    ) -> Iterator[_Folder]:
        """Branches share most of the archive, and the years and months that they share are walked once."""
        if depth == 1:
            yield _Folder(branch, folder, self._subfolders(tree), archived=True)
            return
        for name, subtree in self._subfolders(tree).items():
            if (entry := (f"{folder}/{name}", subtree)) not in seen:
                seen.add(entry)
                yield from self._archived(branch, *entry, depth - 1, seen)

    def _active(self, branch: str, folder: str, tree: str, depth: int) -> Iterator[_Folder]:
        """Active items may sit under parent folders."""
        for name, subtree in self._subfolders(tree).items():
            path = f"{folder}/{name}"
            if self._has_journal(subtree):
                yield _Folder(branch, folder, {name: subtree}, archived=False)
            elif depth and path != self.project.archive:
                yield from self._active(branch, path, subtree, depth - 1)

    def _has_journal(self, tree: str) -> bool:
        from orchestrator.journal import codec

        return codec.FOLDER in self._subfolders(tree)

    def _subfolders(self, tree: str) -> dict[str, str]:
        if tree not in self._listings:
            self._listings[tree] = {name: e.id for name, e in self._objects.tree(tree).items() if e.is_folder}
        return self._listings[tree]

    def _read_journals(self, folders: dict[str, str]) -> None:
        """The outline of each journal that is not yet known, given each item's tree and its folder."""
        if not (trees := [tree for tree in folders if tree not in self._journals]):
            return
        from orchestrator.journal import codec
        from orchestrator.journal.state import fold

        listings = list(self._objects.trees(f"{tree}:{codec.FOLDER}" for tree in trees))
        wanted = [codec.files_of_outline(list(entries)) for entries in listings]
        ids = (entries[name].id for entries, names in zip(listings, wanted, strict=True) for name in names)
        blobs = iter(self._objects.blobs(ids))
        for tree, entries, names in zip(trees, listings, wanted, strict=True):
            if not entries:
                self._journals[tree] = None
            else:
                folder, files = f"{folders[tree]}/{codec.FOLDER}", {name: next(blobs) or b"" for name in names}
                records, length = codec.read_outline(folder, list(entries), files)
                state = fold(records, folder)
                self._journals[tree] = _Journal(state.uid, length, state.started, bool(state.abandoned))
