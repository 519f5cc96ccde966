from pathlib import Path

import click

from orchestrator.cli.options import complete_task, json_option, target_argument
from orchestrator.cli.output import Terminal, emit
from orchestrator.commands.log import follow
from orchestrator.items.item import Item
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_started
from orchestrator.journal.log_rows import LogEntry, log_entries, transitions
from orchestrator.text import printable, when


@click.command("log")
@target_argument
@click.option("--task", metavar="ID", shell_complete=complete_task, help="Only what happened to this task.")
@click.option("-f", "--follow", "following", is_flag=True, help="With --task: show what its agent prints, as it does.")
@json_option
def command(target: str | None, task: str | None, following: bool, as_json: bool) -> None:
    """Tell what has happened to an item, oldest first.

    \b
    Examples:
      phasegate log plan.md --task 3
      phasegate log --task 3 --follow
    """
    if following and (as_json or not task):
        raise click.UsageError("--follow needs --task, and goes with no --json")
    item = resolve_started(Project(Path.cwd()), target)
    if following and task:
        _follow(item, item.board.task(task).id)
        return
    entries = list(log_entries(item.state, item.board, item.commits()))
    if task:
        wanted = item.board.task(task)
        entries = [entry for entry in entries if entry.task == wanted.id]
    if as_json:
        emit({"item": item.id, "transitions": transitions(item.state), "entries": entries})
        return
    terminal = Terminal()
    for entry in entries:
        _show(terminal, entry)
    if not entries:
        terminal.line(f"Nothing has happened to task {task} yet.")


def _follow(item: Item, task: str) -> None:
    text = ""
    for text in follow(item, task):
        click.echo(printable(text), nl=False)
    if not text:
        click.echo(f"This checkout has no transcript of task {task}.")


def _show(terminal: Terminal, entry: LogEntry) -> None:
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
    if entry.spent:
        terminal.line((f"  spent: {entry.spent}", "dim"))
    for flag in entry.flags:
        terminal.line(("  flag: ", "yellow"), flag)
        for line in entry.flagged_lines.get(flag, "").splitlines():
            terminal.line((f"    | {line}", "dim"))
    for blocker in entry.blockers:
        terminal.line(("  blocker: ", "red"), blocker)
    terminal.output(entry.output)
