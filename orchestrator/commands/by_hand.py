"""`start` and `done`: a person, or their interactive agent, takes a task and hands it in. Work in the checkout goes
through the same checks and landing as an agent's.
"""

import os
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from pathspec import GitIgnoreSpec

from orchestrator.agents.calling import Caller
from orchestrator.agents.choosing import agents_for
from orchestrator.checks.baseline import take_baseline
from orchestrator.checks.task import Rejected
from orchestrator.commands.opening import Opening, require_active, require_checked_out
from orchestrator.commands.show import TaskOutline, task_outline
from orchestrator.errors import Failed, InputError, Paused, Waiting
from orchestrator.items.change import own_change
from orchestrator.items.claims import Claim, claiming, claims_on, running_tasks, write_claims
from orchestrator.items.item import ITEM_TRAILER, Item
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_started
from orchestrator.items.transaction import Transaction
from orchestrator.journal.evidence import Attempt
from orchestrator.phases.loop import go_back
from orchestrator.plan.graph import remaining_path
from orchestrator.plan.model import Task, names
from orchestrator.progress import Listener, Progress
from orchestrator.repo.attempts import label_of
from orchestrator.repo.uncommitted import contents, dirty_files, tree_with
from orchestrator.repo.worktrees.receipts import outside_tree
from orchestrator.repo.worktrees.sources import litter_patterns
from orchestrator.settings import FILE
from orchestrator.status.status import status_of
from orchestrator.tasks.brief import task_brief
from orchestrator.tasks.land import land
from orchestrator.text import count, listing, one_line, printable

_MOST_LISTED = 50


class Taken(Struct):
    item: str
    task: TaskOutline
    by: str
    brief: str
    next: str


def take(project: Project, target: str | None, task_id: str | None, by: str, options: Options, say: Listener) -> Taken:
    """With no `task_id`, the ready task that has the longest path ahead of it."""
    project.require_person("start")
    project.require_committable()
    with claiming(project):
        opening = Opening(project, target, _on_its_branch(options))
        task = _free_task(require_active(opening.item), task_id)
        item = _open_by_hand(opening, say).item
        claim = Claim(
            task.id, task.title, one_line(by) or project.repo.user(), time.time(), item.tip, dirty_files(project.repo)
        )
        write_claims(item, [*claims_on(item).values(), claim])
    done = item.command("done", task.id)
    return Taken(item.id, task_outline(task, done=False), claim.by, task_brief(item, task, finish_with=done), done)


def release(project: Project, target: str | None, task_id: str) -> Item:
    project.require_person("start")
    item = resolve_started(project, target)
    if item.board.task(task_id).id not in claims_on(item):
        raise InputError("not-claimed", f"nobody has started task {task_id}", hint=f"phasegate status {item.target}")
    _drop_claim(item, task_id)
    return item


def _drop_claim(item: Item, task_id: str) -> None:
    with claiming(item.project):
        write_claims(item, [claim for claim in claims_on(item).values() if claim.task != task_id])


def _on_its_branch(options: Options) -> Options:
    """Work by hand needs the item's code in the checkout, whatever a run would do."""
    return msgspec.structs.replace(options, switch=True)


def _open_by_hand(opening: Opening, say: Listener) -> Transaction:
    """The item on its branch, in this checkout, and in a phase that does tasks."""
    if (item := opening.item).phase.do == "document":
        raise Waiting("documents-first", f"{item.id} is in phase {item.state.phase}", hint=status_of(item).next)
    tx = opening.open(say)
    require_checked_out(tx.item, f"the work of {item.id}")
    go_back(tx)
    if tx.item.phase.do != "tasks":
        message = f"{item.id} is in phase {tx.item.state.phase}, which comes first"
        raise Waiting("documents-first", message, hint=f"phasegate run {tx.item.target} --no-agent")
    return tx


def _require_open(item: Item, task_id: str) -> Task:
    task = item.board.task(task_id)
    if task.id in item.board.settled:
        hint = item.command("undo" if task.id in item.state.landed else "retry", task.id)
        raise InputError(
            "not-open", f"task {task.id} is already {item.board.state(task)}", hint=f"To reopen it: {hint}"
        )
    if waits := item.board.waits_for(task):
        message = f"task {task.id} waits for task {listing(waits)}"
        raise InputError("task-waits", message, hint=f"See what is ready: phasegate next {item.target}")
    if task.id in (running_tasks(item) or ()):
        raise Paused("task-taken", f"a run is working on task {task.id}", hint=f"phasegate next {item.target}")
    return task


def _free_task(item: Item, task_id: str | None) -> Task:
    claims = claims_on(item)
    if task_id is None:
        taken, length = {*claims, *(running_tasks(item) or ())}, remaining_path(item.plan.tasks)
        if not (ready := [task for task in item.board.ready() if task.id not in taken]):
            status = status_of(item)
            raise Waiting("nothing-ready", f"no task is free to start: {status.reason}", hint=status.next)
        return max(ready, key=lambda task: length.get(task.id, 1))
    task = _require_open(item, task_id)
    if claim := claims.get(task.id):
        hint = f"Take another, or free it: {item.command('start', task.id)} --release"
        raise Paused("task-taken", f"{claim.by} has already started task {task.id}", hint=hint)
    return task


