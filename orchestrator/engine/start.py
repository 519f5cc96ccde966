"""Gets an item onto its branch: a new one with its first commit, or a started one where it left off."""

import itertools
import shlex
from contextlib import suppress
from dataclasses import replace

from orchestrator.engine.item import Item
from orchestrator.engine.items.catalog import Catalog
from orchestrator.engine.items.planfile import PlanFile
from orchestrator.engine.ledger import Edits, Ledger
from orchestrator.engine.options import Options
from orchestrator.engine.progress import Listener, Progress
from orchestrator.errors import InputError, Paused
from orchestrator.repo.checkout.publish import BranchMoved
from orchestrator.repo.git import GitError
from orchestrator.repo.refs import delete_refs
from orchestrator.repo.repository import HEADS
from orchestrator.text import count, one_line

_DEFAULTS = Options()


def start(item: Item, file: PlanFile, say: Listener, options: Options = _DEFAULTS) -> Ledger:
    _require_not_moved(item)
    ledger, started = Ledger(item, options.timeout, options.remote), item.state.started
    in_place = started.plan == started.source
    left = item.project.repo.branch() or item.branch
    _commit_start(ledger, left, Edits(handed={started.plan: file.data} if in_place else {}))
    if left != item.branch:
        say(Progress("info", f"switched to the new branch {item.branch}, so that {left} stays as it is"))
    say(Progress("info", f"started {item.id}: {count(len(item.plan.tasks), 'task')}, {item.workflow.name} workflow"))
    if not in_place:
        copied = f"git does not track {file.path}, so the item has a copy: edit {started.plan} from now on"
        say(Progress("info", copied))
    return ledger


def resume(item: Item, say: Listener, options: Options = _DEFAULTS) -> Ledger:
    repo, home = item.project.repo, item.state.started.branch
    if item.branch != home and item.branch == item.project.default_branch() and not options.here:
        names = itertools.chain([home], (f"{home}-{number}" for number in itertools.count(2)))
        branch = next(name for name in names if not repo.tip(name))
        say(Progress("info", f"{item.id} is merged into {item.branch}, so its further work is on a new {branch}"))
        item = replace(item, branch=branch)
    ledger = Ledger(item, options.timeout, options.remote)
    if not ledger.publisher.is_checked_out(item.branch):
        result = ledger.publisher.switch(item.branch, launcher=ledger.launcher)
        if repo.branch() == item.branch:
            item.project.read_settings()
            say(Progress("info", f"switched to branch {item.branch}, which holds {item.id}"))
        else:
            stays = f"your checkout stays as it is, and work lands on {item.branch}, from the plan that it has"
            say(Progress("warn", stays, output=one_line(result.err)))
    return ledger


def _commit_start(ledger: Ledger, left: str, edits: Edits) -> None:
    """If the commit cannot be made, the user is back on the branch that they `left`, and ours is gone."""
    item, repo = ledger.item, ledger.item.project.repo
    try:
        if left != item.branch and (result := ledger.publisher.switch(item.branch)).code:
            raise GitError("switch", result)
        ledger.commit("start", item, edits)
    except BranchMoved:
        message = f"branch {item.branch} moved while {item.id} was starting"
        raise Paused("branch-moved", message, hint="Run the same command again.") from None
    finally:
        if left != item.branch and repo.tip(item.branch) == item.tip:
            with suppress(Paused, OSError):
                ledger.publisher.switch(left)
                if not repo.checkout_of(item.branch):
                    delete_refs(repo, [HEADS + item.branch])


def _require_not_moved(item: Item) -> None:
    """An active item's plan under a new name would otherwise start again, beside that item."""
    project, source = item.project, item.state.started.source
    for place in Catalog(project).active():
        old = place.started
        if place.here and old.title == item.plan.title and not (project.root / old.plan).exists():
            raise InputError(
                "plan-moved",
                f"{source} looks like the plan of {old.item}, which must stay at {old.plan} until it is archived",
                hint=f"Move it back: git mv {shlex.join([source, old.plan])}",
            )
