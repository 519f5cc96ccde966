from pathlib import Path

import click

from orchestrator.cli.init_github import init_github
from orchestrator.cli.output import json_option
from orchestrator.engine.project import Project


@click.command("init")
@click.option("--github", is_flag=True, help="Write the workflows for GitHub Actions.")
@click.option("--uses", metavar="ACTION", help="With --github: where the action is, as OWNER/REPOSITORY@REF.")
@json_option
def command(github: bool, uses: str | None, as_json: bool) -> None:
    """Set a repository up. It never replaces a file of yours.

    \b
    Example:
      phasegate init --github
    """
    if not github:
        raise click.UsageError("say what to set up: --github")
    init_github(Project(Path.cwd()), uses, as_json=as_json)
