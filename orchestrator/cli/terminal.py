"""Answers for people. Text from plans and agents is never read as markup, and never reaches the terminal raw."""

from collections.abc import Iterable, Sequence
from textwrap import indent

from rich.console import Console
from rich.table import Table
from rich.text import Text

from orchestrator.engine.progress import Progress, Report
from orchestrator.text import one_line, printable

Piece = str | tuple[str, str]
"""Text, or text and its style."""

STYLES = {
    **dict.fromkeys(["done", "complete", "good"], "green"),
    **dict.fromkeys(["running", "skipped", "warn"], "yellow"),
    **dict.fromkeys(["blocked", "bad"], "red"),
    "ready": "cyan",
}
_OUTPUT_LINES = 12
_UNWRAPPED = 10_000


def styled(word: str) -> Piece:
    return word, STYLES.get(word, "")


class Terminal:
    def __init__(self, *, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
        if not self.console.is_terminal:
            self.console.width = _UNWRAPPED

    def line(self, *pieces: Piece) -> None:
        self.console.print(Text.assemble(*map(_text, pieces)), soft_wrap=True)

    def output(self, text: str) -> None:
        """The end of what a command printed."""
        if text:
            self.line((indent("\n".join(text.split("\n")[-_OUTPUT_LINES:]), "    | ", lambda _: True), "dim"))

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[Piece]]) -> None:
        table = Table(box=None, pad_edge=False, header_style="bold")
        for header in headers:
            table.add_column(header, overflow="fold")
        for row in rows:
            table.add_row(*map(_text, row))
        for line in self.console.render_lines(table, pad=False):
            text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
            text.rstrip()
            self.console.print(text, soft_wrap=True)

    def progress(self, event: Report) -> None:
        if not isinstance(event, Progress):
            return
        prefix = f"task {event.task}: " if event.task else ""
        self.line((prefix, "bold"), (one_line(event.text), STYLES.get(event.tone, "")))
        self.output(event.output)


def _text(piece: Piece) -> Text:
    text, style = (piece, "") if isinstance(piece, str) else piece
    return Text(printable(text), style)
