"""Shows where an item stands. Every command that changes one ends this way."""

from orchestrator.cli.output import emit
from orchestrator.engine.status import Status
from orchestrator.text import listing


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
        terminal.line(f"phase {status.phase}, round {status.round}, on {status.branch}\n" if status.phase else "")
        terminal.table(
            ["Task", "State", "Commit", "Title", "Detail"],
            ([t.id, styled(t.state), (t.commit or "")[:8], t.title, t.detail] for t in status.tasks),
        )
        terminal.line()
    if not headline:
        for flag in status.flags:
            terminal.line(("flag: ", "yellow"), str(flag))
        if status.owed:
            terminal.line(("owed: ", "yellow"), listing([str(debt) for debt in status.owed]))
        for rerun in status.reruns:
            terminal.line(("to run again: ", "yellow"), f"`{rerun.command}`, because {rerun.reason}")
        for finding in status.deferred:
            terminal.line(("deferred: ", "yellow"), str(finding))
        if status.completion and status.completion.roadmap:
            terminal.line(("roadmap: ", "green"), f"{', '.join(status.completion.roadmap)} can be closed")
        terminal.line(styled(status.standing), f": {status.reason}")
    terminal.line("next: ", (status.next, "bold"))
