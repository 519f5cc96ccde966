from pathlib import Path

import click
import msgspec

from orchestrator.cli.options import item_option, json_option, task_argument
from orchestrator.cli.output import Terminal, emit, show_status
from orchestrator.commands.steering import undo
from orchestrator.items.project import Project
from orchestrator.status.status import status_of
from orchestrator.text import listing


@click.command("undo")
@task_argument
@item_option
@json_option
def command(task: str, target: str | None, as_json: bool) -> None:
    """Revert a landed task in a new commit, and open it again.

    \b
    Example:
      phasegate undo 2
    """
    terminal = Terminal(stderr=as_json)
    item, tasks, reverted, dependents = undo(Project(Path.cwd()), target, task, terminal.progress)
    if as_json:
        emit({**msgspec.to_builtins(status_of(item)), "undone": tasks, "reverted": reverted, "dependents": dependents})
        return
    if dependents:
        named = [f"{other} ({item.board.state(item.board.tasks[other])})" for other in dependents]
        terminal.line(("These depend on it, and stay as they are: ", "yellow"), listing(named, 20))
    did = f"Reverted {listing(reverted)}" if reverted else "Its commit held no code, so none was reverted"
    show_status(status_of(item), as_json=False, headline=f"{did}. Task {listing(tasks)} is open again.")
