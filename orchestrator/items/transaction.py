"""Writes an item's records to its branch: one step, one commit."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from orchestrator.errors import Paused
from orchestrator.items.item import ITEM_TRAILER, TASK_TRAILER, Item
from orchestrator.items.logs import EXECUTION_LOG, execution_log
from orchestrator.items.project import Project
from orchestrator.items.store import Store
from orchestrator.items.target import namesakes
from orchestrator.items.workspace import pool_for, rule_out_setup
from orchestrator.journal import codec
from orchestrator.journal.records import AnyEvent, Record
from orchestrator.plan.model import Task, ids_in
from orchestrator.process.launcher import Launcher
from orchestrator.repo.checkout import BranchMoved, Checkout
from orchestrator.repo.folders import make_local
from orchestrator.repo.refs import begin_branch
from orchestrator.repo.remote import Remote
from orchestrator.repo.worktrees.worktree import HookRefused, Worktree
from orchestrator.text import listing, one_line, printable

_KEEP_LOGS = b"# Many projects ignore *.log. These ones are part of the record.\n!*.log\n"

_TRAILER = re.compile(r"[A-Za-z][A-Za-z-]*: \S")
_OURS = re.compile(r"\s*Phasegate-\w+\s*:", re.IGNORECASE)
_LONGEST_SUMMARY = 72


@dataclass(frozen=True)
class Edits:
    """What a commit changes beside the records, the plan's text and the execution log."""

    files: Mapping[str, bytes | None] = field(default_factory=dict)
    moves: Mapping[str, str] = field(default_factory=dict)
    handed: Mapping[str, bytes] = field(default_factory=dict)
    """The user's uncommitted files that the commit takes in, as we read them."""


NO_EDITS = Edits()


class Transaction:
    def __init__(self, item: Item, timeout: float | None = None, remote: str | None = None) -> None:
        project = item.project
        make_local(project.local)
        self.item = item
        self.commits = item.commits()
        limits = project.settings.limits
        self.launcher = Launcher(project.secrets, timeout or limits.timeout, limits.idle)
        self.pool = pool_for(project, self.launcher)
        self.publisher = Checkout(project.repo)
        self.remote = project.remote(remote) if remote else None
        self.on_saved: Callable[[Item, Sequence[Record]], None] = lambda item, records: None
        self._repo = project.repo
        begin_branch(self._repo, item.branch, item.tip)

    def hold(self, *events: AnyEvent) -> None:
        """Let events count now, and be written with the next commit."""
        self.item = self.item.after(*events)

    def refresh(self) -> None:
        """Take in what others have committed. Held events are dropped, since they spoke of the old tip."""
        if self.remote:
            level(self.item.project, self.remote, self.item.branch)
        item, tip = self.item, self._repo.tip(self.item.branch)
        if tip == item.tip:
            return
        catalog = Store(item.project)
        places = [place for place in catalog.places(namesakes(item.id)) if place.started == item.state.started]
        if not places:
            hint = "If it was reset or deleted by mistake, find its last commit with `git reflog`."
            raise Paused("branch-lost", f"branch {item.branch} no longer holds {item.id}", hint=hint)
        self.item = catalog.load(places[0])
        self.commits = self.item.commits()

    def record(self, summary: str, event: Callable[[Item], AnyEvent]) -> Item:
        """Commit one event. It is made again, from the item as it then is, if someone else commits first."""
        while True:
            try:
                self.commit(summary, self.item.after(event(self.item)))
                return self.item
            except BranchMoved:
                self.refresh()

    def commit(self, summary: str, item: Item | None = None, edits: Edits = NO_EDITS) -> None:
        """A bookkeeping commit, which changes no code."""
        item = item or self.item
        self.publish(item, self.prepare_chore(summary, item, edits), edits)

    def prepare_chore(self, summary: str, item: Item, edits: Edits) -> str:
        with self.pool.lease(item.tip, bare=True) as worktree:
            commit = self.prepare(worktree, item, chore_message(item, summary), edits)
            if item.code(commit) != item.code():
                # A hook rewrote code on the way. No check has seen that, so it stays out.
                changed = [change.path for change in self._repo.changes(item.tip, commit)]
                worktree.unstage(item.tip, [path for path in changed if not item.owns(path)])
                commit = worktree.amend()
        return commit

    def prepare(self, worktree: Worktree, item: Item, message: str, edits: Edits = NO_EDITS) -> str:
        """Commit the item's files on top of what is staged in `worktree`. The branch does not move."""
        for source, target in edits.moves.items():
            worktree.move(source, target)
        files: dict[str, bytes | None] = {codec.file_path(item.folder, r): codec.encode(r) for r in item.unsaved}
        files[f"{item.folder}/{EXECUTION_LOG}"] = execution_log(item, self.commits)
        if item.plan_data != self._repo.objects.blob(f"{item.tip}:{item.plan_path}"):
            files[item.plan_path] = item.plan_data
        if not self._repo.objects.id(f"{item.tip}:{item.project.work}/.gitignore"):
            files[f"{item.project.work}/.gitignore"] = _KEEP_LOGS
        worktree.write({**files, **edits.files})
        try:
            return worktree.commit(message, item.branch)
        except HookRefused as refusal:
            rule_out_setup(item, worktree.folder, "a git hook", refusal.output, refusal.output)
            raise

    def publish(self, item: Item, commit: str, edits: Edits = NO_EDITS) -> None:
        """Move the branch to a commit from `prepare`."""
        # If it was deleted meanwhile, a transcript has made it again, without its .gitignore.
        make_local(item.project.local)
        objects = self._repo.objects
        # Hooks may lay our files out differently, but not change what they say.
        for record in item.unsaved:
            path = codec.file_path(item.folder, record)
            if not codec.holds(objects.blob(f"{commit}:{path}") or b"", record):
                hint = f"Keep hooks and filters from rewriting {item.project.work}/, then run again."
                raise Paused("record-altered", f"a git hook or filter altered the record {path}", hint=hint)
        saved = replace(item, tip=commit, unsaved=()).with_plan(objects.blob(f"{commit}:{item.plan_path}") or b"")
        if self.remote and (self._repo.tip(item.branch) != item.tip or not self.remote.push(item.branch, commit)):
            raise BranchMoved
        self.publisher.publish(item.branch, item.tip, commit, edits.handed)
        self.item = saved
        self.on_saved(saved, item.unsaved)


