"""The items that one commit holds. Unlike the catalog, this looks at no other branch, and outlasts a damaged record."""

import re
from dataclasses import replace
from posixpath import basename, dirname

from orchestrator.engine.audit.report import Violation
from orchestrator.engine.item import Item, load_item
from orchestrator.engine.logs import COMPLETE_LOG, EXECUTION_LOG
from orchestrator.engine.project import Project
from orchestrator.errors import InputError
from orchestrator.journal import codec
from orchestrator.journal.records import Record
from orchestrator.repo.git import split

_PLACED = re.compile(r"(.+?)(?::(\d+))?: (.*)", re.DOTALL)


class Holdings:
    def __init__(self, project: Project, commit: str) -> None:
        self.project, self.commit = project, commit
        listed = project.repo.git.ask("--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", project.work).out
        blobs = {path: facts.split()[2] for facts, path in (entry.split("\t", 1) for entry in split(listed))}
        self.records = {path: blob for path, blob in blobs.items() if codec.is_record(path)}
        self.paths = {basename(path): path for path in self.records}
        """By the name of a record, which stays the same when its item is archived."""
        logs = (dirname(path) for path in blobs if basename(path) == COMPLETE_LOG)
        logged = (folder for folder in logs if f"{folder}/{EXECUTION_LOG}" in blobs)
        self.folders = sorted({*map(folder_of, self.records), *logged})
        self._branch = project.repo.branch()
        self._loaded: dict[str, Item | Violation] = {}

    def is_archived(self, folder: str) -> bool:
        return folder.startswith(f"{self.project.archive}/")

    def has(self, record: Record) -> bool:
        return codec.file_name(record) in self.paths

    def load(self, folder: str) -> Item | Violation:
        if folder not in self._loaded:
            try:
                item = load_item(self.project, self._branch or "HEAD", self.commit, folder)
                self._loaded[folder] = replace(item, branch=self._branch or item.state.started.branch)
            except InputError as error:
                self._loaded[folder] = unreadable(error, folder)
        return self._loaded[folder]

    def touched(self, paths: set[str]) -> list[str]:
        """The items that have one of these paths in their folder or, while they are active, as their plan."""
        parents = {path[: slash.start()] for path in paths for slash in re.finditer("/", path)}
        return [folder for folder in self.folders if folder in parents or self._active_plan(folder) in paths]

    def changed_since(self, base: str) -> list[str]:
        return self.touched({change.path for change in self.project.repo.changes(base, self.commit)})

    def readable(self, folders: list[str]) -> list[Item]:
        return [item for item in map(self.load, folders) if isinstance(item, Item)]

    def _active_plan(self, folder: str) -> str | None:
        if self.is_archived(folder):
            return None
        # The plan of an item that cannot be read may be just what went wrong.
        return item.plan_path if isinstance(item := self.load(folder), Item) else item.file


def folder_of(record_path: str) -> str:
    return dirname(dirname(record_path))


def path_of(item: Item, record: Record) -> str:
    return codec.file_path(item.folder, record)


def unreadable(error: InputError, folder: str) -> Violation:
    """What stops every other command is a finding here."""
    if missing := re.fullmatch(r"the plan (.+) is no longer on branch .*", error.message):
        return Violation("record", missing[1], 1, "the item's plan is gone", error.hint, basename(folder))
    placed = _PLACED.fullmatch(error.message)
    file, line, message = placed.groups() if placed else (folder, None, error.message)
    return Violation("record", file, int(line or 1), message, error.hint, basename(folder))
