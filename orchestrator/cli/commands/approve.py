import sys
from pathlib import Path

import click

from orchestrator.cli.boundary import Exit
from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import Terminal, show_status
from orchestrator.commands.review import OpenReview
from orchestrator.items.project import Project


@click.command("approve")
@target_argument
@click.option("-m", "--message", "findings", multiple=True, help="A minor finding, kept as deferred. Repeatable.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before ticking the required boxes.")
@json_option
def command(target: str | None, findings: tuple[str, ...], yes: bool, as_json: bool) -> int:
    """Tick the open review's required boxes and PASS, and go on.

    \b
    Example:
      phasegate approve plan.md -m 'minor: app.py:12 could be named better'
    """
    terminal = Terminal(stderr=as_json)
    desk = OpenReview(Project(Path.cwd()), target, "approve", terminal.progress)
    boxes = desk.unticked()
    for box in boxes:
        terminal.line(("you confirm: ", "yellow"), box.label)
    if boxes and not yes and sys.stdin.isatty() and not click.confirm("Is all of that so?", err=True):
        terminal.line("Nothing was approved.")
        return Exit.WAITING
    show_status(desk.decide("PASS", findings), as_json=as_json, brief=True)
    return Exit.DONE
