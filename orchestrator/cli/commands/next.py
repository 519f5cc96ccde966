from pathlib import Path
from typing import Any

import click

from orchestrator.cli.options import as_option, json_option, new_item_options, target_argument
from orchestrator.cli.output import emit
from orchestrator.cli.taking import take_and_brief
from orchestrator.commands.next import Upcoming, upcoming
from orchestrator.status.survey import survey
from orchestrator.text import count, listing, one_line


@click.command("next")
@target_argument
@click.option("--start", is_flag=True, help="Claim the first, as `start` does, and print its brief.")
@as_option
@new_item_options
@json_option
def command(target: str | None, start: bool, by: str, as_json: bool, **given: Any) -> None:
    """List the tasks that can start now, and what each unblocks.

    The task with the longest chain of work behind it comes first. Runs nothing, and needs no repository.

    \b
    Examples:
      phasegate next docs/plans/login.md
      phasegate next --start --as pat
      phasegate next --json | jq -r '.ready[0].id'
    """
    if start:
        take_and_brief(target, None, by, as_json, **given)
    else:
        (emit if as_json else _show)(upcoming(survey(Path.cwd(), target)))


def _show(answer: Upcoming) -> None:
    from orchestrator.cli.output import Terminal

    line = Terminal().line
    for task in answer.ready:
        line((task.id, "bold cyan"), f": {one_line(task.title, 200)}")
        if task.unblocks:
            line((f"    unblocks {listing(task.unblocks)}; starts a chain of {count(task.path, 'task')}", "dim"))
    if answer.ready:
        others = (("running", answer.running), ("blocked", answer.blocked))
        asides = "".join(f"; {state}: {listing(ids)}" for state, ids in others if ids)
        line("\n", f"{answer.reason}, of {answer.open} open{asides}")
    else:
        line(f"No task is ready: {answer.reason}")
    line("next: ", (answer.next, "bold"))