def chore_message(item: Item, summary: str) -> str:
    return f"{_subject(item.project.settings.commits.chore, item, summary)}\n\n{ITEM_TRAILER}: {item.id}\n"


def task_subject(item: Item, task: Task) -> str:
    return task_message(item, task).partition("\n")[0]


def task_message(item: Item, task: Task) -> str:
    commits = item.project.settings.commits
    lines = [line for line in printable(task.commit or "").split("\n") if not _OURS.match(line)]
    pattern = commits.fix if task.id in item.state.fixes else commits.task
    message = "\n".join(lines).strip() or _subject(pattern, item, task.title or f"task {task.id}")
    message = item.project.secrets.conceal(message)
    # Git reads trailers from the last paragraph only, so ours join any that the plan gave.
    _, gap, last = message.rpartition("\n\n")
    joint = "\n" if gap and all(map(_TRAILER.match, last.split("\n"))) else "\n\n"
    tasks = "".join(f"{TASK_TRAILER}: {task_id}\n" for task_id in ids_in(task.id))
    return f"{message}{joint}{ITEM_TRAILER}: {item.id}\n{tasks}"


def _subject(pattern: str, item: Item, summary: str) -> str:
    return pattern.replace("{item}", item.id).replace("{summary}", one_line(summary, _LONGEST_SUMMARY))


def take_in(project: Project, remote: Remote, branch: str) -> None:
    """Bring what has been fetched into the local branch."""
    repo = project.repo
    ours, theirs = repo.tip(branch), remote.tip(branch)
    if not ours or not theirs or repo.is_ancestor(theirs, ours):
        return
    new = theirs if repo.is_ancestor(ours, theirs) else _merged(project, remote, branch, ours, theirs)
    with suppress(BranchMoved):
        Checkout(repo).publish(branch, ours, new, {})


def level(project: Project, remote: Remote, branch: str) -> None:
    """Take in the remote's commits, and give it those that were made here by hand or by `note` and the like."""
    while True:
        remote.fetch([branch])
        take_in(project, remote, branch)
        if (ours := project.repo.tip(branch)) in (None, remote.tip(branch)) or remote.push(branch, ours or ""):
            return


def _merged(project: Project, remote: Remote, branch: str, ours: str, theirs: str) -> str:
    hint = f"Merge it yourself, with `git pull --no-rebase {remote.name} {branch}`, then run again."
    with pool_for(project).lease(ours, bare=True) as worktree:
        conflicts = worktree.merge(theirs)
        # Nothing reads the log, and the next commit renders it again.
        if others := [path for path in conflicts if not path.endswith(f"/{EXECUTION_LOG}")]:
            raise Paused("diverged", f"{branch} conflicts with {remote.name}/{branch} in {listing(others)}", hint=hint)
        worktree.unstage(theirs, conflicts)
        worktree.write({path: project.repo.objects.blob(f"{theirs}:{path}") for path in conflicts})
        message = f"Merge remote-tracking branch '{remote.name}/{branch}' into {branch}\n"
        return worktree.commit(message, branch)
