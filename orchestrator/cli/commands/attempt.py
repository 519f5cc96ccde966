import shlex
from pathlib import Path
from typing import Any

import click

from orchestrator.ci.step import Annotation, current_step
from orchestrator.cli.boundary import Exit
from orchestrator.cli.options import item_option, json_option, task_argument
from orchestrator.cli.output import Terminal, emit
from orchestrator.commands.waves import attempt_task
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.text import one_line


@click.command("attempt")
@task_argument
@item_option
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Where the file for `phasegate land` goes.",
)
@click.option("--agent", metavar="NAME", help="As for `phasegate run`.")
@click.option("--agent-cmd", "agent_command", metavar="COMMAND", help="As for `phasegate run`.")
@click.option("--remote", metavar="NAME", help="Read the item, and its failed attempts, from this remote.")
@json_option
def command(target: str | None, out: Path, as_json: bool, **given: Any) -> int:
    """Give one task to an agent, and put its change in a file.

    It commits and pushes nothing. If the checks fail it exits 1, and still writes the file, so that the attempt counts.

    \b
    Example:
      phasegate attempt 2 --item plan --agent claude --out ../attempts
    """
    options, terminal = Options(**given), Terminal(stderr=as_json)
    if options.agent and options.agent_command:
        raise click.UsageError("--agent and --agent-cmd contradict each other")
    with terminal.watching() as listener:
        made = attempt_task(Project(Path.cwd()), target, options, out, listener)
    if step := current_step():
        title = f"task {made.task}, attempt {made.attempt}"
        why = [Annotation("warning", title, f"{made.failure.summary}\n{made.failure.output}")] if made.failure else []
        step.outputs |= {"item": made.item, "file": made.file}
        step.conclude("failed" if made.failure else "passed", *why)
    if as_json:
        emit(made)
    else:
        verdict = (f"failed: {one_line(made.failure.summary)}", "red") if made.failure else ("passed", "green")
        terminal.line(f"Attempt {made.attempt} at task {made.task} ", verdict)
        words = [made.file, "--item", made.item, *(["--remote", options.remote] if options.remote else [])]
        terminal.line("next: ", (f"phasegate land {shlex.join(words)}", "bold"))
    return Exit.FAILED if made.failure else Exit.DONE
