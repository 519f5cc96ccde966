"""`import`: another tool's tasks as a plan of ours."""

import shlex
from pathlib import Path

from msgspec import Struct

from orchestrator.errors import InputError
from orchestrator.items.target import item_name
from orchestrator.plan.imports.model import Source, is_known
from orchestrator.plan.imports.reader import flaws, open_source
from orchestrator.plan.imports.writer import write_plan
from orchestrator.text import listing


class Imported(Struct):
    plan: str
    dialect: str
    tasks: int
    done: int
    warnings: list[str]
    next: str


def import_plan(path: Path, output: Path | None, tag: str | None) -> Imported:
    source = open_source(path, tag)
    name = item_name(Path(f"{source.dialect}-{tag}.md" if tag else f"{source.dialect}.md"), None)
    output = output or Path(f"{name}-plan.md")
    _create(output, write_plan(source, str(output)))
    done, command = sum(task.done for task in source.tasks), f"phasegate lint {shlex.quote(str(output))}"
    return Imported(str(output), source.dialect, len(source.tasks), done, _warnings(source), command)


def _create(path: Path, data: bytes) -> None:
    hint = "Name another file with --output FILE."
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("xb")
    except OSError as error:
        if path.exists() or path.is_symlink():
            raise InputError("output-exists", f"{path} exists, and is never overwritten", hint=hint) from None
        raise InputError("bad-output", f"{path} cannot be made: {error.strerror}", hint=hint) from None
    try:
        with file:
            file.write(data)
    except BaseException:
        path.unlink()
        raise


def _warnings(source: Source) -> list[str]:
    warnings = [flaw.message for flaw in flaws(source)]
    if dropped := [task.id for task in source.tasks if task.held == "skipped"]:
        warnings.append(f"task {listing(dropped)} was cancelled or deferred, and is open here: delete it or skip it")
    if strange := dict.fromkeys(repr(task.status) for task in source.tasks if not is_known(task.status)):
        warnings.append(f"the status {listing(strange)} was taken to mean open. Tick any such task that is done")
    if source.other_tags:
        warnings.append(f"other tags were left out: {listing(source.other_tags)}. Import each with --tag NAME")
    return warnings
