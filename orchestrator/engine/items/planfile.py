"""A plan as a file on disk, before it belongs to an item."""

import hashlib
import os
import re
from pathlib import Path

from msgspec import Struct

from orchestrator.engine.project import Project
from orchestrator.engine.recall import read_plan
from orchestrator.errors import InputError
from orchestrator.plan.model import Plan

OWN_NAME = "PLAN.md"
SPEC_NAME = "tasks.md"
_LONGEST_ID = 80


class PlanFile(Struct, frozen=True):
    path: Path
    data: bytes
    plan: Plan


def open_plan(path: Path) -> PlanFile:
    try:
        data = path.read_bytes()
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
    return project.relative(path) or f"outside:{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:12]}"
