"""The command that serves the whole repository's page."""

from contextlib import suppress
from pathlib import Path

import click

from orchestrator.items.project import Project


@click.command("serve")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), default=0, help="A free one by default.")
def serve_command(port: int) -> None:
    """Review, answer and watch every item in your browser.

    It listens only to this machine, and only at the address that it prints. It never starts an agent.

    \b
    Example:
      phasegate serve --port 8321
    """
    from orchestrator.serve.server import listen

    project = Project(Path.cwd())
    project.require_person("serve")
    server, address = listen(project.root, port)
    with server, suppress(KeyboardInterrupt):
        click.echo(f"Open {address}\nWhoever has that address can review as you. Press Ctrl-C to stop.")
        server.serve_forever()
