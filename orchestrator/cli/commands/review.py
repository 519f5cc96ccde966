import os
import sys
from pathlib import Path

import click

from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import Terminal, emit, show_status
from orchestrator.commands.review import OpenReview, patch_to_review
from orchestrator.errors import InputError
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_started
from orchestrator.text import printable

_COLOURS = {"+": "green", "-": "red", "@": "cyan", "d": "yellow"}


@click.command("review")
@target_argument
@click.option("--diff", is_flag=True, help="Show the change or, after a WARN, the part since that round.")
@click.option("--full", is_flag=True, help="Show the whole change, whatever was reviewed before.")
@json_option
def command(target: str | None, diff: bool, full: bool, as_json: bool) -> None:
    """Open the review file in your editor, then act on its verdict.

    A file that has lost its header or a box is restored first, with your comments kept.

    \b
    Examples:
      phasegate review --diff
      EDITOR=nano phasegate review plan.md
    """
    project, terminal = Project(Path.cwd()), Terminal(stderr=as_json)
    if diff or full:
        _show_patch(printable(patch_to_review(resolve_started(project, target), whole=full)), as_json=as_json)
        return
    desk = OpenReview(project, target, "review", terminal.progress)
    path = os.path.relpath(desk.file)
    if desk.restore():
        terminal.line(f"Restored {path}, with your comments kept.")
    if not as_json and (sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        _edit(desk.file)
    else:
        terminal.line(f"The review is in {path}. Edit it, or use `phasegate approve` or `phasegate reject -m FINDING`.")
    show_status(desk.go_on(), as_json=as_json, brief=True)


def _edit(file: Path) -> None:
    try:
        click.edit(filename=str(file))
    except click.ClickException as error:
        hint = "What was saved is still in the file. Check $VISUAL and $EDITOR, then: phasegate review"
        raise InputError("editor-failed", f"{error.message}, so nothing was acted on", hint=hint) from None


def _show_patch(patch: str, *, as_json: bool) -> None:
    if as_json:
        emit({"diff": patch})
    elif patch:
        click.echo_via_pager(
            "\n".join(click.style(line, fg=_COLOURS.get(line[:1])) for line in patch.removesuffix("\n").split("\n"))
        )
    else:
        click.echo("No code has changed.")
