import click

from orchestrator.render.schemas import KINDS, schema


@click.command("schema")
@click.argument("kind", type=click.Choice(list(KINDS)))
def command(kind: str) -> None:
    """Print the JSON Schema of phasegate.yaml or of a workflow.

    \b
    Example:
      phasegate schema settings > phasegate.schema.json
    """
    click.echo(schema(kind), nl=False)
