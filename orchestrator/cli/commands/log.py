from pathlib import Path

import click

from orchestrator.cli.output import complete_task, emit, json_option, target_argument
from orchestrator.cli.terminal import Terminal
from orchestrator.engine.items.target import resolve_started
from orchestrator.engine.project import Project
from orchestrator.journal import story
from orchestrator.text import when


@click.command("log")
@target_argument
@click.option("--task", metavar="ID", shell_complete=complete_task, help="Only what happened to this task.")
@json_option
def command(target: str | None, task: str | None, as_json: bool) -> None:
    """Tell what has happened to an item, oldest first.

    \b
    Example:
      phasegate log plan.md --task 3
    """
    item = resolve_started(Project(Path.cwd()), target)
    entries = list(story.entries(item.state, item.board, item.commits()))
    if task:
        wanted = item.board.task(task)
        entries = [entry for entry in entries if entry.task == wanted.id]
    if as_json:
        emit({"item": item.id, "transitions": story.transitions(item.state), "entries": entries})
        return
    terminal = Terminal()
    for entry in entries:
        _show(terminal, entry)
    if not entries:
        terminal.line(f"Nothing has happened to task {task} yet.")


def _show(terminal: Terminal, entry: story.Entry) -> None:
    about = f"  ({', '.join(filter(None, [entry.phase, entry.commit[:8]]))})"
    terminal.line((f"{when(entry.at)}  ", "dim"), (entry.title, "bold"), (about, "dim"))
    for did in entry.did:
        terminal.line(f"  {did}")
    for check in entry.checks:
        terminal.line(
            f"  $ {check.command}  ",
            (check.outcome, "green" if check.passed else "yellow" if check.holds else "red"),
            f" in {check.seconds} s" + (f": {check.cases}" if check.cases else ""),
        )
    for check in entry.falsified:
        terminal.line(f"  $ {check.command}  {check.outcome} without the change")
    for flag in entry.flags:
        terminal.line(("  flag: ", "yellow"), flag)
    for blocker in entry.blockers:
        terminal.line(("  blocker: ", "red"), blocker)
    terminal.output(entry.output)
