from pathlib import Path

import click

from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import Terminal, show_status
from orchestrator.commands.review import OpenReview
from orchestrator.items.project import Project
from orchestrator.review.sheet import as_typed


@click.command("reject")
@target_argument
@click.option("-m", "--message", "findings", multiple=True, required=True, help="A finding. Repeatable.")
@click.option("--warn", is_flag=True, help="WARN, not FAIL: the next round covers only the fix.")
@click.option("--to", "back_to", metavar="PHASE", default="", help="Send the item back to this earlier phase.")
@json_option
def command(target: str | None, findings: tuple[str, ...], warn: bool, back_to: str, as_json: bool) -> None:
    """Reject the open review, and add a task to fix the findings.

    \b
    Examples:
      phasegate reject -m 'major: app/login.py:42 the counter is never reset'
      phasegate reject --to design -m 'This cannot work with two servers'
    """
    if not all(map(as_typed, findings)):
        raise click.UsageError("-m needs a few words on what is wrong")
    desk = OpenReview(Project(Path.cwd()), target, "reject", Terminal(stderr=as_json).progress)
    show_status(desk.decide("WARN" if warn else "FAIL", findings, back_to), as_json=as_json, brief=True)
