from contextlib import suppress
from pathlib import Path

import click

from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import emit
from orchestrator.cli.serving import PageServer
from orchestrator.commands.report import ReportPage
from orchestrator.items.project import Project
from orchestrator.text import continued, printable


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
def command(target: str | None, output: Path | None, serve: bool, port: int | None, as_json: bool) -> None:
    """Write one HTML page of what happened, and what needs you.

    The page needs no network. It has the task graph, a timeline, each task's diff and evidence, the reviews
    and the spending.

    \b
    Examples:
      phasegate report plan.md --output report.html
      phasegate report --serve --port 8321
    """
    if serve and output:
        raise click.UsageError("give --output or --serve, not both")
    if port is not None and not serve:
        raise click.UsageError("--port needs --serve")
    report = ReportPage(Project(Path.cwd()), target)
    if not serve:
        file = report.save(output)
        _announce({"item": report.item, "file": printable(str(file))}, f"is in {file.as_uri()}", as_json)
        return
    with PageServer(port or 0, lambda: report.page(live=True)) as server, suppress(KeyboardInterrupt):
        _announce({"item": report.item, "url": server.url}, f"is at {server.url} until you press Ctrl-C", as_json)
        server.serve_forever()


def _announce(answer: dict[str, str], where: str, as_json: bool) -> None:
    if as_json:
        emit(answer)
    else:
        click.echo(continued(f"The report on {answer['item']} {where}"))
