"""The stretch of history in which an item's code is judged."""

from functools import partial
from typing import NamedTuple

from orchestrator.engine.audit.committed import CommittedProject
from orchestrator.engine.audit.holdings import Holdings
from orchestrator.engine.item import Item
from orchestrator.engine.items.bases import tips_of
from orchestrator.errors import InputError
from orchestrator.journal import codec
from orchestrator.journal.records import Completed, Record, Reopened, Started
from orchestrator.repo.history import History


class Span(NamedTuple):
    base: str
    head: str
    is_whole: bool = True
    """False if the item's change may have begun before `base`, as when its branch was fast-forwarded."""


def fork_of(project: CommittedProject, now: Holdings) -> str:
    """The last commit that HEAD shares with the base that was named, or else with the one that its work is for."""
    shared_with = partial(project.repo.merge_base, now.commit)
    if project.ref is None:
        default = project.default_branch()
        fork = shared_with(*tips_of(project, default) if default else []) or now.commit
        starts = [item.state.started for item in now.readable(now.changed_since(fork))]
        bases = {each.base_branch for each in starts if not each.stacked} - {each.branch for each in starts}
        return shared_with(fork, *(tip for name in sorted(bases) for tip in tips_of(project, name))) or fork
    if not (shared := shared_with(project.commit)):
        hint = "Give the branch that this one was cut from."
        raise InputError("unknown-base", f"HEAD shares no history with {project.ref}", hint=hint)
    return shared


def last_record(item: Item, *kinds: type) -> Record:
    return next(record for record in reversed(item.state.records) if isinstance(record.event, kinds))


def arrival(item: Item) -> Span:
    """Where a merged item came into this line of history: by a merge, a squash, or commit by commit."""
    first, last = (
        History(item.project.repo, item.tip).commit_that_brought(item.project.work, codec.file_name(record))
        for record in (last_record(item, Started, Reopened), last_record(item, Completed))
    )
    return Span(parent_of(item, first), last or item.tip, is_whole=first == last)


def parent_of(item: Item, commit: str | None) -> str:
    """The very first commit stands for its own."""
    return item.project.repo.objects.id(f"{commit or item.tip}^") or commit or item.tip
