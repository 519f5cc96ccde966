"""What the shell offers for TARGET and TASK. It only reads, and offers nothing where it cannot."""

from contextlib import suppress
from pathlib import Path

from click.shell_completion import CompletionItem

from orchestrator.items.order import ItemOrder
from orchestrator.items.project import Project
from orchestrator.status.survey import SETTLED, survey
from orchestrator.text import one_line


def targets(typed: str) -> list[CompletionItem]:
    """Items, and the plans in this folder. When no item fits, the shell completes a path in its own way."""
    # Any message would land in the middle of the line that is being typed.
    with suppress(Exception):
        names = {entry.id for entry in ItemOrder(Project(Path.cwd())).entries if entry.id.startswith(typed)}
        if names:
            names.update(path.name for path in Path().glob("*.md") if path.name.startswith(typed))
            return [CompletionItem(name) for name in sorted(names) if " " not in name]
    return [CompletionItem(typed, type="file")]


def tasks(target: str | None, typed: str) -> list[CompletionItem]:
    """Open tasks first, each with its state and title for the shells that show them."""
    with suppress(Exception):
        found = survey(Path.cwd(), target)
        return [
            CompletionItem(task.id, help=f"{found.states[task.id]}: {one_line(task.title, 60)}")
            for task in sorted(found.tasks, key=lambda task: found.states[task.id] in SETTLED)
            if task.id.startswith(typed)
        ]
    return []
