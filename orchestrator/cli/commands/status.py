from pathlib import Path

import click
from msgspec.structs import asdict

from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import emit, show_status
from orchestrator.items.cache import recalling
from orchestrator.items.order import ItemOrder
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_in
from orchestrator.status.overview import ItemRow, next_command, rows, status_in_turn, status_meant
from orchestrator.status.status import Status


@click.command("status")
@target_argument
@json_option
@recalling()
def command(target: str | None, as_json: bool) -> None:
    """Show where an item stands and what to do next, or list all items.

    With no TARGET, every item is listed, those on other branches included.

    \b
    Examples:
      phasegate status
      phasegate status plan.md --json
    """
    roster = ItemOrder(Project(Path.cwd()))
    if target:
        show_status(status_in_turn(roster, resolve_in(roster.catalog, target)), as_json=as_json)
        return
    items, meant = rows(roster), status_meant(roster)
    if as_json:
        emit({**(asdict(meant) if meant else {}), "items": items})
    else:
        _show_all(items, meant)


def _show_all(items: list[ItemRow], meant: Status | None) -> None:
    from orchestrator.cli.output import Terminal, show_rows

    terminal = Terminal()
    if meant:
        show_status(meant, as_json=False)
        if others := [row for row in items if row.folder != meant.folder]:
            terminal.line("\n", ("Other items", "bold"))
            show_rows(terminal, others)
        return
    show_rows(terminal, items)
    if not items:
        terminal.line("There are no items yet.")
    terminal.line("\n", "next: ", (next_command(items) or "phasegate run PLAN.md", "bold"))
