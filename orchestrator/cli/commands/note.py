from pathlib import Path

import click

from orchestrator.cli.options import complete_task, item_option, json_option
from orchestrator.cli.output import show_status
from orchestrator.commands.steering import note
from orchestrator.items.project import Project
from orchestrator.status.status import status_of


@click.command("note")
@click.argument("text")
@click.option("--decision", is_flag=True, help="It is a decision. Later agents are told of it.")
@click.option("--question", is_flag=True, help="It is an open question.")
@click.option("--task", metavar="ID", shell_complete=complete_task, help="The task that it is about.")
@item_option
@json_option
def command(text: str, decision: bool, question: bool, task: str | None, target: str | None, as_json: bool) -> None:
    """Add a progress note, a decision or an open question to the log.

    It works during a run too, and from inside an agent's worktree.

    \b
    Example:
      phasegate note --decision 'Counters live in Redis, not in memory.'
    """
    if decision and question:
        raise click.UsageError("a note is a --decision or a --question, not both")
    kind = "decision" if decision else "question" if question else "note"
    item = note(Project(Path.cwd()), target, kind, text, task)
    show_status(status_of(item), as_json=as_json, headline=f"The {kind} is in the log of {item.id}.")
