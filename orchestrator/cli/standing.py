"""Shows where an item stands. Every command that changes one ends this way."""

from collections.abc import Iterator

from orchestrator.cli.output import emit
from orchestrator.engine.outlook.status import Status
from orchestrator.text import listing, one_line


def show_status(status: Status, *, as_json: bool, headline: str = "", brief: bool = False) -> None:
    """With a `headline`, that and the next command alone. When `brief`, without the tasks."""
    if as_json:
        emit(status)
        return
    from orchestrator.cli.terminal import Terminal, styled

    terminal = Terminal()
    if headline:
        terminal.line(headline)
    elif not brief:
        terminal.line((status.item, "bold"), f": {status.title}")
        if status.phase:
            terminal.line(f"phase {status.phase}, round {status.round}, on {status.branch}")
        terminal.line()
        terminal.table(
            ["Task", "State", "Commit", "Title", "Detail"],
            ([t.id, styled(t.state), (t.commit or "")[:8], one_line(t.title, 60), t.detail] for t in status.tasks),
        )
        terminal.line()
    if not headline:
        for label, text in _remarks(status):
            terminal.line((f"{label}: ", "dim" if label == "spent" else "yellow"), text)
        terminal.line(styled(status.standing), f": {status.reason}")
    terminal.line("next: ", (status.next, "bold"))


def _remarks(status: Status) -> Iterator[tuple[str, str]]:
    yield from (("flag", str(flag)) for flag in status.flags)
    if status.owed:
        yield "owed", listing([str(debt) for debt in status.owed])
    yield from (("to run again", f"`{rerun.command}`, because {rerun.reason}") for rerun in status.reruns)
    yield from (("deferred", str(finding)) for finding in status.deferred)
    if status.completion and status.completion.roadmap:
        yield "roadmap", f"{', '.join(status.completion.roadmap)} can be closed"
    if status.spending.calls:
        yield "spent", str(status.spending)
