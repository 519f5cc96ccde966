"""Worktrees as a project's settings want them, and whose fault it is when one cannot be set up."""

import posixpath
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from orchestrator.errors import Paused
from orchestrator.items.item import Item
from orchestrator.items.project import Project
from orchestrator.journal import records
from orchestrator.journal.evidence import Change, Failure
from orchestrator.process.launcher import Launcher, Streams
from orchestrator.progress import Listener, Progress
from orchestrator.repo.disks import require_room
from orchestrator.repo.worktrees.pool import Pool
from orchestrator.repo.worktrees.setup import Setup, SetupFailed, is_lock_file
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.text import listing, printable

_MISSING = re.compile(r"not found|no such file|can(?:no|')t (?:open|find)|could not find|does not exist", re.IGNORECASE)
_PATH = re.compile(r"[\w.+@/-]+")

_PATIENCE_SECONDS = 30


def pool_for(project: Project, launcher: Launcher | None = None, say: Listener = lambda report: None) -> Pool:
    command, limits = project.settings.setup, project.settings.limits
    launcher = launcher or Launcher(project.secrets, limits.timeout, limits.idle)
    setup = Setup(command, launcher, project.local, lambda text: say(Progress("info", text)))
    return Pool(project.repo, launcher, setup if command else None)


def provide_for_change(worktree: Worktree, base: str) -> Failure | None:
    """A set-up that fails is the staged change's fault only if it works on `base` now. Otherwise the run pauses."""
    try:
        worktree.provide()
    except SetupFailed as failed:
        if not worktree.staged(base):
            raise
        tree = worktree.tree()
        worktree.restore(base, base)
        worktree.provide()
        worktree.restore(tree, base)
        return Failure("setup", f"with its change, {failed.summary}", failed.output)
    return None


def why_not_installed(pool: Pool, project: Project, changes: Sequence[Change]) -> str | None:
    locks = [printable(change.path) for change in changes if is_lock_file(change.path)]
    if locks and not project.settings.setup and (copies := pool.sources.environments):
        return (
            f"it changes {listing(locks)}, but its checks get a copy of your {listing(copies)} as it is; "
            "to install what a task adds, set `setup` in phasegate.yaml"
        )
    return None


def rule_out_setup(item: Item, folder: Path, who: str, command: str, output: str) -> None:
    """Pause if a command failed on a full disk, or for want of a file that it names and only the checkout has."""
    require_room([folder, item.project.root], f"{who} failed")
    root, objects = item.project.root, item.project.repo.objects
    missed = {path for line in output.split("\n") if _MISSING.search(line) for path in _paths(line)}
    for path in _paths(command):
        local = path in missed and (root / path).is_file() and not (folder / path).exists()
        if local and not objects.id(f"{item.tip}:{path}"):
            raise Paused(
                "local-file",
                f"set-up fault: {who} needs {path}, which git does not track, so no worktree has it",
                hint=(
                    f"Commit it, have `setup` make it, list it in .worktreeinclude if git ignores it, or name it by "
                    f"its full path, {root / path}. Then run again. Finished work is kept."
                ),
            )


def _paths(text: str) -> list[str]:
    return [posixpath.normpath(word) for word in _PATH.findall(text)]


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
