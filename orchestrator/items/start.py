"""Gets an item onto its branch: a new one with its first commit, or a started one where it left off."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from orchestrator.errors import Failed, InputError, Paused
from orchestrator.items.change import destination, owner
from orchestrator.items.item import Item
from orchestrator.items.messages import chore_message
from orchestrator.items.new import StartPoint
from orchestrator.items.plan_copy import has_taken, uncommitted_plan
from orchestrator.items.remembered import remember, switches
from orchestrator.items.store import ItemRef, Store
from orchestrator.items.target import PlanFile
from orchestrator.items.transaction import Edits, Transaction, retry
from orchestrator.items.workspace import Workspace
from orchestrator.plan.model import Plan
from orchestrator.progress import Listener, Progress
from orchestrator.repo.checkout import Checkout
from orchestrator.repo.refs import delete_refs
from orchestrator.repo.repository import HEADS
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.settings import FILE, LOCAL
from orchestrator.text import count, first_free, listing, one_line


def start(item: Item, file: PlanFile, space: Workspace) -> Transaction:
    _require_not_moved(item)
    tx, started = Transaction.begin(item, space), item.state.started
    in_place, here = started.plan == started.source, item.project.repo.branch() or item.branch
    left = here if switches(item.project, space.options) else item.branch
    remember(item, space.options)
    _commit_start(tx, left, Edits(handed={started.plan: file.data} if in_place else {}))

    if left != item.branch:
        tx.say(Progress("info", f"switched to the new branch {item.branch}, so that {left} stays as it is"))
    elif here != item.branch:
        tx.say(Progress("info", f"work lands on the new branch {item.branch}, and your checkout stays on {here}"))
    tx.say(Progress("info", f"started {item.id}: {count(len(item.plan.tasks), 'task')}, {item.workflow.name} workflow"))
    for remark in remarks_on_reading(item.plan) if item.plan.left_out or item.plan.dialect == "steps" else ():
        tx.say(Progress("info", remark))
    if not in_place:
        copied = f"git does not track {file.path}, so the item has a copy: edit {started.plan} from now on"
        tx.say(Progress("info", copied))
    return tx


def resume(item: Item, space: Workspace) -> Transaction:
    project, home, say = item.project, item.state.started.branch, space.say
    if item.branch != home and item.branch == project.default_branch() and not space.options.here:
        branch = first_free(home, lambda name: not project.repo.tip(name))
        say(Progress("info", f"{item.id} is merged into {item.branch}, so its further work is on a new {branch}"))
        item = replace(item, branch=branch)
    tx, checkout = Transaction.begin(item, space), Checkout(project.repo)
    remember(item, space.options)
    if checkout.is_checked_out(item.branch):
        return tx
    if not switches(project, space.options, item):
        if (plan := uncommitted_plan(item)) and not has_taken(item, plan):
            text = f"your edit to {item.state.started.plan} does not count, since the item's plan is on {item.branch}"
            say(Progress("warn", f"{text}; `phasegate add` adds a task from here"))
    else:
        result = checkout.switch(item.branch, launcher=space.launcher)
        if project.repo.branch() == item.branch:
            # That branch has settings of its own.
            project.read_settings()
            tx = Transaction(tx.item, Workspace(project, say, space.options))
            say(Progress("info", f"switched to branch {item.branch}, which holds {item.id}"))
        else:
            stays = f"your checkout stays as it is, and work lands on {item.branch}, from the plan that it has"
            say(Progress("warn", stays, output=one_line(result.err)))
    return tx


def _commit_start(tx: Transaction, left: str, edits: Edits) -> None:
    """If the commit cannot be made, the user is back on the branch that they `left`, and ours is gone."""
    item, repo, checkout = tx.item, tx.space.project.repo, Checkout(tx.space.project.repo)

    def give_up() -> None:
        message = f"branch {item.branch} moved while {item.id} was starting"
        raise Paused("branch-moved", message, hint="Run the same command again.")

    try:
        if left != item.branch:
            checkout.switch(item.branch).output("switch")
        retry(lambda: tx.commit("start", item, edits), give_up)
    finally:
        if left != item.branch and repo.tip(item.branch) == item.tip:
            with suppress(Paused, OSError):
                checkout.switch(left)
                if not repo.checkout_of(item.branch):
                    delete_refs(repo, [HEADS + item.branch])


def _require_not_moved(item: Item) -> None:
    """An active item's plan under a new name would otherwise start again, beside that item."""
    project, source = item.project, item.state.started.source
    for place in Store(project).active():
        old = place.started
        if place.here and old.title == item.plan.title and not (project.root / old.plan).exists():
            raise InputError(
                "plan-moved",
                f"{source} looks like the plan of {old.item}, which must stay at {old.plan} until it is archived",
                hint=f"Move it back: git mv {shlex.join([source, old.plan])}",
            )


