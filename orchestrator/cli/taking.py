"""What `start`, `next --start` and `done` have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from orchestrator.cli.output import emit
from orchestrator.text import printable

Command = TypeVar("Command", bound=Callable[..., Any])

as_option = click.option("--as", "by", default="", metavar="NAME", help="Who takes it. By default, git's user.")


baseline_option = click.option(
    "--accept-baseline", is_flag=True, help="Carry on, flagged, past a project check that was red before the work."
)


def new_item_options(command: Command) -> Command:
    """For the first task of a plan, which starts its item."""
    for option in (
        click.option("--here", is_flag=True, help="Stay on this branch, even if it is the default one."),
        check_option,
        click.option("--workflow", metavar="NAME", help="The workflow of a new item: a name, or a YAML file."),
    ):
        command = option(command)
    return command


def _require_commands(context: click.Context, parameter: click.Parameter, checks: tuple[str, ...]) -> tuple[str, ...]:
    if not all(check.strip() for check in checks):
        raise click.UsageError("--check needs a command, and an empty one would always pass")
    return checks


check_option = click.option(
    "--check",
    "checks",
    multiple=True,
    metavar="COMMAND",
    callback=_require_commands,
    help="A check for every task. Repeatable.",
)


def take_and_brief(target: str | None, task: str | None, by: str, as_json: bool, **given: Any) -> None:
    from orchestrator.cli.terminal import Terminal
    from orchestrator.engine.actions.start import take
    from orchestrator.engine.options import Options
    from orchestrator.engine.project import Project

    taken = take(Project(Path.cwd()), target, task, by, Options(**given), Terminal(stderr=True).progress)
    if as_json:
        emit(taken)
    else:
        click.echo(printable(taken.brief), nl=False)
