"""Writes an item's records to its branch. A commit is prepared out of sight, and published in one step."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from orchestrator.errors import InputError, Paused
from orchestrator.items.faults import rule_out_setup
from orchestrator.items.item import Item, saved_file
from orchestrator.items.logs import EXECUTION_LOG, attributes_for, execution_log
from orchestrator.items.mailbox import letters_in, mailbox_of
from orchestrator.items.messages import REBASED_TRAILER, chore_message
from orchestrator.items.remembered import switches
from orchestrator.items.rules import with_current_rules
from orchestrator.items.store import Store
from orchestrator.items.target import namesakes
from orchestrator.items.workspace import Workspace, notify
from orchestrator.journal import codec
from orchestrator.journal.evidence import total
from orchestrator.journal.records import AnyEvent, Baselined, Decided, Noted, Record
from orchestrator.plan.model import Plan
from orchestrator.progress import Progress, Totals
from orchestrator.repo.checkout import Checkout
from orchestrator.repo.folders import make_local
from orchestrator.repo.history import History
from orchestrator.repo.refs import begin_branch
from orchestrator.repo.remote import Remote
from orchestrator.repo.worktrees.worktree import HookRefused, Worktree
from orchestrator.settings import FILE, read_settings
from orchestrator.text import decode, listing

T = TypeVar("T")


class BranchMoved(Exception):
    """Someone else committed first. The step must be done again on the new tip."""


@dataclass(frozen=True)
class Edits:
    """What a commit changes beside the records, the plan's text and the execution log."""

    files: Mapping[str, bytes | None] = field(default_factory=dict)
    moves: Mapping[str, str] = field(default_factory=dict)
    """From the item's old folder to its new one."""

    handed: Mapping[str, bytes] = field(default_factory=dict)
    """The user's uncommitted files that the commit takes in, as we read them."""


NO_EDITS = Edits()


class Candidate(NamedTuple):
    """A commit that no branch has yet. The next can be prepared on its `item`, before either is published."""

    parent: str
    item: Item
    """As the commit has it."""
    records: tuple[Record, ...]
    handed: Mapping[str, bytes]


def retry(step: Callable[[], T], before_again: Callable[[], object] = lambda: None) -> T:
    """Take a step until nobody else commits in the middle of it."""
    while True:
        try:
            return step()
        except BranchMoved:
            before_again()


