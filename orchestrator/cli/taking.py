"""What `start` and `next --start` have in common."""

from pathlib import Path
from typing import Any

import click

from orchestrator.cli.output import emit
from orchestrator.text import printable


def take_and_brief(target: str | None, task: str | None, by: str, as_json: bool, **given: Any) -> None:
    from orchestrator.cli.output import Terminal
    from orchestrator.commands.by_hand import take
    from orchestrator.items.options import Options
    from orchestrator.items.project import Project

    taken = take(Project(Path.cwd()), target, task, by, Options(**given), Terminal(stderr=True).progress)
    if as_json:
        emit(taken)
    else:
        click.echo(printable(taken.brief), nl=False)
