"""Answers for people and for programs. Text from plans and agents is never read as markup, and never reaches the
terminal raw.
"""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, cast

import click
import msgspec

from orchestrator.progress import Listener, Progress, Update
from orchestrator.text import continued, listing, one_line

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from orchestrator.ci.step import JobStep
    from orchestrator.status.overview import ItemRow
    from orchestrator.status.status import Status


Piece = str | tuple[str, str]
"""Text, or text and its style. A new line starts only at a piece that is one line break and nothing else."""

STYLES = {
    **dict.fromkeys(["done", "complete", "good"], "green"),
    **dict.fromkeys(["running", "skipped", "warn"], "yellow"),
    **dict.fromkeys(["blocked", "bad"], "red"),
    "ready": "cyan",
}
_OUTPUT_LINES = 12
_AS_IF_TERMINAL = ("FORCE_COLOR", "TTY_COMPATIBLE")


def styled(word: str) -> Piece:
    return word, STYLES.get(word, "")


class Terminal:
    """A pipe gets neither styles nor wrapping, so it is spared rich, which would double the time of `status`."""

    def __init__(self, *, stderr: bool = False) -> None:
        self._stderr = stderr
        stream = sys.stderr if stderr else sys.stdout
        self._is_pipe = not (stream and stream.isatty()) and not any(map(os.environ.get, _AS_IF_TERMINAL))

    @cached_property
    def _console(self) -> "Console":
        from rich.console import Console

        return Console(stderr=self._stderr, highlight=False, markup=False, emoji=False)

    def line(self, *pieces: Piece) -> None:
        if self._is_pipe:
            click.echo("".join(map(_plain, pieces)), err=self._stderr)
        else:
            self._console.print(_styled(*pieces), soft_wrap=True)

    def output(self, text: str) -> None:
        """The end of what a command printed."""
        if text:
            self.line(("    | " + "\n".join(text.split("\n")[-_OUTPUT_LINES:]), "dim"))

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[Piece]]) -> None:
        if self._is_pipe:
            click.echo(_columns([headers, *rows]), err=self._stderr)
            return
        from rich.table import Table

        table = Table(box=None, pad_edge=False, header_style="bold")
        for header in headers:
            table.add_column(header, overflow="fold")
        for row in rows:
            table.add_row(*(_styled(_cell(cell)) for cell in row))
        for line in self._console.render_lines(table, pad=False):
            text = _styled()
            text.append_tokens((segment.text, segment.style) for segment in line)
            text.rstrip()
            self._console.print(text, soft_wrap=True)

    def watching(self) -> AbstractContextManager[Listener]:
        """Listens to a run. Where no one can watch it, there are only lines."""
        if self._is_pipe or not self._console.is_interactive:
            return nullcontext(self.say)
        from orchestrator.cli.live import live_view

        return live_view(self._console, self.say)

    def say(self, event: Update) -> None:
        if not isinstance(event, Progress):
            return
        prefix = f"task {event.task}: " if event.task else ""
        self.line((prefix, "bold"), (one_line(event.text), STYLES.get(event.tone, "")))
        self.output(event.output)


class Output(Terminal):
    """Where a command answers. Under `--json`, stdout has one object, and the lines for people go to stderr."""

    def __init__(self, *, is_json: bool = False) -> None:
        super().__init__(stderr=is_json)
        self.is_json = is_json

    @property
    def step(self) -> "JobStep | None":
        """None anywhere but under GitHub Actions."""
        return cast("JobStep | None", click.get_current_context().obj)

    def as_json(self, answer: object) -> bool:
        """Gives the answer if JSON was asked for, and says whether it was."""
        if self.is_json:
            click.echo(msgspec.json.encode(answer))
        return self.is_json

    def next(self, command: str) -> None:
        self.line("next: ", (command, "bold"))

    def status(
        self,
        status: "Status",
        more: Mapping[str, object] = {},
        *,
        headline: str = "",
        in_full: bool = False,
        after_gap: bool = False,
    ) -> None:
        """Every command that changes an item ends this way. A `headline` stands for all but the next command."""
        if self.as_json({**msgspec.structs.asdict(status), **more}):
            return
        if after_gap:
            self.line()
        if in_full:
            self.line((status.item, "bold"), f": {status.title}")
            if status.phase:
                self.line(f"phase {status.phase}, round {status.round}, on {status.branch}")
            self.line()
            self.table(
                ["Task", "State", "Commit", "Title", "Detail"],
                ([t.id, styled(t.state), (t.commit or "")[:8], one_line(t.title, 60), t.detail] for t in status.tasks),
            )
            self.line()
        if headline:
            self.line(headline)
        else:
            for label, text in _remarks(status):
                self.line((f"{label}: ", "dim" if label == "spent" else "yellow"), text)
            self.line(styled(status.standing), f": {status.reason}")
        self.next(status.next)

    def rows(self, rows: "Sequence[ItemRow]") -> None:
        """A line for each item that needs something, and one for all that are merged or were abandoned."""
        abandoned = [row.item for row in rows if row.standing == "abandoned"]
        if live := [row for row in rows if not row.merged and row.standing != "abandoned"]:
            self.table(
                ["Item", "Standing", "Phase", "Tasks", "Detail"],
                (
                    [r.item, styled(r.standing), r.phase or "", f"{r.done}/{r.total}" if r.total else "", r.reason]
                    for r in live
                ),
            )
        if merged := sorted((row for row in rows if row.merged), key=lambda row: row.folder, reverse=True):
            self.line((f"{len(merged)} archived: {listing([row.item for row in merged], 5)}", "dim"))
        if abandoned:
            self.line((f"{len(abandoned)} abandoned: {listing(abandoned, 5)}", "dim"))


def _plain(piece: Piece) -> str:
    return "\n" if piece == "\n" else continued(piece if isinstance(piece, str) else piece[0])


def _cell(piece: Piece) -> Piece:
    text, style = (piece, "") if isinstance(piece, str) else piece
    return text.replace("\n", " "), style


def _styled(*pieces: Piece) -> "Text":
    from rich.text import Text

    return Text.assemble(*((_plain(piece), "" if isinstance(piece, str) else piece[1]) for piece in pieces))


def _columns(rows: Sequence[Sequence[Piece]]) -> str:
    """A line for each row."""
    columns = [_padded([_plain(_cell(cell)) for cell in column]) for column in zip(*rows, strict=True)]
    return "\n".join(["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)])


def _padded(cells: list[str]) -> list[str]:
    if all(map(str.isascii, cells)):
        widths = list(map(len, cells))
    else:
        from rich.cells import cell_len

        widths = list(map(cell_len, cells))
    widest = max(widths)
    return [cell + " " * (widest - width) for cell, width in zip(cells, widths, strict=True)]


def _remarks(status: "Status") -> Iterator[tuple[str, str]]:
    yield from (("flag", str(flag)) for flag in status.flags)
    if status.owed:
        yield "owed", listing([str(debt) for debt in status.owed])
    yield from (("to run again", f"`{rerun.command}`, because {rerun.reason}") for rerun in status.reruns)
    yield from (("deferred", str(finding)) for finding in status.deferred)
    if status.completion and status.completion.roadmap:
        yield "roadmap", f"{', '.join(status.completion.roadmap)} can be closed"
    if status.base:
        yield "base", f"{status.base}; `{status.base.command(shlex.quote(status.item))}` brings it in"
    if status.spending.calls:
        yield "spent", str(status.spending)
