import tempfile
from pathlib import Path

import click

from orchestrator.cli.boundary import Exit
from orchestrator.cli.standing import show_status
from orchestrator.cli.terminal import Terminal
from orchestrator.demo import Demo


@click.command("demo")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path | None) -> int:
    """Run a sample plan in a new repository. Needs no key and no network.

    The repository goes in FOLDER, or in a temporary one, and is left for you to look at.

    \b
    Example:
      phasegate demo
    """
    demo, terminal = Demo(folder or Path(tempfile.mkdtemp(prefix="phasegate-demo-"))), Terminal()
    terminal.line(("A sample repository and a plan of four tasks are in ", "bold"), str(demo.folder))
    terminal.line("The agent is a scripted stand-in, not a model. The tests and the commits are real.\n")
    ending = demo.run(terminal.progress)
    terminal.line()
    show_status(ending.status, as_json=False)
    terminal.line("\n", ("The commits", "bold"), *(f"\n  {commit}" for commit in demo.commits()))
    terminal.line("\n", ("The archive", "bold"), *(f"\n  {path}" for path in demo.files(ending.status.folder)))
    terminal.line(f"\nLook around: cd {demo.folder} && git log --stat")
    return Exit.DONE if ending.result == "done" else Exit.FAILED
