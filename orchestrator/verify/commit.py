"""A project and its items as one commit has them, whatever the checkout says."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath
from posixpath import basename, dirname

from orchestrator.errors import InputError
from orchestrator.items.change import tips_of
from orchestrator.items.item import Item, load_item
from orchestrator.items.logs import COMPLETE_LOG, EXECUTION_LOG
from orchestrator.items.project import BRANCH_PREFIX, Project
from orchestrator.journal import codec
from orchestrator.journal.records import Record
from orchestrator.repo.git import split
from orchestrator.resources import shipped
from orchestrator.settings import FILE, Settings, read_settings
from orchestrator.verify.report import Rule, Violation, line_of
from orchestrator.workflow.loader import read_workflow
from orchestrator.workflow.model import Workflow

_PLACED = re.compile(r"(.+?)(?::(\d+))?: (.*)", re.DOTALL)


class CommittedProject(Project):
    def __init__(self, folder: Path, ref: str | None = None) -> None:
        """With no `ref`, that commit is HEAD."""
        self.ref = ref
        super().__init__(folder)

    def read_settings(self) -> None:
        self.commit = self._resolve()
        data = self.repo.objects.blob(f"{self.commit}:{FILE}")
        try:
            self.use(Settings() if data is None else read_settings(data))
        except InputError as error:
            raise InputError(error.code, f"in {self.ref or 'HEAD'}, {error.message}", hint=error.hint) from None

    def default_branch(self) -> str | None:
        """A clone that was made for CI may have it only as a remote's branch."""
        names = (self.settings.default_branch, self.repo.remote_head(), "main", "master")
        return next(
            (name for name in names if name and not name.startswith(BRANCH_PREFIX) and tips_of(self, name)), None
        )

    def defined(self, name: str) -> Workflow | None:
        """The workflow of this name: the commit's own before the shipped one."""
        objects, folder = self.repo.objects, self.settings.folders.workflows
        files = {file.stem: (file.name, file.read_bytes()) for file in shipped("workflows").glob("*.y*ml")}
        for file, entry in objects.tree(f"{self.commit}:{folder}").items():
            if PurePosixPath(file).match("*.y*ml"):
                files[PurePosixPath(file).stem] = f"{folder}/{file}", objects.blob(entry.id) or b""
        if name in files:
            return read_workflow(files[name][1], files[name][0])
        # A workflow need not be named as its file is, and the folder may hold another tool's YAML.
        return next((flow for path, data in files.values() if (flow := _read(data, path)) and flow.name == name), None)

    def _resolve(self) -> str:
        head = self.head()
        if self.repo.git.ask("rev-parse", "--is-shallow-repository").out.strip() == "true":
            hint = "git fetch --unshallow (under GitHub Actions, give actions/checkout `fetch-depth: 0`)"
            raise InputError("shallow-clone", "this clone is shallow, and an audit reads the history", hint=hint)
        if self.ref is None:
            return head
        for name in (self.ref, f"origin/{self.ref}"):
            if commit := self.repo.objects.id(f"{name}^{{commit}}"):
                return commit
        hint = "Give a branch, tag or commit that this clone has. To get the others: git fetch origin"
        raise InputError("unknown-base", f"there is no commit {self.ref!r} to audit against", hint=hint)


def _read(data: bytes, path: str) -> Workflow | None:
    try:
        return read_workflow(data, path)
    except InputError:
        return None


class CommittedItems:
    """Unlike the store, this looks at no other branch, and outlasts a damaged record."""

    def __init__(self, project: Project, commit: str) -> None:
        self.project, self.commit = project, commit
        listed = project.repo.git.ask("--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", project.work).out
        blobs = {path: facts.split()[2] for facts, path in (entry.split("\t", 1) for entry in split(listed))}
        self.records = {path: blob for path, blob in blobs.items() if codec.holds_records(path)}
        self.paths = {basename(path): path for path in self.records}
        """By the name of a file of records, which stays the same when its item is archived."""
        logs = (dirname(path) for path in blobs if basename(path) == COMPLETE_LOG)
        logged = (folder for folder in logs if f"{folder}/{EXECUTION_LOG}" in blobs)
        self.folders = sorted({*map(folder_of, self.records), *logged})
        self._branch = project.repo.branch()
        self._loaded: dict[str, Item | Violation] = {}

    def is_archived(self, folder: str) -> bool:
        return folder.startswith(f"{self.project.archive}/")

    def has(self, item: Item, record: Record) -> bool:
        trace = item.state.trace_of(record)
        path = self.paths.get(trace.file)
        return path is not None and trace.is_in(self.project.repo.objects.blob(self.records[path]))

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


def place_of_record(item: Item, record: Record, sign: str = "") -> tuple[str, int]:
    """Its file and line. In a file of its own, that is the line that has `sign`."""
    path = f"{item.folder}/{codec.FOLDER}/{codec.file_name(item.state.uid, record)}"
    data = item.read(path) or b""
    stored = codec.stored_in(path, data).get(record.id)
    return path, stored.line if stored else line_of(data, sign)


def at_record(rule: Rule, item: Item, record: Record, message: str, hint: str, sign: str = "") -> Violation:
    return Violation(rule, *place_of_record(item, record, sign), message, hint, item.id)


def unreadable(error: InputError, folder: str) -> Violation:
    """What stops every other command is a finding here."""
    if missing := re.fullmatch(r"the plan (.+) is no longer on branch .*", error.message):
        return Violation("record", missing[1], 1, "the item's plan is gone", error.hint, basename(folder))
    placed = _PLACED.fullmatch(error.message)
    file, line, message = placed.groups() if placed else (folder, None, error.message)
    return Violation("record", file, int(line or 1), message, error.hint, basename(folder))
