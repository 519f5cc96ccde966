from pathlib import Path

import click

from orchestrator.cli.options import item_option, json_option, task_argument
from orchestrator.cli.output import show_status
from orchestrator.commands.steering import skip
from orchestrator.items.project import Project
from orchestrator.status.status import status_of


@click.command("skip")
@task_argument
@click.option("--reason", required=True, help="Why. It goes in the log, as a flag.")
@item_option
@json_option
def command(task: str, reason: str, target: str | None, as_json: bool) -> None:
    """Leave a task undone, and free the tasks that wait for it.

    \b
    Example:
      phasegate skip 3 --reason 'Moved to the next release.'
    """
    item = skip(Project(Path.cwd()), target, task, reason)
    show_status(status_of(item), as_json=as_json, headline=f"Task {task} is skipped, and flagged.")
