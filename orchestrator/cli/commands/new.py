from pathlib import Path
from typing import Any

import click

from orchestrator.cli.options import json_option
from orchestrator.cli.output import Terminal, show_status
from orchestrator.commands.new import new
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.status.status import status_of


@click.command("new")
@click.argument("name")
@click.option("--workflow", metavar="NAME", help="A workflow's name, or a YAML file. `spec` begins with requirements.")
@click.option("--goal", default="", metavar="TEXT", help="What is true when the work is done.")
@click.option("--agent", metavar="NAME", help="Have this agent draft the tasks, until `lint` is clean.")
@click.option("--agent-cmd", "agent_command", metavar="COMMAND", help="The same, with a shell command as the agent.")
@json_option
def command(name: str, goal: str, as_json: bool, **given: Any) -> None:
    """Write a new plan from the template, or have an agent draft one.

    \b
    Examples:
      phasegate new rate-limit
      phasegate new 'Rate-limit the login route' --agent claude
      phasegate new rate-limit --workflow spec --goal 'Five failed logins in a minute get a 429.'
    """
    options = Options(**given)
    item = new(Project(Path.cwd()), name, goal, options, Terminal(stderr=as_json).progress)
    advice = "Read it before you run it." if options.agent or options.agent_command else "Put your tasks in it."
    headline = "" if item.is_started else f"Wrote {item.plan_path}. {advice}"
    show_status(status_of(item), as_json=as_json, headline=headline, brief=True)
