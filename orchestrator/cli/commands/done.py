from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from orchestrator.cli.options import baseline_option, item_option, json_option, new_item_options, task_argument
from orchestrator.cli.output import Terminal, show_status
from orchestrator.commands.by_hand import OwnWork
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.progress import Progress, Update
from orchestrator.status.status import status_of


@click.command("done")
@task_argument
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option("--all", "everything", is_flag=True, help="Take every uncommitted change.")
@click.option("-m", "--message", default="", help="A report for the reviewer, as an agent would give.")
@item_option
@new_item_options
@baseline_option
@json_option
def command(
    task: str, paths: tuple[Path, ...], everything: bool, message: str, target: str | None, as_json: bool, **given: Any
) -> None:
    """Check a task's work, and commit it if the checks pass.

    The work is what changed after `start`, or else PATHS.

    \b
    Examples:
      phasegate done 2
      phasegate done 2 app/login.py tests/
    """
    if paths and everything:
        raise click.UsageError("--all takes every change, so it goes with no paths")
    terminal = Terminal(stderr=as_json)

    def say(event: Update) -> None:
        # The error that follows a failure has the whole of its output.
        terminal.progress(event._replace(output="") if isinstance(event, Progress) else event)

    work = OwnWork(Project(Path.cwd()), target, task, Options(**given), say)
    item = work.land(work.choose(paths, everything=everything), message)
    status = status_of(item)
    if status.standing == "ready" and item.board.ready():
        status = replace(status, next=f"phasegate next {item.target} --start")
    show_status(status, as_json=as_json, brief=True)
