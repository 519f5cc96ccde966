"""Shows many items at once."""

from collections.abc import Sequence

from orchestrator.cli.terminal import Terminal, styled
from orchestrator.engine.items.overview import Row
from orchestrator.text import listing


def show_rows(terminal: Terminal, rows: Sequence[Row]) -> None:
    """A line for each item that needs something, and one for all that are merged."""
    if live := [row for row in rows if not row.merged]:
        terminal.table(
            ["Item", "Standing", "Phase", "Tasks", "Detail"],
            ([r.item, styled(r.standing), r.phase or "", _progress(r), r.reason] for r in live),
        )
    if merged := sorted((row for row in rows if row.merged), key=lambda row: row.folder, reverse=True):
        terminal.line((f"{len(merged)} archived: {listing([row.item for row in merged], 5)}", "dim"))


def _progress(row: Row) -> str:
    return f"{row.done}/{row.total}" if row.total else ""
