"""A plan as a file on disk, before it belongs to an item."""

import os
import re
import shlex
from pathlib import Path

from msgspec import Struct

from orchestrator.engine.items.formats import format_at
from orchestrator.engine.project import Project
from orchestrator.engine.recall import read_plan
from orchestrator.errors import InputError
from orchestrator.plan.imports.detect import TOOLS, Format
from orchestrator.plan.model import Plan
from orchestrator.text import read_file, sha256

OWN_NAME = "PLAN.md"
SPEC_NAME = "tasks.md"
_LONGEST_ID = 80


class PlanFile(Struct, frozen=True):
    path: Path
    data: bytes
    plan: Plan


class NotImported(InputError):
    """Another tool's tasks, which can be looked at but have no boxes to tick."""

    def __init__(self, path: Path, kind: Format) -> None:
        message = f"{path} holds {TOOLS[kind]} tasks, which must be imported as a plan first"
        super().__init__("not-imported", message, hint=f"phasegate import {shlex.quote(str(path))}")
        self.path = path


def open_plan(path: Path) -> PlanFile:
    if kind := format_at(path):
        raise NotImported(path, kind)
    try:
        data = read_file(path, "plan")
    except OSError as error:
        raise InputError(
            "missing-plan", f"{path}: {error.strerror}", hint="Give the path of a Markdown plan."
        ) from None
    plan = read_plan(data, str(path), may_be_empty=True)
    # A workflow can write the tasks itself. Any other plan with none is read again, to be refused.
    return PlanFile(path, data, plan if plan.tasks or plan.front.workflow else read_plan(data, str(path)))


def plan_in(path: Path) -> Path:
    """A folder stands for the plan in it."""
    return next((path / name for name in (OWN_NAME, SPEC_NAME) if (path / name).is_file()), path)


def item_name(path: Path, project: Project | None) -> str:
    """The id that a plan's path gives, made safe as a folder and as part of a ref."""
    path = path.resolve()
    # The repository's own folder is named differently in each clone.
    by_folder = path.name in (OWN_NAME, SPEC_NAME) and not (project and path.parent == project.root)
    name = re.sub(r"[^\w+,.-]+|\.{2,}", "-", path.parent.name if by_folder else path.stem)[:_LONGEST_ID]
    return re.sub(r"\.lock$", "-lock", name.strip(".-")) or "plan"


def stays_in_place(plan: str) -> bool:
    """Another tool's spec folder keeps its task list, and the archive gets a copy."""
    return plan.endswith(f"/{SPEC_NAME}")


def source_of(path: Path, project: Project) -> str:
    """What an item remembers of where its plan came from. It never holds a path of this machine."""
    return project.relative(path) or f"outside:{sha256(os.fsencode(path.resolve()))[:12]}"