class WorkPreview(Struct):
    """What `done` is about to commit."""

    item: str
    task: str
    files: list[str]
    new: list[str]
    unnamed: list[str]
    """The new files that the task does not name."""


class OwnWork:
    """One task's work, as the checkout has it."""

    def __init__(self, project: Project, target: str | None, task_id: str, options: Options, say: Listener) -> None:
        project.require_person("done")
        self._opening, self._say = Opening(project, target, _on_its_branch(options)), say
        self._item = require_active(self._opening.item)
        self._task = _require_open(self._item, task_id)
        self._claim = claims_on(self._item).get(task_id)
        dirty = dirty_files(project.repo)
        self._dirty = {path: sign for path, sign in dirty.items() if not self._item.owns(path) and path != FILE}

    def choose(self, given: Sequence[Path], *, everything: bool) -> list[str]:
        """The files to take: those that were named, or else those that changed after `start`."""
        if given:
            return sorted({path for file in given for path in self._under(file)})
        litter = GitIgnoreSpec.from_lines(litter_patterns(self._item.project.repo, "HEAD"))
        dirty = [path for path in self._dirty if not litter.match_file(path) or self._item.read(path) is not None]
        if everything:
            return dirty
        if not self._claim and self._task.by_person:
            return []
        if not self._claim:
            changed = f"Changed now: {listing(self._dirty)}." if self._dirty else "Nothing is uncommitted."
            message = f"task {self._task.id} was not started, so it is not known which changes are its work"
            raise InputError("not-claimed", message, hint=f"Name the files, or take them all with --all. {changed}")
        return [path for path in dirty if self._is_own(self._claim, path)]

    def preview(self, paths: Sequence[str]) -> WorkPreview:
        root, objects = self._item.project.root, self._item.project.repo.objects
        new = [path for path in paths if os.path.lexists(root / path) and not objects.id(f"HEAD:{path}")]
        unnamed = [path for path in new if not names(self._task, path)]
        return WorkPreview(self._item.id, self._task.id, list(paths), new, unnamed)

    def land(self, paths: Sequence[str], report: str) -> Item:
        if new := self.preview(paths).new:
            self._say(Progress("info", f"{count(len(new), 'new file')}: {listing(new, _MOST_LISTED)}", self._task.id))
        with claiming(self._item.project):
            tx = _open_by_hand(self._opening, self._say)

        def step() -> None:
            tx.catch_up()
            if self._task.id not in tx.item.board.settled:
                take_baseline(tx)
                self._land(tx, tx.item.board.task(self._task.id), paths, report)

        tx.retry(step)
        _drop_claim(tx.item, self._task.id)
        return tx.item

    def _land(self, tx: Transaction, task: Task, paths: Sequence[str], report: str) -> None:
        item, repo, claim = tx.item, tx.item.project.repo, self._claim
        since = claim.base if claim else item.state.started.base
        saved, handed = [], contents(repo, paths)
        # Work that is all in the user's own commits is on the branch already.
        if paths or not any(
            not item.owns(p)
            for p in repo.paths_changed(item.tip, since, own_change(item).base, without_trailer=ITEM_TRAILER)
        ):
            seconds, by = (round(time.time() - claim.at, 2), claim.by) if claim else (0.0, repo.user())
            number, tree = item.state.attempts.get(task.id, 0) + 1, tree_with(repo, item.tip, paths)
            unlanded = sorted(
                map(printable, outside_tree(repo, repo.root, tree, task.changes).keys() - self._dirty.keys())
            )
            attempt = Attempt(number, seconds, 0, item.project.secrets.excerpt(report), by=by, unlanded=tuple(unlanded))
            saved = [item.attempts.make(label_of(task), attempt, tree, item.tip)]
        try:
            land(tx, Caller(tx.space, agents_for(item, tx.space.options)), task, saved, handed)
        except Rejected as rejected:
            failure = rejected.failure
            message = f"task {task.id} is not done: {failure.summary}\n{failure.output}".rstrip()
            hint = f"Your work is where you left it. Mend it, then again: {item.command('done', task.id)}"
            hint += " (or add --accept-baseline)" if failure.kind == "baseline" else ""
            raise Failed("not-done", message, hint=hint) from None

    def _under(self, file: Path) -> list[str]:
        folder = self._item.project.relative(file.parent)
        name = self._item.project.relative(file) if file.is_dir() else folder and Path(folder, file.name).as_posix()
        if not (paths := [path for path in self._dirty if name and Path(path).is_relative_to(name)]):
            hint = f"Changed now: {listing(self._dirty) or 'nothing'}."
            raise InputError("unchanged", f"{file} has no uncommitted change that can be a task's work", hint=hint)
        return paths

    def _is_own(self, claim: Claim, path: str) -> bool:
        item, objects = self._item, self._item.project.repo.objects
        # What was uncommitted at the start, and has been committed since, is nobody's work any more.
        if path in claim.dirty and objects.id(f"{claim.base}:{path}") == objects.id(f"{item.tip}:{path}"):
            if claim.dirty[path] != self._dirty[path]:
                text = f"{path} was already changed before the start, so it stays out; to take it, name the files"
                self._say(Progress("warn", text, claim.task))
            return False
        others = (item.board.tasks[other] for other in claims_on(item) if other != claim.task)
        return names(self._task, path) or not any(names(other, path) for other in others)
