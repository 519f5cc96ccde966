"""`done`: work in the checkout goes through the same checks and landing as an agent's."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from orchestrator.engine.actions.guards import require_active
from orchestrator.engine.actions.start import drop_claim, open_by_hand, require_open
from orchestrator.engine.claims import Claim, claiming, claims_on
from orchestrator.engine.context import Run
from orchestrator.engine.item import ITEM_TRAILER, Item
from orchestrator.engine.opening import Opening
from orchestrator.engine.options import Options
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import Project
from orchestrator.engine.proving.baseline import take_baseline
from orchestrator.engine.proving.task import Rejected
from orchestrator.engine.tasks.landing import land
from orchestrator.engine.tasks.ticked import names
from orchestrator.errors import Failed, InputError
from orchestrator.journal.evidence import Attempt
from orchestrator.plan.model import Task
from orchestrator.repo.checkout import uncommitted
from orchestrator.repo.checkout.publish import BranchMoved
from orchestrator.repo.shelf import label_of
from orchestrator.repo.worktrees.unlanded import outside_tree
from orchestrator.settings import FILE
from orchestrator.text import listing, printable


class OwnWork:
    """One task's work, as the checkout has it."""

    def __init__(self, project: Project, target: str | None, task_id: str, options: Options, say: Listener) -> None:
        project.require_person("done")
        self._opening, self._say = Opening(project, target, options), say
        self._item = require_active(self._opening.item)
        self._task = require_open(self._item, task_id)
        self._claim = claims_on(self._item).get(task_id)
        dirty = uncommitted.dirty_files(project.repo)
        self._dirty = {path: sign for path, sign in dirty.items() if not self._item.owns(path) and path != FILE}

    def choose(self, given: Sequence[Path], *, everything: bool) -> list[str]:
        """The files to take: those that were named, or else those that changed after `start`."""
        if given:
            return sorted({path for file in given for path in self._under(file)})
        if everything:
            return list(self._dirty)
        if not self._claim:
            changed = f"Changed now: {listing(self._dirty)}." if self._dirty else "Nothing is uncommitted."
            message = f"task {self._task.id} was not started, so it is not known which changes are its work"
            raise InputError("not-claimed", message, hint=f"Name the files, or take them all with --all. {changed}")
        return [path for path in self._dirty if self._is_own(self._claim, path)]

    def land(self, paths: Sequence[str], report: str) -> Item:
        with claiming(self._item.project):
            run = open_by_hand(self._opening, self._say)
        while self._task.id not in run.item.board.settled:
            with suppress(BranchMoved):
                take_baseline(run)
                self._land(run, run.item.board.task(self._task.id), paths, report)
            run.catch_up()
        drop_claim(run.item, self._task.id)
        return run.item

    def _land(self, run: Run, task: Task, paths: Sequence[str], report: str) -> None:
        item, repo, claim = run.item, run.item.project.repo, self._claim
        since = claim.base if claim else item.state.started.base
        drafts, handed = [], uncommitted.contents(repo, paths)
        # Work that is all in the user's own commits is on the branch already.
        if paths or not any(
            not item.owns(p) for p in repo.paths_changed(item.tip, since, without_trailer=ITEM_TRAILER)
        ):
            seconds, by = (round(time.time() - claim.at, 2), claim.by) if claim else (0.0, repo.user())
            number, tree = item.state.attempts.get(task.id, 0) + 1, uncommitted.tree_with(repo, item.tip, paths)
            unlanded = sorted(
                map(printable, outside_tree(repo, repo.root, tree, task.changes).keys() - self._dirty.keys())
            )
            attempt = Attempt(number, seconds, 0, item.project.secrets.excerpt(report), by=by, unlanded=tuple(unlanded))
            drafts = [run.shelf.draft(label_of(task), attempt, tree, item.tip)]
        try:
            land(run, task, drafts, handed)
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
