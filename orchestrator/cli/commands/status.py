from pathlib import Path

import click

from orchestrator.cli.output import json_option, target_argument
from orchestrator.cli.standing import show_status
from orchestrator.engine.items.request import item_to_look_at
from orchestrator.engine.project import Project
from orchestrator.engine.status import status_of


@click.command("status")
@target_argument
@json_option
def command(target: str | None, as_json: bool) -> None:
    """Show an item's phase, tasks and flags, and what to do next.

    \b
    Example:
      phasegate status plan.md --json
    """
    show_status(status_of(item_to_look_at(Project(Path.cwd()), target)), as_json=as_json)
