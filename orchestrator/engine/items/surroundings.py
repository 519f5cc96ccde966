"""The files and settings around a plan, as `lint` asks about them."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from orchestrator.engine.items.catalog import Catalog
from orchestrator.engine.items.target import place_of
from orchestrator.engine.project import Project
from orchestrator.errors import InputError
from orchestrator.text import read_file


class Checkout:
    def __init__(self, plan: Path, project: Project | None) -> None:
        self._plan = plan
        self._project = project
        self.checks = (*project.settings.checks, *_given_at_start(plan, project)) if project else ()

    def lacks(self, path: str) -> bool:
        """Plans often give a path from some folder further in, so the end of a tracked path will do."""
        if not self._project:
            return False
        path = os.path.normpath(path.replace("\\", "/"))
        file = self._project.root / path
        return not (self._may_read(file.parent) and os.path.lexists(file)) and path not in self._endings

    def read(self, path: str, *, beside: bool = False) -> tuple[str, bytes] | None:
        root = self._project.root if self._project else Path()
        for folder in [self._plan.parent] if beside else [root, self._plan.parent]:
            with suppress(OSError, ValueError, InputError):
                if self._may_read(file := folder / path) and file.is_file():
                    return os.path.relpath(file), read_file(file, "document")
        return None

    def _may_read(self, path: Path) -> bool:
        """What a plan names must lie in the repository or, for a plan from elsewhere, in its own folder."""
        project = self._project
        if not project or project.relative(path):
            return True
        return not project.relative(self._plan.parent) and path.resolve().is_relative_to(self._plan.parent.resolve())

    @cached_property
    def _endings(self) -> set[str]:
        paths = self._project.repo.paths("HEAD") if self._project else []
        return {path.split("/", depth)[-1] for path in paths for depth in range(1, path.count("/") + 1)}


def _given_at_start(plan: Path, project: Project) -> list[str]:
    with suppress(InputError):
        catalog = Catalog(project)
        if place := place_of(catalog, plan):
            return catalog.load(place).project_checks
    return []
