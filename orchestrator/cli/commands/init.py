from pathlib import Path

import click

from orchestrator.cli.init_github import init_github
from orchestrator.cli.options import json_option
from orchestrator.cli.output import Terminal, emit
from orchestrator.commands.init import HOMES, InitFile, teach, write_settings
from orchestrator.items.project import Project

_OUTCOMES = {"written": ("wrote", "green"), "extended": ("added to", "green"), "kept": ("kept your", "yellow")}


@click.command("init")
@click.option("--agent", type=click.Choice(list(HOMES)), help="Also give this agent a skill and the MCP server.")
@click.option("--github", is_flag=True, help="Write the workflows for GitHub Actions instead.")
@click.option("--uses", metavar="ACTION", help="With --github: where the action is, as OWNER/REPOSITORY@REF.")
@json_option
def command(agent: str | None, github: bool, uses: str | None, as_json: bool) -> None:
    """Write a short phasegate.yaml. It never replaces a file of yours.

    \b
    Examples:
      phasegate init
      phasegate init --agent claude
      phasegate init --github
    """
    if (github and agent) or (uses and not github):
        raise click.UsageError("--uses goes with --github, and --agent without it")
    project = Project(Path.cwd())
    if github:
        init_github(project, uses, as_json=as_json)
        return
    files = [write_settings(project, agent), *(teach(project, agent) if agent else ())]
    if as_json:
        emit({"files": files})
    else:
        _show(files)


def _show(files: list[InitFile]) -> None:
    line = Terminal().line
    for file in files:
        todo, *to_paste = file.todo.split("\n")
        line(_OUTCOMES[file.outcome], f" {file.path}", todo and f": {todo}")
        for text in to_paste:
            line(text)
    line("Read and commit what is new. Then write a plan, or run one that you have.")
    line("next: ", ("phasegate new NAME", "bold"))
