"""`index`: a table of all items, for people. Nothing reads it and no run writes it, so it causes no conflict."""

import posixpath
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Struct

from orchestrator.engine.item import Item
from orchestrator.engine.items.overview import Row, row_of
from orchestrator.engine.items.roster import Entry, Roster
from orchestrator.engine.logs import COMPLETE_LOG, EXECUTION_LOG
from orchestrator.engine.project import Project
from orchestrator.errors import InputError
from orchestrator.plan.ref import read_ref
from orchestrator.render.markdown import Markdown

INDEX = "INDEX.md"


class Link(NamedTuple):
    text: str
    address: Markdown | None


class Line(NamedTuple):
    row: Row
    ref: Link | None
    files: list[Link]


class Indexed(Struct):
    path: str
    items: int
    changed: bool


def write_index(project: Project) -> Indexed:
    project.require_person("index")
    roster, path = Roster(project), f"{project.work}/{INDEX}"
    lines = [_line(roster, entry) for entry in roster.entries]
    active = [line for line in lines if line.row.standing != "complete"]
    complete = sorted((line for line in lines if line.row.standing == "complete"), key=_month, reverse=True)
    text = project.templates.document(INDEX, active=active, complete=complete)
    file = project.root / path
    if changed := not file.is_file() or file.read_bytes() != text:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text)
    return Indexed(path, len(lines), changed)


def _line(roster: Roster, entry: Entry) -> Line:
    project, row = roster.project, row_of(roster, entry)
    try:
        found = roster.open(entry)
    except InputError:
        return Line(row, None, [])
    paths = {"plan": found.plan_path if isinstance(found, Item) else project.relative(found.path) or ""}
    paths |= {"log": f"{row.folder}/{EXECUTION_LOG}", "result": f"{row.folder}/{COMPLETE_LOG}"}
    # A relative link cannot reach another branch, and this branch's draft of the plan is not the item's.
    is_here = not entry.place or entry.place.here
    files = [
        Link(name, Markdown(quote(posixpath.relpath(path, project.work))))
        for name, path in paths.items()
        if is_here and (project.root / path).is_file()
    ]
    ref = read_ref(found.plan.front.ref)
    return Line(row, Link(ref.name, Markdown(ref.link) if ref.link else None) if ref else None, files)


def _month(line: Line) -> str:
    return posixpath.dirname(line.row.folder)
