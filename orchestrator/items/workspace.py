"""What a command that writes works with on this machine."""

import tempfile
from copy import copy
from pathlib import Path

import msgspec
from msgspec.structs import replace

from orchestrator.items.item import Item
from orchestrator.items.options import NO_OPTIONS, Options
from orchestrator.items.project import Project
from orchestrator.items.remembered import is_sandboxed
from orchestrator.journal import records
from orchestrator.journal.records import Record
from orchestrator.process.launcher import Launcher, Streams
from orchestrator.process.sandbox import Sandbox
from orchestrator.progress import Listener, Progress
from orchestrator.repo.folders import OWNER, cache_folder, pool_folder
from orchestrator.repo.worktrees.pool import Pool
from orchestrator.repo.worktrees.setup import Setup
from orchestrator.settings import Confinement, Settings
from orchestrator.text import one_line

_NOTIFY_SECONDS = 30


class Workspace:
    def __init__(self, project: Project, say: Listener = lambda update: None, options: Options = NO_OPTIONS) -> None:
        self.project, self.say, self.options = project, say, options
        self.limits = options.limits(project)
        self.launcher = Launcher(project.secrets, self.limits.timeout, self.limits.idle)
        self.pool = Pool(project.repo, self.launcher, self._setup())
        if options.sandbox or project.settings.sandbox:
            self.confine()
        self.checked_ahead: set[tuple[str, str]] = set()
        """The code and command of each result that the queue has got for the landing that is under way."""

    def confine_as(self, item: Item) -> "Workspace":
        """If the item was ever run with `--sandbox`."""
        if is_sandboxed(item):
            self.confine()
        return self

    def confine(self) -> None:
        """From now on. A change to the settings may alter the sandbox, and never ends it."""
        project, given = self.project, self.project.settings.sandbox
        readable = [project.root, project.repo.common_dir, project.repo.hooks, pool_folder(project.root) / OWNER]
        readable += filter(None, [self.pool.sources.outside])
        settings = given if isinstance(given, Confinement) else Confinement()
        self.launcher.sandbox = Sandbox(settings, readable, cache_folder())

    def try_sandbox(self) -> None:
        """Raises Paused if one was asked for and does not work."""
        if not (sandbox := self.launcher.sandbox):
            return
        if names := self.project.repo.git.config.hooks():
            raise sandbox.cannot_start(f"the hook {names[0]} is set in git's config, and only files can be confined")
        with self.pool.lease(self.project.head(), bare=True) as worktree, tempfile.TemporaryDirectory() as scratch:
            streams = Streams(Path(scratch, "output"))
            if (finished := self.launcher.run("check", "true", worktree.folder, streams)).exit_code:
                raise sandbox.cannot_start(one_line(self.project.secrets.tail(streams.output), 300) or finished.failure)

    def in_background(self) -> "Workspace":
        """For work that says nothing but what it is doing, and that can be stopped by itself."""
        other = copy(self)
        other.launcher = self.launcher.apart()
        other.pool = self.pool.with_launcher(other.launcher)
        other.say = lambda update: None if isinstance(update, Progress) else self.say(update)
        other.checked_ahead = set()
        return other

    def work_on(self, base: str) -> None:
        """The user has yet to install what was added since `base` left the default branch."""
        repo, default = self.project.repo, self.project.default_branch()
        tip = repo.tip(default) if default else None
        self.pool.installs.since = (repo.merge_base(base, tip) if tip and tip != base else "") or base

    def use(self, settings: Settings) -> None:
        """From the next step on. An item's folders stay where they are."""
        self.project.use(replace(settings, folders=self.project.settings.folders))
        self.limits = self.options.limits(self.project)
        self.launcher.secrets, self.launcher.timeout, self.launcher.idle = (
            self.project.secrets,
            self.limits.timeout,
            self.limits.idle,
        )
        self.pool.use(self._setup(), self.pool.installs.since)
        if self.launcher.sandbox or settings.sandbox:
            self.confine()

    def _setup(self) -> Setup:
        return Setup(
            self.project.settings.setup,
            self.launcher,
            self.project.local,
            lambda text: self.say(Progress("info", text)),
        )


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
