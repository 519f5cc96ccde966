"""All that is known of each task: its attempts, its evidence, its cost and its change."""

from collections import defaultdict

from msgspec import Struct

from orchestrator.engine.item import Item
from orchestrator.engine.outlook.rows import TaskRow
from orchestrator.engine.outlook.status import Status
from orchestrator.journal.evidence import Attempt, Flag, Spend
from orchestrator.journal.records import Blocked, Landed
from orchestrator.journal.spending import Spending, total
from orchestrator.plan.model import Task
from orchestrator.render.diff import Diff, read_diff
from orchestrator.repo.diffs import diffs_of
from orchestrator.repo.shelf import Shelf, label_of

_FEWEST_LINES = 40
_MOST_LINES = 600
_LINES_FOR_A_PAGE = 20_000


class Dossier(Struct, frozen=True):
    task: Task
    row: TaskRow
    landed: Landed | None
    attempts: list[Attempt]
    landings: list[Attempt]
    """Those of `attempts` that landed, whether or not they were undone."""
    calls: list[Spend]
    spending: Spending
    flags: list[Flag]
    diff: Diff | None

    @property
    def failures(self) -> int:
        return sum(attempt.failure is not None for attempt in self.attempts)


def dossiers_of(item: Item, status: Status) -> dict[str, Dossier]:
    (attempts, calls), diffs = _efforts(item), _diffs(item, status)
    raised = dict.fromkeys(item.state.raised)
    landings = {last for landed in item.state.events(Landed) for last in landed.attempts[-1:]}
    return {
        row.id: Dossier(
            task=item.board.tasks[row.id],
            row=row,
            landed=item.state.landed.get(row.id),
            attempts=list(attempts[row.id].values()),
            landings=[attempt for attempt in attempts[row.id].values() if attempt in landings],
            calls=calls[row.id],
            spending=total(calls[row.id]),
            flags=[flag for flag in raised if _concerns(flag, row.id, item.state.landed.get(row.id))],
            diff=diffs.get(row.commit or ""),
        )
        for row in status.tasks
    }


def _concerns(flag: Flag, task: str, landed: Landed | None) -> bool:
    """A flag on the whole change, such as a weakened test, concerns each task that changed its file."""
    return flag.task == task if flag.task else bool(landed and flag.path in landed.files)


def _efforts(item: Item) -> tuple[dict[str, dict[int, Attempt]], dict[str, list[Spend]]]:
    """Each task's attempts by number, and its calls, under the id that it has now."""
    attempts = defaultdict[str, dict[int, Attempt]](dict)
    calls, unclaimed = defaultdict[str, list[Spend]](list), defaultdict[str, list[Spend]](list)
    for record in item.state.records:
        for spend in record.spent:
            unclaimed[spend.payer].append(spend)
        if isinstance(event := record.event, Landed | Blocked):
            task = getattr(item.state.renumbered(event), "task", event.task)
            attempts[task] |= {attempt.number: attempt for attempt in event.attempts}
            calls[task] += unclaimed.pop(event.task, [])
    for spend in item.spent()[len(item.state.spent) :]:
        unclaimed[spend.payer].append(spend)
    # A task that is under way has no record yet.
    drafts = Shelf(item.project.repo, item.state.key).drafts()
    for each in item.board.tasks.values():
        calls[each.id] += unclaimed[each.id]
        for draft in drafts.get(label_of(each), ()):
            attempts[each.id].setdefault(draft.attempt.number, draft.attempt)
    return attempts, calls


def _diffs(item: Item, status: Status) -> dict[str, Diff]:
    commits = [row.commit for row in status.tasks if row.commit]
    found = diffs_of(item.project.repo, commits, (*item.own_paths, item.state.started.plan))
    share = max(min(_LINES_FOR_A_PAGE // max(len(found), 1), _MOST_LINES), _FEWEST_LINES)
    return {commit: read_diff(patch, share) for commit, patch in found.items()}
