"""`lint`: all that is wrong with some plans. It runs nothing, and needs no repository."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from orchestrator.errors import InputError
from orchestrator.items.project import Project
from orchestrator.items.store import ItemRef, Store
from orchestrator.items.target import place_named, place_of, plan_in, plan_named, project_at, resolve_in, unstarted
from orchestrator.plan.imports.detect import format_at
from orchestrator.plan.imports.reader import flaws, read_unchecked
from orchestrator.plan.lint import lint_plan
from orchestrator.plan.model import LATEST, HowToRead
from orchestrator.plan.problems import SEVERITIES, Problem, Severity
from orchestrator.text import printable, read_file

_LOCATED = re.compile(r"(.+?):(\d+): (.*)", re.DOTALL)


class LintProblem(Struct):
    file: str
    line: int
    severity: Severity
    code: str
    message: str
    hint: str
    task: str | None


class LintReport(Struct):
    plans: list[str]
    errors: int
    warnings: int
    problems: list[LintProblem]


class _Linted(Struct, frozen=True):
    path: Path
    data: bytes | None = None
    """Given where the checkout does not have the plan."""
    how: HowToRead = LATEST


def lint(folder: Path, targets: Sequence[str], ignored: Collection[str] = ()) -> LintReport:
    project = project_at(folder) if targets else Project(folder)
    plans = dict.fromkeys([_named(project, target) for target in targets] or _active(project))
    reports = [report for plan in plans for report in _reports(plan, project) if report.code not in ignored]
    errors = sum(report.severity == "error" for report in reports)
    return LintReport([_shown(str(plan.path)) for plan in plans], errors, len(reports) - errors, reports)


def _named(project: Project | None, target: str) -> _Linted:
    """A plan that cannot be read has no item to load, so it is looked for by its path and its name alone."""
    path = plan_in(Path(target))
    if path.is_file() or format_at(path):
        started = (place.started for place in (Store(project).active() if project else ()))
        own = (each.how_to_read for each in started if project and each.plan == project.relative(path))
        return _Linted(path, how=next(own, LATEST))
    if project:
        store = Store(project)
        if place := place_named(store, target):
            return _of_item(store, place)
        if file := plan_named(project, target):
            return _Linted(Path(os.path.relpath(file)))
        resolve_in(store, target)
    raise InputError("missing-plan", f"there is no plan at {target}", hint="Give the path of a Markdown plan.")


def _active(project: Project | None) -> list[_Linted]:
    assert project
    store = Store(project)
    plans = [_of_item(store, place) for place in store.active()]
    plans += (_Linted(Path(os.path.relpath(file))) for file in unstarted(store))
    if not plans:
        raise InputError("no-item", "no item is active here", hint="Name a plan: phasegate lint PLAN.md")
    return plans


def _of_item(store: Store, place: ItemRef) -> _Linted:
    root = store.project.root
    if place.here and not place.archived and (root / place.started.plan).is_file():
        return _Linted(Path(os.path.relpath(root / place.started.plan)), how=place.started.how_to_read)
    item = store.load(place)
    return _Linted(Path(os.path.relpath(root / item.plan_path)), item.plan_data, item.how_to_read)


def _reports(plan: _Linted, project: Project | None) -> Iterator[LintProblem]:
    name = str(plan.path)
    try:
        problems = _problems(plan, project)
    except InputError as error:
        file, line, message = match.groups() if (match := _LOCATED.match(error.message)) else (name, 1, error.message)
        problems = [Problem("unreadable", int(line), message, error.hint, file="" if file == name else file)]
    except OSError as error:
        problems = [Problem("unreadable", 1, str(error.strerror), "Let your user read the file.")]
    for each in sorted(dict.fromkeys(problems), key=lambda each: (each.file, each.line)):
        message, hint = printable(each.message), printable(each.hint)
        yield LintProblem(
            _shown(each.file or name), each.line, SEVERITIES[each.code], each.code, message, hint, each.task
        )


def _problems(plan: _Linted, project: Project | None) -> list[Problem]:
    if format_at(plan.path):
        return list(flaws(read_unchecked(plan.path)))
    data = plan.data or read_file(plan.path, "plan")
    return lint_plan(data, str(plan.path), ProjectFiles(plan.path, project), plan.how)


def _shown(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


class ProjectFiles:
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
        store = Store(project)
        if place := place_of(store, plan):
            return store.load(place).project_checks
    return []
