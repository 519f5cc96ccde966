"""What a TARGET on the command line means: an item, or a plan that has none yet."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from orchestrator.errors import InputError, suggest
from orchestrator.items.cache import NO_CACHE, Cache
from orchestrator.items.project import Project
from orchestrator.items.store import ItemRef, Store, Wanted
from orchestrator.plan.imports.detect import TOOLS, Format, format_at
from orchestrator.plan.model import LATEST, HowToRead, Plan
from orchestrator.text import listing, read_file, sha256

if TYPE_CHECKING:
    from orchestrator.items.item import Item


OWN_NAME = "PLAN.md"
SPEC_NAME = "tasks.md"
_LONGEST_ID = 80
_LAST_NUMBER = re.compile(r"-[0-9]+$")
_NUMBERS = re.compile(r"(?:-\d+)*")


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


def resolve(project: Project, target: str | None) -> "Item | PlanFile":
    return resolve_in(Store(project), target)


def resolve_in(store: Store, target: str | None) -> "Item | PlanFile":
    project = store.project
    target = target or (os.environ.get("PHASEGATE_ITEM") if project.from_worktree else None)
    if not target:
        return _only_item(store)
    path = plan_in(Path(target))
    if not path.is_file():
        if place := place_named(store, target):
            return store.load(place)
        path = plan_named(project, target) or path
    if place := place_of(store, path):
        return store.load(place)
    if not path.is_file() and not path.suffix and not format_at(path):
        known = [*(place.started.item for place in store.all), *(file.parent.name for file in unstarted(store))]
        known += [f"{target}.md"] if Path(f"{target}.md").is_file() else []
        hint = suggest(target, known) if known else "Give the path of a Markdown plan."
        raise InputError("unknown-item", f"there is no plan or item called {target!r}", hint=hint)
    return open_plan(path, project.cache, project.how_to_read)


def resolve_started(project: Project, target: str | None, flags: str = "") -> "Item":
    """`flags` are for the `run` that the hint suggests."""
    found = resolve(project, target)
    if isinstance(found, PlanFile):
        hint = f"phasegate run {shlex.quote(str(found.path))}{flags}"
        raise InputError("not-started", f"{found.path} has not been started", hint=hint)
    return found


def plan_named(project: Project, name: str) -> Path | None:
    """By the name of its own folder, under the work folder."""
    return next((file for file in _plans_in_work_folder(project) if file.parent.name == name), None)


def _plans_in_work_folder(project: Project) -> list[Path]:
    files = []
    for folder, subfolders, names in os.walk(project.root / project.work):
        subfolders[:] = sorted(name for name in subfolders if Path(folder, name) != project.root / project.archive)
        if OWN_NAME in names:
            files.append(Path(folder, OWN_NAME))
    return files


def namesakes(*names: str) -> Wanted:
    """Matches the folders that items of these names can have, given that a clash adds a number to either."""
    stems = tuple(_LAST_NUMBER.sub("", name) for name in names)

    def is_namesake(folder: str) -> bool:
        return folder.startswith(stems) and (
            folder in stems or any(folder.startswith(name) and _NUMBERS.fullmatch(folder, len(name)) for name in names)
        )

    return is_namesake


def unstarted(store: Store) -> list[Path]:
    """The plans in the work folder that no item has been made of, on any branch."""
    if store.unstarted is None:
        store.unstarted = [path for path in _plans_in_work_folder(store.project) if not place_of(store, path)]
    return store.unstarted


def place_named(store: Store, name: str) -> ItemRef | None:
    places = (place for place in store.places(namesakes(name)) if place.started.item == name)
    return min(places, key=_preference, default=None)


def place_of_item(store: Store, item: "Item") -> ItemRef:
    """The copy that counts, of an item that has started."""
    return next(place for place in store.places(namesakes(item.id)) if place.uid == item.state.uid)


def place_of(store: Store, path: Path) -> ItemRef | None:
    """The item that was made of the plan at `path`."""
    project = store.project
    source, folder = source_of(path, project), project.relative(path.parent) or ""
    in_folder = folder.startswith(f"{project.work}/")
    names = [item_name(path, project), _as_id(path.stem), *([path.resolve().parent.name] if in_folder else [])]
    for place in sorted(store.places(namesakes(*names)), key=_preference):
        if place.folder == folder:
            return place
        has_path = source in (place.started.source, place.started.plan)
        if has_path and (not path.is_file() or _is_same_plan(store, place, path)):
            return place
    return None


def _only_item(store: Store) -> "Item | PlanFile":
    """The active item, looking on this branch first. Failing that, the one that was finished here, or is to come."""
    branch, active = store.branch or None, store.active()
    found: Sequence[ItemRef | Path] = (
        [place for place in active if place.branch == branch]
        or active
        or [place for place in store.all if place.here and place.started.branch == branch]
        or unstarted(store)
        or [place for place in store.all if not place.here and not place.abandoned]
        or store.all
    )
    if len(found) == 1:
        only, project = found[0], store.project
        return open_plan(only, project.cache, project.how_to_read) if isinstance(only, Path) else store.load(only)
    if found:
        names = listing([each.parent.name if isinstance(each, Path) else each.started.item for each in found])
        hint = "Name the one that you mean. `phasegate status` lists them."
        raise InputError("ambiguous-item", f"there are several items: {names}", hint=hint)
    raise InputError("no-item", "no item has been started here", hint="Start one: phasegate run PLAN.md")


def _is_same_plan(store: Store, place: ItemRef, path: Path) -> bool:
    """Whether a file at the path of an item's plan is that plan, or a new one that took its name."""
    started = place.started
    if place.here and not place.archived:
        return True
    if place.here and started.source == started.plan and not stays_in_place(started.plan):
        return _was_kept(store.load(place), path)
    from orchestrator.journal.records import Planned

    item, data = store.load(place), read_file(path, "plan")
    versions = {planned.digest for planned in item.state.events(Planned)}
    # The base branch keeps the draft that was last committed there, which the item may never have run.
    if draft := store.project.repo.objects.blob(f"{started.base}:{started.plan}"):
        versions.add(item.digest(draft))
    return item.digest(data) in versions or (
        not place.archived and open_plan(path, how=item.how_to_read).plan.title == started.title
    )


