from pathlib import Path

import click

from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import Terminal, show_status
from orchestrator.commands.review import reopen
from orchestrator.items.project import Project
from orchestrator.status.status import status_of


@click.command("reopen")
@target_argument
@json_option
def command(target: str | None, as_json: bool) -> None:
    """Bring an archived item back for another round of review.

    \b
    Example:
      phasegate reopen rate-limit
    """
    item = reopen(Project(Path.cwd()), target, Terminal(stderr=as_json).progress)
    show_status(status_of(item), as_json=as_json, brief=True)
