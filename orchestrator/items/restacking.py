"""When what a branch builds on has been squashed into its base, that base takes its place."""

import shlex
from posixpath import basename

from orchestrator.errors import Failed
from orchestrator.items.change import commit_of, destination_of, has_arrived, own_change, tips_of
from orchestrator.items.item import ITEM_TRAILER, Item
from orchestrator.items.messages import chore_message
from orchestrator.items.transaction import Transaction
from orchestrator.journal import codec
from orchestrator.journal.records import Restacked
from orchestrator.progress import Progress
from orchestrator.repo.history import History
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.text import listing, printable


def restack(tx: Transaction) -> None:
    tx.retry(lambda: _follow_items_below(tx))
    tx.retry(lambda: _follow_early_merge(tx))


def _follow_items_below(tx: Transaction) -> None:
    item, repo = tx.item, tx.item.project.repo
    if not item.state.started.stacked or item.state.restacked:
        return
    if tx.remote:
        tx.remote.fetch([destination_of(item)])
    into, own = destination_of(item), own_change(item)
    base = _squash_of(item, own.base, into)
    if not base or codec.key_of(item.state.records[0]) in _records(item, base):
        return
    restacked = item.after(Restacked(into))
    if _records(item, own.base) <= _records(item, repo.merge_base(item.tip, base)):
        tx.commit(f"note that it builds on {into}", restacked)
        return
    _require_nothing_between(item, into, own.base, base)
    _merge(tx, restacked, into, own.base, base)
    tx.say(Progress("info", f"merged {into}, which has what {item.id} builds on; only its own change is left"))
    if shared := sorted({change.path for change in {*own.files} ^ {*own_change(tx.item).files}}):
        again = f": phasegate sync {item.target}" if item.state.completed else ""
        tx.say(Progress("warn", f"{into} also changed {listing(shared)}, so the checks must run again{again}"))


def _follow_early_merge(tx: Transaction) -> None:
    """Its pull request was squashed before it was archived. Merged as it is, the base would keep the old folder too."""
    item, repo = tx.item, tx.item.project.repo
    if not (item.state.completed and item.state.pull and item.state.pull.state == "merged") or has_arrived(item):
        return
    into = destination_of(item)
    merged = set().union(*(_records(item, tip) for tip in tips_of(item.project, into)))
    last = next((record for record in reversed(item.state.records) if codec.key_of(record) in merged), None)
    start = commit_of(item, last) if last else None
    if start and (base := _squash_of(item, start, into)) and repo.merge_base(item.tip, base) != base:
        _merge(tx, item, into, start, base)
        tx.say(Progress("info", f"merged {into}, which has {item.id} as it was before the archive"))


def _merge(tx: Transaction, item: Item, into: str, start: str, base: str) -> None:
    """Make the branch `base`, plus what it has changed since `start`."""
    repo = item.project.repo
    with tx.space.pool.lease(base, bare=True) as worktree:
        tree = _own_change_on(worktree, item, into, start)
        worktree.reset(item.tip)
        worktree.merge_as(base, tree)
        candidate = tx.prepare(worktree, item, chore_message(item, f"merge {into}"))
    own = {change.path for change in repo.changes(start, item.tip)}
    changed = (change.path for change in repo.changes(base, candidate.item.tip))
    if foreign := [path for path in changed if path not in own and not item.owns(path)]:
        raise _by_hand(item, into, f"it would also change {printable(listing(foreign))}")
    tx.publish(candidate)


def _squash_of(item: Item, commit: str, into: str) -> str | None:
    """The newest tip of `into`, if that has the journals of `commit` without having come by them from there."""
    repo, records = item.project.repo, _records(item, commit)
    tips = tips_of(item.project, into) if into != item.branch else []
    for tip in repo.independent(*tips):
        if records <= _records(item, tip) and records - _records(item, repo.merge_base(commit, tip)):
            return tip
    return None


def _records(item: Item, commit: str) -> set[str]:
    """Those of every item that a commit has."""
    repo, work = item.project.repo, f"{commit}:{item.project.work}"
    paths = [path for path in repo.paths(work) if codec.holds_records(path)] if commit else []
    files = zip(paths, repo.objects.blobs(f"{work}/{path}" for path in paths), strict=True)
    return {key for path, data in files for key in codec.stored_in(basename(path), data or b"")}


def _require_nothing_between(item: Item, into: str, start: str, base: str) -> None:
    """A commit that was made after the item below ended, and before this one began, is part of neither."""
    repo = item.project.repo
    ends = [commit for commit, name in repo.trailers((ITEM_TRAILER,), start, base) if name]
    touched = History(repo, start).paths_touched(without=[base, *ends])
    if lost := [c.path for c in repo.changes(start, base) if c.path in touched and not item.owns(c.path)]:
        raise _by_hand(item, into, f"it was started on changes to {printable(listing(lost))} that {into} lacks")


def _own_change_on(worktree: Worktree, item: Item, into: str, start: str) -> str:
    """A plain merge would take the squash for a rival of the commits that it was made of."""
    conflicts = worktree.apply(item.project.repo.scratch_commit(item.tip, start))
    if code := [printable(path) for path in conflicts if not item.owns(path)]:
        raise _by_hand(item, into, f"the two conflict in {listing(code)}")
    worktree.unstage(item.tip, [*conflicts, item.folder, item.state.plan])
    return worktree.tree()


def _by_hand(item: Item, into: str, why: str) -> Failed:
    message = f"what {item.id} builds on was squashed into {into}, but {why}"
    hint = f"On {item.branch}, `git merge {shlex.quote(into)}` and settle that. Then: phasegate run {item.target}"
    return Failed("restack-failed", message, hint=hint)