def _was_kept(item: "Item", path: Path) -> bool:
    """Whether the archive has a copy of this very file, ticks and all, and no commit has ever removed the file."""
    repo, started = item.project.repo, item.state.started
    removals = ("rev-list", "--ignore-missing", item.tip, f"^{started.base}", "--", f":(literal){started.plan}")
    commits = repo.git.ask(*removals).out.split()
    return read_file(path, "plan") == item.plan_data and all(repo.objects.id(f"{c}:{started.plan}") for c in commits)


def _preference(place: ItemRef) -> tuple[bool, bool, int]:
    """Active before archived, near before far, and a later namesake before an earlier one."""
    number = re.search(r"-(\d+)$", place.started.item)
    return place.archived, not place.here, -int(number[1]) if number else 0


def open_plan(path: Path, cache: Cache = NO_CACHE, how: HowToRead = LATEST) -> PlanFile:
    if kind := format_at(path):
        raise NotImported(path, kind)
    try:
        data = read_file(path, "plan")
    except OSError as error:
        raise InputError(
            "missing-plan", f"{path}: {error.strerror}", hint="Give the path of a Markdown plan."
        ) from None
    plan = cache.read_plan(data, str(path), how, may_be_empty=True)
    # A workflow can write the tasks itself. Any other plan with none is read again, to be refused.
    return PlanFile(path, data, plan if plan.tasks or plan.front.workflow else cache.read_plan(data, str(path), how))


def plan_in(path: Path) -> Path:
    """A folder stands for the plan in it."""
    return next((path / name for name in (OWN_NAME, SPEC_NAME) if (path / name).is_file()), path)


def item_name(path: Path, project: Project | None) -> str:
    """The id that a plan's path gives, made safe as a folder and as part of a ref."""
    path = path.resolve()
    # The repository's own folder is named differently in each clone.
    is_generic = path.name in (OWN_NAME, SPEC_NAME) or (path.name == "plan.md" and path.with_name("spec.md").is_file())
    by_folder = is_generic and not (project and path.parent == project.root)
    return _as_id(path.parent.name if by_folder else path.stem.removesuffix(".plan"))


def _as_id(name: str) -> str:
    name = re.sub(r"[^\w+,.-]+|\.{2,}", "-", name)[:_LONGEST_ID]
    return re.sub(r"\.lock$", "-lock", name.strip(".-")) or "plan"


def stays_in_place(plan: str) -> bool:
    """Another tool's spec folder keeps its task list, and the archive gets a copy."""
    return plan.endswith(f"/{SPEC_NAME}")


def source_of(path: Path, project: Project) -> str:
    """What an item remembers of where its plan came from. It never holds a path of this machine."""
    return project.relative(path) or f"outside:{sha256(os.fsencode(path.resolve()))[:12]}"


def project_at(folder: Path, cache: Cache = NO_CACHE, how: HowToRead = LATEST) -> Project | None:
    """None outside a repository, where a plan can still be read."""
    try:
        return Project(folder, cache, how)
    except InputError as error:
        if error.code not in ("no-repository", "no-git"):
            raise
        return None


def find_any(
    folder: Path, target: str | None, cache: Cache = NO_CACHE, how: HowToRead = LATEST
) -> "tuple[Item | PlanFile, Project | None]":
    """As `find_plan`, for commands that only look. They read another tool's tasks too."""
    try:
        return find_plan(folder, target, cache, how)
    except NotImported as other:
        from orchestrator.plan.imports.reader import open_source

        return PlanFile(other.path, b"", open_source(other.path)), None


def find_plan(
    folder: Path, target: str | None, cache: Cache = NO_CACHE, how: HowToRead = LATEST
) -> "tuple[Item | PlanFile, Project | None]":
    project = project_at(folder, cache, how) if target else Project(folder, cache, how)
    if not project:
        return open_plan(plan_in(Path(target or "")), cache, how), None
    found = resolve(project, target)
    if isinstance(found, PlanFile):
        return found, project
    from orchestrator.items.item import with_saved_plan

    return with_saved_plan(found), project
