from pathlib import Path

import click

from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import Terminal, emit
from orchestrator.commands.pr import post_pull_request
from orchestrator.items.project import Project
from orchestrator.text import one_line


@click.command("pr")
@target_argument
@click.option("--remote", default="origin", metavar="NAME", show_default=True, help="The remote that is on GitHub.")
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@json_option
def command(target: str | None, remote: str, draft: bool, as_json: bool) -> None:
    """Push an item's branch, and open or update its pull request.

    The body is a reviewer's briefing, made from the evidence. It needs GITHUB_TOKEN or GH_TOKEN. Safe to repeat.

    \b
    Example:
      GITHUB_TOKEN=$(gh auth token) phasegate pr rate-limit
    """
    terminal = Terminal(stderr=as_json)
    posted = post_pull_request(Project(Path.cwd()), target, remote, terminal.progress, draft=draft)
    if as_json:
        emit(posted)
        return
    terminal.line((posted.action, "green"), f" pull request {posted.number}: {one_line(posted.url)}")
    terminal.line("next: ", (posted.next, "bold"))
