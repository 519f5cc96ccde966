from pathlib import Path

import click

from orchestrator.cli.output import json_option
from orchestrator.cli.standing import show_status
from orchestrator.cli.terminal import Terminal
from orchestrator.engine.actions.new import new
from orchestrator.engine.project import Project
from orchestrator.engine.status import status_of


@click.command("new")
@click.argument("name")
@click.option("--workflow", metavar="NAME", help="A workflow's name, or a YAML file. `spec` begins with requirements.")
@click.option("--goal", default="", metavar="TEXT", help="What is true when the work is done.")
@json_option
def command(name: str, workflow: str | None, goal: str, as_json: bool) -> None:
    """Write a new plan from the template.

    \b
    Examples:
      phasegate new rate-limit
      phasegate new rate-limit --workflow spec --goal 'Five failed logins in a minute get a 429.'
    """
    item = new(Project(Path.cwd()), name, workflow, goal, Terminal(stderr=as_json).progress)
    headline = "" if item.is_started else f"Wrote {item.plan_path}. Put your tasks in it."
    show_status(status_of(item), as_json=as_json, headline=headline, brief=True)
