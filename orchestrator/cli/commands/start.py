from pathlib import Path
from typing import Any

import click

from orchestrator.cli.options import as_option, item_option, json_option, new_item_options, task_argument
from orchestrator.cli.output import show_status
from orchestrator.cli.taking import take_and_brief
from orchestrator.commands.by_hand import release
from orchestrator.items.project import Project
from orchestrator.status.status import status_of


@click.command("start")
@task_argument
@as_option
@click.option("--release", "releasing", is_flag=True, help="Give the task back. Your files stay as they are.")
@item_option
@new_item_options
@json_option
def command(task: str, by: str, releasing: bool, target: str | None, as_json: bool, **given: Any) -> None:
    """Claim a task to do in this checkout, and print its brief.

    \b
    Examples:
      phasegate start 2 --item plan.md
      phasegate start 2 --release
    """
    if releasing:
        item = release(Project(Path.cwd()), target, task)
        show_status(status_of(item), as_json=as_json, headline=f"Task {task} is free again.")
    else:
        take_and_brief(target, task, by, as_json, **given)
