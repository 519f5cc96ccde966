from pathlib import Path

import click

from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import emit
from orchestrator.commands.graph import named_workflow, task_graph, workflow_of
from orchestrator.items.project import Project
from orchestrator.render.graph import Graph, digraph, fits, flowchart, sketch
from orchestrator.status.survey import survey

_FORMATS = {"text": sketch, "mermaid": flowchart, "dot": digraph}


@click.command("graph")
@target_argument
@click.option(
    "--workflow",
    metavar="[NAME]",
    is_flag=False,
    flag_value="",
    help="Draw a workflow: a name, a YAML file or, with neither, the one that TARGET follows.",
)
@click.option("--format", "form", type=click.Choice(list(_FORMATS)), default="text", help="text by default.")
@json_option
def command(target: str | None, workflow: str | None, form: str, as_json: bool) -> None:
    """Draw a plan's tasks and critical path, or a workflow.

    \b
    Examples:
      phasegate graph plan.md
      phasegate graph plan.md --format dot | dot -Tsvg > plan.svg
      phasegate graph plan.md --workflow
      phasegate graph --workflow spec
    """
    if target and workflow:
        raise click.UsageError("give TARGET or a workflow's name, not both")
    if workflow is not None:
        project = Project(Path.cwd())
        _print(named_workflow(project, workflow) if workflow else workflow_of(project, target), form, as_json)
        return
    tasks = survey(Path.cwd(), target)
    if form == "text" and not as_json:
        from orchestrator.cli.drawing import draw

        draw(tasks, task_graph(tasks))
    else:
        _print(task_graph(tasks), form, as_json)


def _print(graph: Graph, form: str, as_json: bool) -> None:
    if as_json:
        emit(graph)
        return
    click.echo(text := _FORMATS[form](graph))
    if form == "mermaid" and not fits(text):
        click.echo("warning: this is more than Mermaid draws by default. Try --format dot.", err=True)
