import shlex
from pathlib import Path
from typing import Any

import click

from orchestrator.ci.step import Annotation, current_step
from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import Terminal, emit
from orchestrator.commands.waves import MOST_JOBS, Matrix, matrix_of
from orchestrator.items.item import Item
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.tasks.waves import shared_item
from orchestrator.text import count


@click.command("matrix")
@target_argument
@click.option("--jobs", type=click.IntRange(1, MOST_JOBS), metavar="N", help=f"At most N. {MOST_JOBS} by default.")
@click.option("--remote", metavar="NAME", help="Read the item, and its failed attempts, from this remote.")
@json_option
def command(target: str | None, as_json: bool, **given: Any) -> None:
    """List the tasks of the next wave, as a job matrix.

    Each goes to `phasegate attempt`, on any machine. `phasegate land` then takes in what they made.

    \b
    Example:
      phasegate matrix plan.md --remote origin --json
    """
    options = Options(**given)
    item = shared_item(Project(Path.cwd()), target, options.remote)
    matrix = matrix_of(item, options)
    later = f"{count(matrix.later, 'more task')} can start, and must wait for another wave" if matrix.later else ""
    if step := current_step():
        step.items.append(item)
        step.outputs |= {"matrix": {"include": matrix.include}, "count": len(matrix.include)}
        step.conclude("passed", *([Annotation("notice", "this wave is full", later)] if later else []))
    if as_json:
        emit(matrix)
    else:
        _show(item, matrix, later, f" --remote {shlex.quote(options.remote)}" if options.remote else "")


def _show(item: Item, matrix: Matrix, later: str, flags: str) -> None:
    terminal = Terminal()
    if not matrix.include:
        terminal.line("No task is waiting for an attempt.", "\n", "next: ", (f"phasegate status {item.target}", "bold"))
        return
    terminal.table(["Task", "Attempt", "Title"], ([job.task, str(job.attempt), job.title] for job in matrix.include))
    terminal.line(*([later, "\n"] if later else []))
    terminal.line("next: ", (f"{item.command('attempt', matrix.include[0].task)} --out FOLDER{flags}", "bold"))
