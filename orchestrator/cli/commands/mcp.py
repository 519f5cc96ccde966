from importlib.util import find_spec

import click

from orchestrator.errors import InputError


@click.command("mcp")
def command() -> None:
    """Serve tasks to an interactive agent, over MCP on stdio.

    An agent's client starts this for you. It has no tool that approves.

    \b
    Example:
      phasegate init --agent claude
    """
    if not find_spec("mcp"):
        hint = "Install phasegate with its extra, as in: pipx install --force '.[mcp]'"
        raise InputError("missing-extra", "the MCP SDK is not installed", hint=hint)
    from orchestrator.mcp import serve

    serve()
