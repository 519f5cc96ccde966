"""The commands that show items. Each loads only what it uses, since agents call `status` many times an hour."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import complete_task, json_option, target_argument
from orchestrator.cli.output import Output
from orchestrator.items.cache import Cache
from orchestrator.items.order import ItemOrder
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_in, resolve_started
from orchestrator.status.overview import next_command, rows, status_in_turn, status_meant
from orchestrator.text import count, printable, when

if TYPE_CHECKING:
    from orchestrator.journal.log_rows import LogEntry


@click.command("status")
@target_argument
@json_option
def status_command(target: str | None, out: Output) -> None:
    """Show where an item stands and what to do next, or list all items.

    With no TARGET, every item is listed, those on other branches included.

    \b
    Examples:
      phasegate status
      phasegate status plan.md --json
    """
    order = ItemOrder(Project(Path.cwd(), Cache(is_on=True)))
    if target:
        out.status(status_in_turn(order, resolve_in(order.store, target)), in_full=True)
        return
    items, meant = rows(order), status_meant(order)
    if meant:
        out.status(meant, {"items": items}, in_full=True)
        if not out.is_json and (others := [row for row in items if row.folder != meant.folder]):
            out.line("\n", ("Other items", "bold"))
            out.rows(others)
    elif not out.as_json({"items": items}):
        out.rows(items)
        out.line(*([] if items else ["There are no items yet.", "\n"]))
        out.next(next_command(items) or "phasegate run PLAN.md")


@click.command("log")
@target_argument
@click.option("--task", metavar="ID", shell_complete=complete_task, help="Only what happened to this task.")
@click.option("-f", "--follow", "following", is_flag=True, help="With --task: show what its agent prints, as it does.")
@json_option
def log_command(target: str | None, task: str | None, following: bool, out: Output) -> None:
    """Tell what has happened to an item, oldest first.

    \b
    Examples:
      phasegate log plan.md --task 3
      phasegate log --task 3 --follow
    """
    from orchestrator.commands.log import follow_task, under_way
    from orchestrator.journal.log_rows import log_entries, transitions

    if following and (out.is_json or not task):
        raise click.UsageError("--follow needs --task, and goes with no --json")
    item = resolve_started(Project(Path.cwd()), target)
    wanted = item.board.task(task).id if task else ""
    if following:
        text = ""
        for text in follow_task(item, wanted):
            click.echo(printable(text), nl=False)
        if not text:
            click.echo(f"This checkout has no transcript of task {task}.")
        return
    entries = [each for each in log_entries(item.state, item.board, item.commits()) if wanted in ("", each.task)]
    if not out.as_json({"item": item.id, "transitions": transitions(item.state), "entries": entries}):
        for entry in entries:
            _show_entry(out, entry)
        lines = list(under_way(item, wanted))
        for text in lines or ([] if entries else [f"Nothing has happened to task {task} yet."]):
            out.line(text)


def _show_entry(out: Output, entry: "LogEntry") -> None:
    about = f"  ({', '.join(filter(None, [entry.phase, entry.commit[:8]]))})"
    out.line((f"{when(entry.at)}  ", "dim"), (entry.title, "bold"), (about, "dim"))
    for did in entry.did:
        out.line(f"  {did}")
    for check in entry.checks:
        out.line(
            f"  $ {check.command}  ",
            (check.outcome, "green" if check.passed else "yellow" if check.holds else "red"),
            f" in {check.seconds} s" + (f": {check.cases}" if check.cases else ""),
        )
    for check in entry.falsified:
        out.line(f"  $ {check.command}  {check.outcome} without the change")
    if entry.spent:
        out.line((f"  spent: {entry.spent}", "dim"))
    for flag in entry.flags:
        out.line(("  flag: ", "yellow"), flag)
        for line in entry.flagged_lines.get(flag, "").splitlines():
            out.line((f"    | {line}", "dim"))
    for blocker in entry.blockers:
        out.line(("  blocker: ", "red"), blocker)
    out.output(entry.output)


@click.command("report")
@target_argument
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Where to write the page. .phasegate/ITEM.html by default.",
)
@click.option("--serve", is_flag=True, help="Serve the page to this machine, and keep it current.")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), help="With --serve. A free one by default.")
@json_option
def report_command(target: str | None, output: Path | None, serve: bool, port: int | None, out: Output) -> None:
    """Write one HTML page of what happened, and what needs you.

    The page needs no network. It has the task graph, a timeline, each task's diff and evidence, the reviews
    and the spending.

    \b
    Examples:
      phasegate report plan.md --output report.html
      phasegate report --serve --port 8321
    """
    from orchestrator.cli.serving import PageServer
    from orchestrator.commands.report import ReportPage

    if serve and output:
        raise click.UsageError("give --output or --serve, not both")
    if port is not None and not serve:
        raise click.UsageError("--port needs --serve")
    report = ReportPage(Project(Path.cwd()), target)
    if not serve:
        file = report.save(output)
        if not out.as_json({"item": report.item, "file": printable(str(file))}):
            out.line(f"The report on {report.item} is in {file.as_uri()}")
        return
    with PageServer(port or 0, lambda: report.page(live=True)) as server, suppress(KeyboardInterrupt):
        if not out.as_json({"item": report.item, "url": server.url}):
            out.line(f"The report on {report.item} is at {server.url} until you press Ctrl-C")
        server.serve_forever()


@click.command("index")
@json_option
def index_command(out: Output) -> None:
    """Write a linked table of all items, as agent-work/INDEX.md.

    It is not committed for you, and no other command reads or writes it.

    \b
    Example:
      phasegate index && git add agent-work/INDEX.md
    """
    from orchestrator.commands.report import write_index

    if not out.as_json(index := write_index(Project(Path.cwd()))):
        out.line(f"{index.path} {'now' if index.changed else 'already'} lists {count(index.items, 'item')}.")