class Transaction:
    def __init__(self, item: Item, space: Workspace) -> None:
        self.item, self.space, self.say = item, space, space.say
        self.commits = item.commits()
        self.remote = space.project.remote(space.options.remote) if space.options.remote else None
        self._repo = space.project.repo
        self._ruled: Plan | None = None
        self._settings = self._committed_settings()
        space.work_on(item.state.started.base)
        space.confine_as(item)

    @classmethod
    def begin(cls, item: Item, space: Workspace) -> "Transaction":
        """On the item's branch, which is made if it is new, or if only a remote has it."""
        tx = cls(item, space)
        make_local(space.project.local)
        begin_branch(space.project.repo, item.branch, item.tip)
        return tx

    def retry(self, step: Callable[[], T]) -> T:
        return retry(step, self.refresh)

    def refresh(self) -> None:
        """Take in what others have committed. Held events are dropped, since they spoke of the old tip."""
        item = self.item
        if self.remote:
            level(self.space, self.remote, item.branch)
        if self._repo.tip(item.branch) == item.tip:
            return
        store = Store(item.project)
        places = [place for place in store.places(namesakes(item.id)) if place.uid == item.state.uid]
        if not places:
            hint = "If it was reset or deleted by mistake, find its last commit with `git reflog`."
            raise Paused("branch-lost", f"branch {item.branch} no longer holds {item.id}", hint=hint)
        self.item = store.load(places[0])
        self.commits = self.item.commits()

    def catch_up(self) -> None:
        """Take in other people's commits, and commit any saved edit to the plan, the checks or the documents."""
        self.refresh()
        if not self.item.state.completed:
            self._take_settings()
            self._take_plan()
            self._take_notes()
            for path in sorted(set(self.item.documents) - {self.item.plan_path}):
                self._take_document(path)
        item, spent = self.item, self.item.spent()
        done, spending = len(item.board.tasks) - len(item.board.open()), str(total(spent)) if spent else ""
        self.say(Totals(item.id, item.state.phase, done, len(item.state.blocked), len(item.board.tasks), spending))

    def _committed_settings(self) -> str | None:
        source = self.item.tip if switches(self.item.project, self.space.options, self.item) else "HEAD"
        return self._repo.objects.id(f"{source}:{FILE}")

    def _take_settings(self) -> None:
        if (blob := self._committed_settings()) == self._settings:
            return
        try:
            self.space.use(read_settings(self._repo.objects.blob(blob or "") or b""))
        except InputError as error:
            raise Paused(error.code, error.message, hint=f"{error.hint} Then run again.") from None
        self._settings, self._ruled = blob, None
        self.say(Progress("info", f"your change to {FILE} applies from now on"))

    def _take_plan(self) -> None:
        item = self.item
        try:
            saved = saved_file(item, item.plan_path)
            if saved is None and item.plan is self._ruled:
                return
            edited = with_current_rules(item.with_plan(saved or item.plan_data), self.space.options)
        except InputError as error:
            raise Paused(error.code, error.message, hint=f"{error.hint} Then run again.") from None
        if edited is not item:
            self.commits = edited.commits()
            if saved:
                self.commit("update the plan", edited, Edits(handed={item.plan_path: saved}))
                self.say(Progress("info", f"committed your edit to {item.plan_path}"))
            else:
                self.commit("update the checks", edited)
                self.say(Progress("info", "recorded the checks and options that stay with the item"))
            for flag in (flag for flag in edited.state.flags if flag not in item.state.flags):
                self.say(Progress("warn", f"flag: {flag}"))
        self._ruled = self.item.plan

    def _take_notes(self) -> None:
        for letter in letters_in(mailbox_of(self.space.project.local, self.item.id)):
            task = letter.task if letter.task in self.item.board.tasks else ""
            self.commit(
                f"add a {letter.kind}",
                self.item.after(Noted(letter.kind, letter.text, f"the {letter.role} agent", task)),
            )

    def _take_document(self, path: str) -> None:
        if (saved := saved_file(self.item, path)) is not None:
            decode(saved, path)
            self.commit(f"update {Path(path).name}", edits=Edits({path: saved}, handed={path: saved}))
            self.say(Progress("info", f"committed your edit to {path}"))

    def hold(self, *events: AnyEvent, edits: Edits = NO_EDITS) -> None:
        """Let events count now, and be written with the next commit."""
        item = self.item.after(*events)
        files, handed = {**item.unsaved_files, **edits.files}, {**item.handed, **edits.handed}
        self.item = replace(item, unsaved_files=files, handed=handed)

    def save(self, summary: str = "") -> None:
        """Commit what is held, if anything is."""
        if self.item.unsaved:
            self.commit(summary or _summary_of_held(self.item))

    def record(self, summary: str, event: Callable[[Item], AnyEvent]) -> Item:
        """Commit one event. It is made again, from the item as it then is, if someone else commits first."""
        self.retry(lambda: self.commit(summary, self.item.after(event(self.item))))
        return self.item

    def commit(self, summary: str, item: Item | None = None, edits: Edits = NO_EDITS) -> None:
        self.publish(self.prepare_chore(summary, item or self.item, edits))

    def prepare_chore(self, summary: str, item: Item, edits: Edits) -> Candidate:
        """A bookkeeping commit, which changes no code."""
        with self.space.pool.lease(item.tip, bare=True) as worktree:
            return self.prepare_exactly(worktree, item, chore_message(item, summary), edits)

    def prepare_exactly(self, worktree: Worktree, item: Item, message: str, edits: Edits = NO_EDITS) -> Candidate:
        """As `prepare`, where what is staged is the code of the item's tip."""
        candidate = self.prepare(worktree, item, message, edits)
        if item.code(candidate.item.tip) == item.code():
            return candidate
        # A hook rewrote code on the way. No check has seen that, so it stays out.
        changed = [change.path for change in self._repo.changes(item.tip, candidate.item.tip)]
        worktree.unstage(item.tip, [path for path in changed if not item.owns(path)])
        return candidate._replace(item=replace(candidate.item, tip=worktree.amend()))

    def prepare(self, worktree: Worktree, item: Item, message: str, edits: Edits = NO_EDITS) -> Candidate:
        """Commit the item's files on top of what is staged in `worktree`. The branch does not move."""
        objects = self._repo.objects
        if item.unsaved_files:
            worktree.write(item.unsaved_files)
        for source, target in edits.moves.items():
            worktree.move(source, target)
        journal = _journal_files(item, next(iter(edits.moves), item.folder))
        files = {**journal, **attributes_for(item), f"{item.folder}/{EXECUTION_LOG}": execution_log(item, self.commits)}
        if item.plan_data != item.read(item.plan_path):
            files[item.plan_path] = item.plan_data
        worktree.write({**files, **edits.files})
        try:
            commit = worktree.commit(message, item.branch)
        except HookRefused as refusal:
            rule_out_setup(item.project, item.tip, worktree.folder, "a git hook", refusal.output, refusal.output)
            raise
        # Hooks may lay our files out differently, but not change what they say.
        for path, written in journal.items():
            if written and not codec.is_unaltered(path, written, objects.blob(f"{commit}:{path}") or b""):
                hint = f"Keep hooks and filters from rewriting {item.project.work}/, then run again."
                raise Paused("record-altered", f"a git hook or filter altered the record {path}", hint=hint)
        saved = replace(item, tip=commit, unsaved=(), unsaved_files={}, handed={})
        saved = saved.with_plan(objects.blob(f"{commit}:{item.plan_path}") or b"")
        return Candidate(item.tip, saved, item.unsaved, {**item.handed, **edits.handed})

    def publish(self, candidate: Candidate) -> None:
        parent, item, records, handed = candidate
        # If it was deleted meanwhile, a transcript has made it again, without its .gitignore.
        make_local(item.project.local)
        if self.remote and (self._repo.tip(item.branch) != parent or not self.remote.push(item.branch, item.tip)):
            raise BranchMoved
        if not Checkout(self._repo).publish(item.branch, parent, item.tip, handed):
            raise BranchMoved
        self.item = item
        for record in records:
            notify(self.space, item, record)


