"""A run as it happens in a terminal: what is under way stays at the bottom."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.text import Text

from orchestrator.progress import Activity, Listener, Totals, Update
from orchestrator.text import one_line

_BAR = 20


@contextmanager
def live_view(console: Console, say: Listener) -> Iterator[Listener]:
    view = _View()

    def listen(event: Update) -> None:
        view.take(event)
        say(event)

    with Live(view, console=console, refresh_per_second=4, transient=True, redirect_stderr=False):
        yield listen


class _View:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._tally: Totals | None = None
        self._doing: dict[str, Activity] = {}
        self._attempts: dict[str, tuple[int, float]] = {}

    def take(self, event: Update) -> None:
        if isinstance(event, Totals):
            self._tally = event
        elif isinstance(event, Activity) and not event.step:
            self._doing.pop(event.task, None)
        elif isinstance(event, Activity):
            number, since = self._attempts.get(event.task, (0, time.monotonic()))
            is_new = event.step == "agent" and event.attempt != number if event.task else event.task not in self._doing
            self._attempts[event.task] = (event.attempt, time.monotonic()) if is_new else (number, since)
            self._doing[event.task] = event

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not (tally := self._tally):
            return
        doing = sorted(self._doing.values(), key=lambda each: (len(each.task), each.task))
        names = [one_line(f"task {each.task}" if each.task else tally.phase, 24) for each in doing]
        yield Text()
        for name, each in zip(names, doing, strict=True):
            number, since = self._attempts[each.task]
            attempt = f"attempt {number}" if number and each.task else ""
            columns = (name.ljust(max(map(len, names))), "bold"), f"  {each.step:9} {attempt:10}{_clock(since):>7}  "
            yield _line(*columns, (one_line(each.text, 500), "dim"))
        filled = _BAR * tally.done // max(tally.total, 1)
        bar = ("#" * filled, "green"), ("-" * (_BAR - filled), "dim")
        blocked = (f", {tally.blocked} blocked" if tally.blocked else "", "red")
        yield _line(*bar, f"  {tally.done} of {tally.total} done", blocked, f"  {tally.phase}  {_clock(self._began)}")
        if tally.spending:
            yield _line((f"spent: {tally.spending}", "dim"))


def _line(*pieces: str | tuple[str, str]) -> Text:
    return Text.assemble(*pieces, no_wrap=True, overflow="ellipsis")


def _clock(since: float) -> str:
    minutes, seconds = divmod(int(time.monotonic() - since), 60)
    return f"{minutes}:{seconds:02}"
