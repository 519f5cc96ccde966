from pathlib import Path

import click

from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import Terminal, emit
from orchestrator.commands.merge import merge
from orchestrator.items.project import Project
from orchestrator.text import count, listing


@click.command("merge")
@target_argument
@json_option
def command(target: str | None, as_json: bool) -> None:
    """Bring a completed item into its base branch.

    The branch moves only if the item's checks pass on the merged code. Nothing is pushed. Safe to repeat.

    \b
    Example:
      phasegate merge rate-limit
    """
    terminal = Terminal(stderr=as_json)
    merged = merge(Project(Path.cwd()), target, terminal.progress)
    if as_json:
        emit(merged)
        return
    if merged.commit:
        proof = f"{count(len(merged.checks), 'check')} passed" if merged.checks else "there was no check to run"
        terminal.line(
            ("merged", "green"), f" {listing(merged.items)} into {merged.into} as {merged.commit[:8]}; {proof}"
        )
    else:
        terminal.line(f"{merged.into} already has {merged.item}")
    terminal.line("next: ", (merged.next, "bold"))
