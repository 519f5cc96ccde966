"""Which code a new item starts from, where that is not simply the checked-out commit."""

from collections.abc import Sequence
from typing import NamedTuple

from orchestrator.engine.items.bases import destination, owner
from orchestrator.engine.items.catalog import Catalog, Place
from orchestrator.engine.options import Options
from orchestrator.engine.project import BRANCH_PREFIX
from orchestrator.errors import Waiting
from orchestrator.text import listing


class Footing(NamedTuple):
    tip: str
    to_merge: dict[str, str]
    """By branch, the commits that `tip` has yet to take in."""
    branches: list[str]
    """Where all of that comes from."""
    base_branch: str
    stacked: bool


def footing_for(catalog: Catalog, earlier: Sequence[Place], options: Options, *, apart: bool = False) -> Footing | None:
    """The base branch as it is now, with those of the `earlier` items that it lacks."""
    current = catalog.project.repo.branch() or ""
    if options.here:
        _require_here(catalog, earlier)
    if options.here or not (earlier or apart):
        return None
    home = _home(catalog, current)
    lower = [catalog.at_home(place) for place in earlier if not catalog.holds(catalog.tips[home], place)]
    if home == current and not (lower or apart):
        return None
    heads = {place.branch: place.tip for place in lower} | {home: catalog.tips[home]}
    if not owner(catalog, current):
        # This may be the new item's own branch, from a run that was cut off before its first commit.
        heads[current] = catalog.tips[current]
    needed = catalog.project.repo.independent(*heads.values())
    branches = list({commit: branch for branch, commit in reversed(heads.items()) if commit in needed}.values())[::-1]
    to_merge = {branch: heads[branch] for branch in branches[1:]}
    return Footing(heads[branches[0]], to_merge, branches, lower[0].started.branch if lower else home, bool(lower))


def _home(catalog: Catalog, current: str) -> str:
    """A run leaves its item's branch checked out, which is no sign that the next item should build on it."""
    if not current.startswith(BRANCH_PREFIX):
        return current
    started = owner(catalog, current)
    home = destination(catalog, started) if started else catalog.project.default_branch()
    return home if home and home in catalog.tips else current


def _require_here(catalog: Catalog, earlier: Sequence[Place]) -> None:
    head = catalog.project.head()
    if missing := [place.started.item for place in earlier if not catalog.holds(head, place)]:
        message = f"this branch lacks the code of {listing(missing)}, which the plan waits for"
        raise Waiting("prerequisite-unmerged", message, hint="Leave --here out, to start on top of that code.")