def joined(space: Workspace, item: Item, start_point: StartPoint) -> StartPoint:
    """The start point as one commit."""
    project, tip = item.project, start_point.tip
    for branch, commit in start_point.to_merge.items():
        with space.pool.lease(tip, bare=True) as worktree:
            if conflicts := worktree.merge(commit):
                message = (
                    f"{item.id} starts from {listing(start_point.branches)}, which conflict in {listing(conflicts)}"
                )
                hint = "Merge the items that it waits for, which shows where to settle that: phasegate status"
                raise Failed("merge-conflict", message, hint=hint)
            tip = commit_merge(worktree, item, item.branch, f"build on {branch}")
    if project.repo.branch() == item.branch:
        # The branch was made ahead of the item, and is part of the start point.
        Checkout(project.repo).publish(item.branch, project.head(), tip)
    space.say(Progress("info", f"{item.id} starts from {listing(start_point.branches)}"))
    return start_point._replace(tip=tip, to_merge={})


def commit_merge(worktree: Worktree, item: Item, branch: str, summary: str) -> str:
    # With no trailer: the commits that have one are the item's own, from its start to its archive.
    subject = chore_message(item, summary).partition("\n")[0]
    return worktree.commit(f"{subject}\n", branch)


def remarks_on_stack(item: Item, earlier: Sequence[ItemRef]) -> Iterator[str]:
    """For a new item. One that waits for the item below is meant to be there."""
    store, started = Store(item.project), item.state.started
    if started.stacked and (lower := owner(store, started.base_branch)):
        text = f"{item.id} stacks on {lower.item}: it starts from {started.base_branch}, and can merge only after that"
        command = f"phasegate sync {shlex.quote(item.id)} --base {shlex.quote(destination(store, started))}"
        yield text if earlier else f"{text}. To move it off: {command}"


def remarks_on_reading(plan: Plan) -> Iterator[str]:
    if plan.read_as:
        yield f"read as the tasks: {plan.read_as}"
    if plan.left_out:
        yield f"left out: {listing(plan.left_out, 6)}"


def warn_of_missing(store: Store, item: Item, earlier: Sequence[ItemRef], say: Listener) -> None:
    """An `after:` that was added after the start, or an item that was reopened, cannot move where this one began."""
    for place in earlier:
        if not store.holds(item.tip, place):
            name, branch = place.started.item, store.at_home(place).branch
            say(Progress("warn", f"{name} was completed after {item.id} started. To take it in: git merge {branch}"))


def require_real_folders(item: Item) -> None:
    """Git keeps no file behind a link, and a link that came with a clone could aim our writes anywhere."""
    project = item.project
    for folder in map(PurePosixPath, (item.folder, project.archive)):
        for path in map(str, [*reversed(folder.parents[:-1]), folder]):
            if (project.root / path).is_symlink():
                hint = f"Name a real folder as `folders.work` in {FILE}, or remove the link: {_removal(item, path)}"
                raise InputError("linked-folder", f"{path} is a link, and git keeps no files behind one", hint=hint)
    local = project.local
    if local.is_symlink() and (_is_committed(item, LOCAL) or not local.is_dir() or project.relative(local)):
        message = f"{LOCAL} may be a link only if it is not committed, and leads to a folder outside the repository"
        raise InputError("linked-folder", message, hint=f"Remove the link: {_removal(item, LOCAL)}")


def require_plain_plan(item: Item) -> None:
    """An item is read from git, where a clean filter may leave a cipher or a pointer in place of the plan."""
    repo, path = item.project.repo, item.plan_path
    if repo.git.ask("check-attr", "-z", "filter", "--", path).out.endswith("\0unspecified\0"):
        return
    blob = repo.git.run("hash-object", "-w", f"--path={path}", "--stdin", stdin=os.fsdecode(item.plan_data))
    try:
        is_same = _work(item.with_plan(repo.objects.blob(blob) or b"").plan) == _work(item.plan)
    except InputError:
        is_same = False
    if not is_same:
        hint = f"Exempt it with the line `{Path(path).name} -filter` in .gitattributes, and commit that."
        raise InputError("filtered-plan", f"a git filter would change the tasks or checks of {path}", hint=hint)


def _work(plan: Plan) -> object:
    return plan.checks, [(task.id, task.checks) for task in plan.tasks]


def _is_committed(item: Item, path: str) -> bool:
    return bool(item.project.repo.objects.id(f"HEAD:{path}"))


def _removal(item: Item, path: str) -> str:
    return f"{'git rm' if _is_committed(item, path) else 'rm'} {shlex.quote(os.path.relpath(item.project.root / path))}"
