"""What a command that writes works with on this machine, and the faults of the machine that cost no attempt."""

import posixpath
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from orchestrator.errors import Paused
from orchestrator.items.item import Item
from orchestrator.items.options import NO_OPTIONS, Options
from orchestrator.items.project import Project
from orchestrator.journal import records
from orchestrator.journal.evidence import Change, Failure
from orchestrator.journal.records import Record
from orchestrator.process.launcher import Launcher, Streams
from orchestrator.progress import Listener, Progress
from orchestrator.repo.disks import require_room
from orchestrator.repo.worktrees.pool import Pool
from orchestrator.repo.worktrees.setup import Setup, SetupFailed, is_lock_file
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.text import listing, printable

_NOTIFY_SECONDS = 30
_MISSING = re.compile(r"not found|no such file|can(?:no|')t (?:open|find)|could not find|does not exist", re.IGNORECASE)
_PATH = re.compile(r"[\w.+@/-]+")


class Workspace:
    def __init__(self, project: Project, say: Listener = lambda update: None, options: Options = NO_OPTIONS) -> None:
        self.project, self.say, self.options = project, say, options
        self.limits = options.limits(project)
        self.launcher = Launcher(project.secrets, self.limits.timeout, self.limits.idle)
        setup = Setup(project.settings.setup, self.launcher, project.local, lambda text: say(Progress("info", text)))
        self.pool = Pool(project.repo, self.launcher, setup if setup.command else None)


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


def why_not_installed(space: Workspace, changes: Sequence[Change]) -> str | None:
    locks = [printable(change.path) for change in changes if is_lock_file(change.path)]
    if locks and not space.project.settings.setup and (copies := space.pool.sources.environments):
        return (
            f"it changes {listing(locks)}, but its checks get a copy of your {listing(copies)} as it is; "
            "to install what a task adds, set `setup` in phasegate.yaml"
        )
    return None


def rule_out_setup(project: Project, commit: str, folder: Path, who: str, command: str, output: str) -> None:
    """Pause if a command failed on a full disk, or for want of a file that it names and only the checkout has."""
    require_room([folder, project.root], f"{who} failed")
    root, objects = project.root, project.repo.objects
    missed = {path for line in output.split("\n") if _MISSING.search(line) for path in _paths(line)}
    for path in _paths(command):
        local = path in missed and (root / path).is_file() and not (folder / path).exists()
        if local and not objects.id(f"{commit}:{path}"):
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


def notify(space: Workspace, item: Item, record: Record) -> None:
    """Tell the user's `notify` command of an item that completes, blocks or waits for a review.

    A notice that fails is no reason to stop the work.
    """
    if not (command := space.project.settings.notify) or not (event := _notice(item, record.event)):
        return
    about = {"item": item.id, "title": item.plan.title, "branch": item.branch, "at": record.at}
    with tempfile.TemporaryDirectory() as scratch:
        streams = Streams(output=Path(scratch, "output"), input=Path(scratch, "event"))
        streams.input.write_bytes(msgspec.json.encode(event | about) + b"\n")
        finished = Launcher(space.project.secrets, _NOTIFY_SECONDS).run("other", command, space.project.root, streams)
        if finished.exit_code:
            text = f"the notify command {f'was stopped {finished.expired}' if finished.expired else 'failed'}"
            space.say(Progress("warn", text, output=space.project.secrets.tail(streams.output)))


def _notice(item: Item, event: records.AnyEvent) -> dict[str, str] | None:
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
