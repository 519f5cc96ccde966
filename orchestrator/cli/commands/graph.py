from pathlib import Path

import click

from orchestrator.cli.output import emit, json_option, target_argument
from orchestrator.engine.actions.graph import named_workflow, workflow_of
from orchestrator.engine.project import Project
from orchestrator.render.dot import digraph
from orchestrator.render.mermaid import flowchart
from orchestrator.render.sketch import sketch

_FORMATS = {"text": sketch, "mermaid": flowchart, "dot": digraph}


@click.command("graph")
@target_argument
@click.option("--workflow", metavar="NAME", help="The workflow to draw: a name, or a YAML file.")
@click.option("--format", "form", type=click.Choice(list(_FORMATS)), default="text", help="text by default.")
@json_option
def command(target: str | None, workflow: str | None, form: str, as_json: bool) -> None:
    """Draw a workflow: one by name, or the one that TARGET follows.

    \b
    Examples:
      phasegate graph --workflow spec
      phasegate graph plan.md --format dot | dot -Tsvg > plan.svg
    """
    if target and workflow:
        raise click.UsageError("give TARGET or --workflow, not both")
    project = Project(Path.cwd())
    graph = named_workflow(project, workflow) if workflow else workflow_of(project, target)
    if as_json:
        emit(graph)
    else:
        click.echo(_FORMATS[form](graph))
