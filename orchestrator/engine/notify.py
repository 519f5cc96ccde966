"""Tells the user's `notify` command when an item completes, blocks or waits for a review."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from orchestrator.engine.item import Item
from orchestrator.engine.progress import Listener, Progress
from orchestrator.journal import records
from orchestrator.process.launcher import Launcher, Streams

_PATIENCE_SECONDS = 30


def notify(item: Item, saved: Sequence[records.Record], say: Listener) -> None:
    if not (command := item.project.settings.notify):
        return
    for record in saved:
        if event := _event(item, record.event):
            about = {"item": item.id, "title": item.plan.title, "branch": item.branch, "at": record.at}
            _send(item, command, msgspec.json.encode(event | about) + b"\n", say)


def _event(item: Item, event: records.AnyEvent) -> dict[str, str] | None:
    match event:
        case records.Completed():
            return {"event": "complete", "reason": f"archived in {item.folder}", "next": f"phasegate log {item.target}"}
        case records.Blocked():
            retry = item.command("retry", event.task)
            return {"event": "blocked", "task": event.task, "reason": event.reason, "next": retry}
        case records.Opened(for_person=True):
            reason = f"round {event.round} of the {event.topic} review needs a person"
            return {"event": "review", "reason": reason, "next": f"phasegate review {item.target}"}
    return None


def _send(item: Item, command: str, event: bytes, say: Listener) -> None:
    """A notice that fails is no reason to stop the work."""
    with tempfile.TemporaryDirectory() as scratch:
        streams = Streams(output=Path(scratch, "output"), input=Path(scratch, "event"))
        streams.input.write_bytes(event)
        finished = Launcher(item.project.secrets, _PATIENCE_SECONDS).run("other", command, item.project.root, streams)
        if finished.exit_code:
            text = f"the notify command {f'was stopped {finished.expired}' if finished.expired else 'failed'}"
            say(Progress("warn", text, output=item.project.secrets.tail(streams.output)))
