from pathlib import Path

import click

from orchestrator.cli.options import item_option, json_option, task_argument
from orchestrator.cli.output import show_status
from orchestrator.commands.steering import retry
from orchestrator.items.project import Project
from orchestrator.status.status import status_of


@click.command("retry")
@task_argument
@click.option("-m", "--message", default="", help="Advice for the agent, put in its next brief.")
@item_option
@json_option
def command(task: str, message: str, target: str | None, as_json: bool) -> None:
    """Give a blocked or skipped task new attempts.

    \b
    Example:
      phasegate retry 3 -m 'The fixture is in tests/data.'
    """
    item = retry(Project(Path.cwd()), target, task, message)
    show_status(status_of(item), as_json=as_json, headline=f"Task {task} is open again.")
