"""`report` and `index`: a page about one item, and a table of all. Each is made afresh when it is asked for.

Nothing reads the index and no run writes it, so it causes no conflict.
"""

import os
import posixpath
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Struct

from orchestrator.errors import InputError
from orchestrator.items.item import Item
from orchestrator.items.logs import COMPLETE_LOG, EXECUTION_LOG
from orchestrator.items.new import as_it_stands
from orchestrator.items.order import ItemOrder, ListedItem
from orchestrator.items.project import Project
from orchestrator.items.target import resolve, resolve_in
from orchestrator.plan.ids import read_ref
from orchestrator.render.markdown import Markdown
from orchestrator.render.templates import SIGNATURE, Pages
from orchestrator.repo.folders import make_local
from orchestrator.status.overview import ItemRow, row_of, status_in_turn
from orchestrator.status.report import render_page

_HEAD_BYTES = 1024

INDEX = "INDEX.md"


class Hyperlink(NamedTuple):
    text: str
    address: Markdown | None


class IndexRow(NamedTuple):
    row: ItemRow
    ref: Hyperlink | None
    files: list[Hyperlink]


class Indexed(Struct):
    path: str
    items: int
    changed: bool


class ReportPage:
    def __init__(self, project: Project, target: str | None) -> None:
        found = resolve(project, target)
        self.item = as_it_stands(project, found).id
        self._project = project
        # Named once, so that the page stays with this item when it is archived or another starts.
        self._target = target or (found.id if isinstance(found, Item) else str(found.path))
        self._pages = Pages(project.root / project.settings.folders.templates)

    def page(self, *, live: bool = False) -> bytes:
        order = ItemOrder(self._project)
        found = resolve_in(order.store, self._target)
        return render_page(self._pages, as_it_stands(self._project, found), status_in_turn(order, found), live=live)

    def save(self, file: Path | None) -> Path:
        """With no `file`, in the folder that git ignores."""
        if file is None:
            make_local(self._project.local)
            file = self._project.local / f"{self.item}.html"
        _require_free(file)
        page, file = self.page(), file.resolve()
        draft = file.with_name(f".phasegate-report-{os.getpid()}")
        try:
            draft.write_bytes(page)
            draft.replace(file)
        except OSError as error:
            hint = "Give --output a file in a folder that exists, and that you can write to."
            raise InputError("bad-output", f"{file} cannot be written: {error.strerror}", hint=hint) from None
        finally:
            if draft.exists():
                draft.unlink()
        return file


def _require_free(file: Path) -> None:
    if not file.exists():
        return
    if file.is_file():
        with file.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
        if not head or (head.startswith(b"<!doctype html>") and SIGNATURE.encode() in head):
            return
    hint = "Give --output a new file's name, such as report.html. Only an earlier report is replaced."
    raise InputError("not-a-report", f"{file} exists, and is not a report", hint=hint)


def write_index(project: Project) -> Indexed:
    project.require_person("index")
    order, path = ItemOrder(project), f"{project.work}/{INDEX}"
    lines = [_line(order, entry) for entry in order.entries]
    active = [line for line in lines if line.row.standing not in ("complete", "abandoned")]
    abandoned = [line for line in lines if line.row.standing == "abandoned"]
    complete = sorted((line for line in lines if line.row.standing == "complete"), key=_month, reverse=True)
    text = project.templates.document(INDEX, active=active, complete=complete, abandoned=abandoned)
    file = project.root / path
    if changed := not file.is_file() or file.read_bytes() != text:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text)
    return Indexed(path, len(lines), changed)


def _line(order: ItemOrder, entry: ListedItem) -> IndexRow:
    project, row = order.project, row_of(order, entry)
    try:
        found = order.open(entry)
    except InputError:
        return IndexRow(row, None, [])
    paths = {"plan": found.plan_path if isinstance(found, Item) else project.relative(found.path) or ""}
    paths |= {"log": f"{row.folder}/{EXECUTION_LOG}", "result": f"{row.folder}/{COMPLETE_LOG}"}
    # A relative link cannot reach another branch, and this branch's draft of the plan is not the item's.
    is_here = not entry.place or entry.place.here
    files = [
        Hyperlink(name, Markdown(quote(posixpath.relpath(path, project.work))))
        for name, path in paths.items()
        if is_here and (project.root / path).is_file()
    ]
    ref = read_ref(found.plan.front.ref)
    return IndexRow(row, Hyperlink(ref.name, Markdown(ref.link) if ref.link else None) if ref else None, files)


def _month(line: IndexRow) -> str:
    return posixpath.dirname(line.row.folder)
