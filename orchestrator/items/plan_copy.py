"""The copy of an item's plan that a run which does not switch leaves in the checkout."""

from orchestrator.items.item import Item
from orchestrator.journal.records import Planned
from orchestrator.text import read_file


def uncommitted_plan(item: Item) -> bytes | None:
    """The file at the plan's path in a checkout of another branch, if it is not as that branch has it."""
    repo, path = item.project.repo, item.state.started.plan
    file = item.project.root / path
    if (repo.branch() == item.branch and not item.state.completed) or not file.is_file() or file.resolve() != file:
        return None
    data = read_file(file, "plan", path)
    return None if item.digest(data) == item.digest(repo.objects.blob(f"HEAD:{path}") or b"") else data


def has_taken(item: Item, plan: bytes) -> bool:
    """Whether the item's plan has ever said just this."""
    return any(planned.digest == item.digest(plan) for planned in item.state.events(Planned))
