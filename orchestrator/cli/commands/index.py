from pathlib import Path

import click

from orchestrator.cli.options import json_option
from orchestrator.cli.output import emit
from orchestrator.commands.report import write_index
from orchestrator.items.project import Project
from orchestrator.text import continued, count


@click.command("index")
@json_option
def command(as_json: bool) -> None:
    """Write a linked table of all items, as agent-work/INDEX.md.

    It is not committed for you, and no other command reads or writes it.

    \b
    Example:
      phasegate index && git add agent-work/INDEX.md
    """
    index = write_index(Project(Path.cwd()))
    if as_json:
        emit(index)
    else:
        click.echo(
            f"{continued(index.path)} {'now' if index.changed else 'already'} lists {count(index.items, 'item')}."
        )
