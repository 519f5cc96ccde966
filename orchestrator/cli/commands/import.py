from pathlib import Path

import click

from orchestrator.cli.options import json_option
from orchestrator.cli.output import emit
from orchestrator.commands.importing import import_plan
from orchestrator.plan.imports.detect import TOOLS
from orchestrator.text import count

_PATH = click.Path(path_type=Path, readable=False)


@click.command("import")
@click.argument("source", type=_PATH)
@click.option("-o", "--output", type=_PATH, metavar="FILE", help="The plan to write. It must not exist yet.")
@click.option("--tag", metavar="NAME", help="Which of Task Master's tags; master by default.")
@json_option
def command(source: Path, output: Path | None, tag: str | None, as_json: bool) -> None:
    """Write Task Master, beads or Backlog.md tasks as a plan.

    Ids, order, text and done state are kept, and SOURCE is not changed. A Markdown plan needs no import.

    \b
    Examples:
      phasegate import .taskmaster/tasks/tasks.json --output plan.md
      phasegate import .beads/issues.jsonl
      phasegate import backlog/
    """
    result = import_plan(source, output, tag)
    if as_json:
        emit(result)
        return
    from orchestrator.cli.output import Terminal

    line = Terminal().line
    line(f"Wrote {result.plan}: {count(result.tasks, 'task')} from {TOOLS[result.dialect]}, {result.done} done.")
    for warning in result.warnings:
        line(("warning: ", "yellow"), warning)
    line("next: ", (result.next, "bold"))
