"""`lint`: all that is wrong with some plans. It runs nothing, and needs no repository."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from orchestrator.engine.items.catalog import Catalog, Place
from orchestrator.engine.items.formats import format_at
from orchestrator.engine.items.planfile import plan_in
from orchestrator.engine.items.sources import read_unchecked
from orchestrator.engine.items.surroundings import Checkout
from orchestrator.engine.items.target import place_named, plans_in_work_folder, resolve_in, unstarted
from orchestrator.engine.project import Project
from orchestrator.errors import InputError
from orchestrator.plan.imports.reader import flaws
from orchestrator.plan.lint.problem import SEVERITIES, Problem, Severity
from orchestrator.plan.lint.rules import lint_plan
from orchestrator.text import printable, read_file

_LOCATED = re.compile(r"(.+?):(\d+): (.*)", re.DOTALL)


class Report(Struct):
    file: str
    line: int
    severity: Severity
    code: str
    message: str
    hint: str
    task: str | None


class Linted(Struct):
    plans: list[str]
    errors: int
    warnings: int
    problems: list[Report]


class _Plan(Struct, frozen=True):
    path: Path
    data: bytes | None = None
    """Given where the checkout does not have the plan."""


def lint(folder: Path, targets: Sequence[str], ignored: Collection[str] = ()) -> Linted:
    project = _project(folder, is_needed=not targets)
    plans = dict.fromkeys([_named(project, target) for target in targets] or _active(project))
    reports = [report for plan in plans for report in _reports(plan, project) if report.code not in ignored]
    errors = sum(report.severity == "error" for report in reports)
    return Linted([_shown(str(plan.path)) for plan in plans], errors, len(reports) - errors, reports)


def _project(folder: Path, *, is_needed: bool) -> Project | None:
    try:
        return Project(folder)
    except InputError as error:
        if is_needed or error.code not in ("no-repository", "no-git"):
            raise
        return None


def _named(project: Project | None, target: str) -> _Plan:
    """A plan that cannot be read has no item to load, so it is looked for by its path and its name alone."""
    path = plan_in(Path(target))
    if path.is_file() or format_at(path):
        return _Plan(path)
    if project:
        catalog = Catalog(project)
        if place := place_named(catalog, target):
            return _of_item(catalog, place)
        if file := next((file for file in plans_in_work_folder(project) if file.parent.name == target), None):
            return _Plan(Path(os.path.relpath(file)))
        resolve_in(catalog, target)
    raise InputError("missing-plan", f"there is no plan at {target}", hint="Give the path of a Markdown plan.")


def _active(project: Project | None) -> list[_Plan]:
    assert project
    catalog = Catalog(project)
    plans = [_of_item(catalog, place) for place in catalog.active()]
    plans += (_Plan(Path(os.path.relpath(file))) for file in unstarted(catalog))
    if not plans:
        raise InputError("no-item", "no item is active here", hint="Name a plan: phasegate lint PLAN.md")
    return plans


def _of_item(catalog: Catalog, place: Place) -> _Plan:
    root = catalog.project.root
    if place.here and not place.archived and (root / place.started.plan).is_file():
        return _Plan(Path(os.path.relpath(root / place.started.plan)))
    item = catalog.load(place)
    return _Plan(Path(os.path.relpath(root / item.plan_path)), item.plan_data)


def _reports(plan: _Plan, project: Project | None) -> Iterator[Report]:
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
        yield Report(_shown(each.file or name), each.line, SEVERITIES[each.code], each.code, message, hint, each.task)


def _problems(plan: _Plan, project: Project | None) -> list[Problem]:
    if format_at(plan.path):
        return list(flaws(read_unchecked(plan.path)))
    return lint_plan(plan.data or read_file(plan.path, "plan"), str(plan.path), Checkout(plan.path, project))


def _shown(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
