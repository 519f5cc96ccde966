import shlex
from pathlib import Path
from typing import Any

import click
import msgspec

from orchestrator.ci.results import tell_ending
from orchestrator.ci.step import current_step
from orchestrator.cli.boundary import Exit
from orchestrator.cli.options import item_option, json_option
from orchestrator.cli.output import Terminal, emit, show_status
from orchestrator.commands.waves import land_wave
from orchestrator.errors import Paused
from orchestrator.items.options import Options
from orchestrator.items.project import Project

_EXITS = {"done": Exit.DONE, "failed": Exit.FAILED, "waiting": Exit.WAITING}


@click.command("land")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@item_option
@click.option("--reviewer", "reviewers", multiple=True, metavar="NAME", help="As for `phasegate run`.")
@click.option("--reviewer-cmd", "reviewer_command", metavar="COMMAND", help="As for `phasegate run`.")
@click.option("--remote", metavar="NAME", help="Push the item, and its failed attempts, to this remote.")
@json_option
def command(paths: tuple[Path, ...], target: str | None, as_json: bool, **given: Any) -> int:
    """Check a wave's changes again, and land those that pass.

    PATHS are the files that `phasegate attempt` wrote, or folders of them. Only their code is taken. The item then goes
    as far as it can with no implementer. Exit 0 means that it is complete, or that there is another wave to run.

    \b
    Example:
      phasegate land ../attempts --item plan --remote origin
    """
    project, options, terminal = Project(Path.cwd()), Options(no_agent=True, **given), Terminal(stderr=as_json)
    with terminal.watching() as listener:
        ending, more, stalled = land_wave(project, target, paths, options, listener)
    status, remote = ending.status, ["--remote", options.remote] if options.remote else []
    matrix = shlex.join(["phasegate", "matrix", status.item, *remote])
    if more:
        status = msgspec.structs.replace(status, standing="ready", reason="there is another wave to run", next=matrix)
    tell_ending(project, ending)
    if step := current_step():
        step.outputs["more"] = more
    if stalled:
        hint = f"See why the attempts made no file, then start the wave again: {matrix}"
        raise Paused("no-attempts", "tasks can start, but no attempt at one was handed over", hint=hint)
    if as_json:
        emit({**msgspec.structs.asdict(status), "more": more})
    else:
        terminal.line()
        show_status(status, as_json=False)
    return Exit.DONE if more else _EXITS[ending.result]
