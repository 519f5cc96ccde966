"""`report`: one page about an item, made afresh each time that it is asked for."""

import os
from pathlib import Path

from orchestrator.engine.item import Item
from orchestrator.engine.items.overview import status_in_turn
from orchestrator.engine.items.request import as_it_stands
from orchestrator.engine.items.roster import Roster
from orchestrator.engine.items.target import resolve, resolve_in
from orchestrator.engine.project import Project
from orchestrator.engine.report.page import render_page
from orchestrator.errors import InputError
from orchestrator.render.html import SIGNATURE, Pages
from orchestrator.repo.local import make_local

_HEAD_BYTES = 1024


class Report:
    def __init__(self, project: Project, target: str | None) -> None:
        found = resolve(project, target)
        self.item = as_it_stands(project, found).id
        self._project = project
        # Named once, so that the page stays with this item when it is archived or another starts.
        self._target = target or (found.id if isinstance(found, Item) else str(found.path))
        self._pages = Pages(project.root / project.settings.folders.templates)

    def page(self, *, live: bool = False) -> bytes:
        roster = Roster(self._project)
        found = resolve_in(roster.catalog, self._target)
        return render_page(self._pages, as_it_stands(self._project, found), status_in_turn(roster, found), live=live)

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
