"""Whether the user's checkout follows an item to its branch. The checkout remembers a `--no-switch`."""

from pathlib import Path

from orchestrator.items.claims import lock_file
from orchestrator.items.item import Item
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.journal.records import Planned
from orchestrator.plan.ticks import digest
from orchestrator.text import read_file


def switches(project: Project, options: Options, item: Item | None = None) -> bool:
    if options.switch is not None:
        return options.switch
    return project.settings.switch and not (item and _marker(item).exists())


def remember_switch(item: Item, options: Options) -> None:
    if options.switch is False:
        _marker(item).parent.mkdir(exist_ok=True)
        _marker(item).touch()
    elif options.switch:
        _marker(item).unlink(missing_ok=True)


def uncommitted_plan(item: Item) -> bytes | None:
    """The file at the plan's path in a checkout of another branch, if it is not as that branch has it."""
    repo, path = item.project.repo, item.state.started.plan
    file = item.project.root / path
    if repo.branch() == item.branch or not file.is_file() or file.resolve() != file:
        return None
    data = read_file(file, "plan", path)
    return None if digest(data) == digest(repo.objects.blob(f"HEAD:{path}") or b"") else data


def has_taken(item: Item, plan: bytes) -> bool:
    """Whether the item's plan has ever said just this."""
    return any(planned.digest == digest(plan) for planned in item.state.events(Planned))


def _marker(item: Item) -> Path:
    return lock_file(item).with_name(f"{item.state.key}.no-switch")
