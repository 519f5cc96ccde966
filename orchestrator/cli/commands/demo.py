import tempfile
from pathlib import Path
from textwrap import indent

import click

from orchestrator.cli.boundary import Exit
from orchestrator.cli.output import Terminal, show_status
from orchestrator.demo import Demo


@click.command("demo")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--stop", is_flag=True, help="Stop at the review, and leave it to you.")
def command(folder: Path | None, stop: bool) -> int:
    """Run a sample plan in a new repository. Needs no key and no network.

    The repository goes in FOLDER, or in a temporary one, and is left for you to look at.

    \b
    Example:
      phasegate demo
    """
    demo, terminal = Demo(folder or Path(tempfile.mkdtemp(prefix="phasegate-demo-"))), Terminal()
    terminal.line(("A sample repository and a plan of four tasks are in ", "bold"), str(demo.folder))
    terminal.line(
        "The agent and its reviewer are a scripted stand-in, not a model. The tests and the commits are real.", "\n"
    )
    with terminal.watching() as listener:
        desk = demo.run(listener)
    terminal.line("\n", (f"A person has the last word, in {desk.file.relative_to(demo.folder)}", "bold"), "\n")
    for text in indent(desk.file.read_text(encoding="utf-8"), "    ").split("\n"):
        terminal.line(text)
    if stop:
        terminal.line(f"It is yours to review: cd {demo.folder} && phasegate review")
        return Exit.WAITING
    terminal.line(("The demo now ticks PASS in your place, as `phasegate approve` does", "bold"))
    status = desk.decide("PASS", [])
    terminal.line()
    show_status(status, as_json=False)
    terminal.line("\n", ("The commits", "bold"))
    for commit in demo.commits():
        terminal.line(f"  {commit}")
    terminal.line("\n", ("The archive", "bold"))
    for path in demo.files(status.folder):
        terminal.line(f"  {path}")
    terminal.line("\n", f"Look around: cd {demo.folder} && git log --stat")
    return Exit.DONE if status.completion else Exit.FAILED
