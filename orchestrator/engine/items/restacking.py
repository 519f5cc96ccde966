"""When the items under a stacked one have been squashed into their base, that base takes their place."""

import shlex
from posixpath import basename, dirname

from orchestrator.engine.item import ITEM_TRAILER, Item
from orchestrator.engine.items.bases import destination, fetch_destination, tips_of
from orchestrator.engine.items.catalog import Catalog
from orchestrator.engine.ledger import Ledger
from orchestrator.engine.messages import chore_message
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.reviews.subject import OwnChange, own_change
from orchestrator.errors import Failed, Paused
from orchestrator.journal import codec
from orchestrator.journal.records import Restacked
from orchestrator.repo.history import History
from orchestrator.repo.publish import BranchMoved
from orchestrator.repo.worktree import HookRefused, Worktree
from orchestrator.text import listing, printable


def restack(ledger: Ledger, say: Listener) -> None:
    while ledger.item.state.started.stacked and not ledger.item.state.restacked:
        if ledger.remote:
            fetch_destination(ledger.item, ledger.remote)
        try:
            return _restack(ledger, say)
        except BranchMoved:
            ledger.refresh()
    return None


def _restack(ledger: Ledger, say: Listener) -> None:
    item, repo = ledger.item, ledger.item.project.repo
    into, own = destination(Catalog(item.project), item.state.started), own_change(item)
    if into == item.branch or not (base := _squashed_into(item, into, own)):
        return
    restacked = item.after(Restacked(into))
    if _records(item, own.base) <= _records(item, repo.merge_base(item.tip, base)):
        ledger.commit(f"note that it builds on {into}", restacked)
        return
    _require_nothing_between(item, into, own.base, base)
    with ledger.pool.lease(base) as worktree:
        tree = _own_change_on(worktree, item, into, own)
        worktree.reset(item.tip)
        worktree.merge_as(base, tree)
        try:
            commit = ledger.prepare(worktree, restacked, chore_message(item, f"merge {into}"))
        except HookRefused as refusal:
            message = f"a git hook refused the merge of {into}:\n{refusal.output}"
            raise Paused("hook-refused", message, hint="Satisfy the hook, then run again.") from None
    carried = {printable(change.path) for change in repo.changes(base, commit) if not item.owns(change.path)}
    if foreign := sorted(carried - {change.path for change in own.files}):
        raise _by_hand(item, into, f"it would also change {listing(foreign)}")
    ledger.publish(restacked, commit)
    say(Progress("info", f"merged {into}, which has what {item.id} builds on; only its own change is left"))
    if shared := sorted({change.path for change in {*own.files} ^ {*own_change(ledger.item).files}}):
        again = f": phasegate reopen {item.target}" if item.state.completed else ""
        say(Progress("warn", f"{into} also changed {listing(shared)}, so an approval must be given again{again}"))


def _squashed_into(item: Item, into: str, own: OwnChange) -> str | None:
    """The branch's newest tip, if that has the journals of the items below and not their commits."""
    repo, below = item.project.repo, _records(item, own.base)
    tips = tips_of(item.project, into)
    for tip in repo.git.ask("merge-base", "--independent", *tips).out.split() if tips else ():
        merged, is_new = _records(item, tip), below - _records(item, repo.merge_base(own.base, tip))
        if is_new and below <= merged and codec.file_name(item.state.records[0]) not in merged:
            return tip
    return None


def _records(item: Item, commit: str) -> set[str]:
    paths = item.project.repo.paths(f"{commit}:{item.project.work}") if commit else []
    return {basename(path) for path in paths if basename(dirname(path)) == codec.FOLDER}


def _require_nothing_between(item: Item, into: str, start: str, base: str) -> None:
    """A commit that was made after the item below ended, and before this one began, is part of neither."""
    repo = item.project.repo
    ends = [commit for commit, name in repo.trailers((ITEM_TRAILER,), start, base) if name]
    touched = History(repo, start).paths_touched(without=[base, *ends])
    if lost := [c.path for c in repo.changes(start, base) if c.path in touched and not item.owns(c.path)]:
        raise _by_hand(item, into, f"it was started on changes to {printable(listing(lost))} that {into} lacks")


def _own_change_on(worktree: Worktree, item: Item, into: str, own: OwnChange) -> str:
    """A plain merge would take the squash for a rival of the commits that it was made of."""
    repo = item.project.repo
    change = repo.git.run("commit-tree", "--no-gpg-sign", "-p", own.base, "-m", item.id, f"{item.tip}^{{tree}}")
    conflicts = worktree.apply(change)
    if code := [printable(path) for path in conflicts if not item.owns(path)]:
        raise _by_hand(item, into, f"the two conflict in {listing(code)}")
    worktree.unstage(item.tip, [*conflicts, item.folder, item.state.plan])
    return worktree.tree()


def _by_hand(item: Item, into: str, why: str) -> Failed:
    message = f"what {item.id} builds on was squashed into {into}, but {why}"
    hint = f"On {item.branch}, `git merge {shlex.quote(into)}` and settle that. Then: phasegate run {item.target}"
    return Failed("restack-failed", message, hint=hint)