def _journal_files(item: Item, old_folder: str) -> dict[str, bytes | None]:
    def read(name: str) -> bytes | None:
        return item.read(f"{old_folder}/{codec.FOLDER}/{name}")

    files = codec.additions(item.state.records, len(item.unsaved), read, is_complete=bool(item.state.completed))
    return {f"{item.folder}/{codec.FOLDER}/{name}": data for name, data in files.items()}


def _summary_of_held(item: Item) -> str:
    events = [record.event for record in item.unsaved]
    if verdicts := [event for event in events if isinstance(event, Decided)]:
        return f"close {verdicts[-1].name} with {verdicts[-1].verdict}"
    return "record the baseline" if isinstance(events[-1], Baselined) else f"enter {item.state.phase}"


def take_in(space: Workspace, remote: Remote, branch: str) -> None:
    """Bring what has been fetched into the local branch."""
    repo = space.project.repo
    ours, theirs = repo.tip(branch), remote.tip(branch)
    if ours and theirs and not repo.is_ancestor(theirs, ours):
        new = theirs if repo.is_ancestor(ours, theirs) else _merged(space, remote, branch, ours, theirs)
        Checkout(repo).publish(branch, ours, new)


def level(space: Workspace, remote: Remote, branch: str) -> None:
    """Take in the remote's commits, and give it those that were made here by hand or by `note` and the like."""

    def step() -> None:
        remote.fetch([branch])
        take_in(space, remote, branch)
        if (ours := space.project.repo.tip(branch)) and ours != remote.tip(branch) and not remote.push(branch, ours):
            raise BranchMoved

    retry(step)


def _merged(space: Workspace, remote: Remote, branch: str, ours: str, theirs: str) -> str:
    _require_not_rebased(space, remote, branch, ours, theirs)
    hint = f"Merge it yourself, with `git pull --no-rebase {remote.name} {branch}`, then run again."
    with space.pool.lease(ours, bare=True) as worktree:
        conflicts = worktree.merge(theirs)
        if others := [path for path in conflicts if not path.endswith(f"/{EXECUTION_LOG}")]:
            raise Paused("diverged", f"{branch} conflicts with {remote.name}/{branch} in {listing(others)}", hint=hint)
        worktree.unstage(theirs, conflicts)
        # Git would keep the lines of both logs. Nothing reads one, and the next commit renders it again.
        changed = {*conflicts, *(change.path for change in worktree.staged(ours))}
        logs = (path for path in changed if path.endswith(f"/{EXECUTION_LOG}"))
        worktree.write({path: space.project.repo.objects.blob(f"{theirs}:{path}") for path in logs})
        message = f"Merge remote-tracking branch '{remote.name}/{branch}' into {branch}\n"
        return worktree.commit(message, branch)


def _require_not_rebased(space: Workspace, remote: Remote, branch: str, ours: str, theirs: str) -> None:
    """Merged, the two would have every commit twice."""
    repo, there = space.project.repo, f"{remote.name}/{branch}"
    push = f"git push --force-with-lease {shlex.join([remote.name, branch])}"
    for new, old, where, hint in (
        (ours, theirs, "here", push),
        (theirs, ours, f"on {remote.name}", f"Move any new commits of yours onto it: git rebase {shlex.quote(there)}"),
    ):
        replaced = {first for _, first in repo.trailers((REBASED_TRAILER,), new, old) if first}
        if replaced.intersection(History(repo, old).commits(new)):
            raise Paused("rebased", f"{branch} was rebased {where}, so it cannot be merged with {there}", hint=hint)
