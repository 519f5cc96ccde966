"""Which tasks a wave can attempt, and the file that carries each attempt to the machine that lands it.

An agent ran on the first machine, so the file may say anything. It can add code to be checked, or count against its own
task. Nothing in it can make a check pass.
"""

from pathlib import Path

import msgspec

from orchestrator.errors import InputError
from orchestrator.items.item import Item, note_spend, unrecorded
from orchestrator.items.project import BRANCH_PREFIX
from orchestrator.items.target import resolve_started
from orchestrator.items.transaction import take_in
from orchestrator.items.workspace import Workspace
from orchestrator.journal import codec
from orchestrator.journal.evidence import Attempt, Spend
from orchestrator.plan.graph import remaining_path
from orchestrator.repo.attempts import SavedAttempt, applied, label_of, patch_of
from orchestrator.tasks.attempt import out_of_bounds, why_unpushable
from orchestrator.tasks.ready import AttemptHistory
from orchestrator.text import one_line, printable, read_file

SUFFIX = ".attempt.json"

_FORMAT = 1
_MOST_TEXT = 20_000


class Handover(msgspec.Struct):
    format: int
    item: str
    """The id of the item's first record."""
    task: str
    base: str
    attempt: Attempt
    spent: tuple[Spend, ...]
    patch: bytes


def shared_item(space: Workspace, target: str | None) -> Item:
    """With a remote, the item and its failed attempts as that has them."""
    project, how = space.project, " --no-agent"
    if space.options.remote:
        remote = project.remote(space.options.remote)
        remote.fetch([BRANCH_PREFIX, *filter(None, [project.repo.branch()])])
        item = resolve_started(project, target, how)
        take_in(space, remote, item.branch)
        remote.fetch_refs(item.attempts.prefix)
    return resolve_started(project, target, how)


def next_attempts(space: Workspace, item: Item) -> list[AttemptHistory]:
    """The tasks that are waiting for one, with the longest remaining path first."""
    if item.state.completed or item.state.abandoned or item.phase.do != "tasks":
        return []
    saved, priority = item.attempts.by_label(), remaining_path(item.plan.tasks)
    ready = sorted(
        (task for task in item.board.ready() if not task.by_person), key=lambda task: -priority.get(task.id, 1)
    )
    histories = (AttemptHistory(item, task, saved.get(label_of(task), []), space.limits.attempts) for task in ready)
    return [history for history in histories if not (history.can_land or history.are_used_up)]


def write_handover(item: Item, history: AttemptHistory, kept: SavedAttempt, folder: Path) -> Path:
    repo = item.project.repo
    base = repo.objects.id(f"{kept.commit}^") or item.tip
    spent = tuple(spend for spend in unrecorded(item) if spend.task == history.task.id)
    handover = Handover(
        _FORMAT, item.state.uid, history.task.id, base, kept.attempt, spent, patch_of(repo, kept.commit)
    )
    file = folder / f"{kept.label}-{history.next_number}{SUFFIX}"
    file.write_bytes(msgspec.json.encode(handover))
    return file


def take_handover(item: Item, waiting: dict[str, AttemptHistory], file: Path) -> tuple[str, Attempt]:
    """Keep its code as an attempt that is still to be judged. Its task then leaves `waiting`."""
    handover, repo = _read(file), item.project.repo
    if handover.item != item.state.uid:
        raise _refused(f"it is for another item than {item.id}")
    history = waiting.get(handover.task)
    if not history or history.next_number != handover.attempt.number:
        raise _refused(f"task {one_line(handover.task, 60)} is not waiting for attempt {handover.attempt.number}")
    if not _is_on_branch(item, handover.base):
        raise _refused(f"it does not start from a commit of {item.id}")
    if not (tree := applied(repo, handover.base, handover.patch)):
        raise _refused("its change does not apply")
    dropped = out_of_bounds(item, repo.changes(handover.base, tree))
    tree = applied(repo, handover.base, handover.patch, without=dropped) if dropped else tree
    for spend in filter(_is_a_cost, handover.spent):
        note_spend(item, msgspec.structs.replace(spend, task=history.task.id))
    del waiting[handover.task]
    kept = item.attempts.put(label_of(history.task), _as_told(handover.attempt, dropped), tree, handover.base)
    return history.task.id, kept.attempt


def _read(file: Path) -> Handover:
    if not file.is_file():
        raise _refused("it is not a file")
    try:
        handover = msgspec.json.decode(read_file(file, "attempt"), type=Handover)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _refused(f"`phasegate attempt` did not write it ({one_line(str(error), 120)})") from None
    if handover.format != _FORMAT:
        raise _refused("another version of phasegate wrote it")
    return handover


def _is_on_branch(item: Item, base: str) -> bool:
    repo = item.project.repo
    is_commit = base.isascii() and base.isalnum() and repo.objects.id(f"{base}^{{commit}}") == base
    is_ours = is_commit and bool(repo.objects.id(f"{base}:{item.folder}/{codec.FOLDER}"))
    return is_ours and repo.is_ancestor(base, item.tip)


def _as_told(told: Attempt, dropped: list[str]) -> Attempt:
    """Only what can do no more than hold the task back, or be shown as the agent's words."""
    failure = why_unpushable(dropped) or told.failure
    if failure:
        failure = msgspec.structs.replace(failure, summary=_cut(failure.summary), output=_cut(failure.output))
    return Attempt(
        number=told.number,
        seconds=max(told.seconds, 0),
        exit_code=told.exit_code,
        report=_cut(told.report),
        dropped=tuple(map(_cut, dict.fromkeys([*told.dropped, *dropped]))),
        refused=tuple(map(_cut, told.refused)),
        failure=failure,
        error=_cut(told.error),
        flags=told.flags,
        stopped=_cut(told.stopped),
        unlanded=tuple(map(_cut, told.unlanded)),
    )


def _is_a_cost(spend: Spend) -> bool:
    return all((amount or 0) >= 0 for amount in (spend.seconds, *msgspec.structs.astuple(spend.usage)))


def _cut(text: str) -> str:
    return printable(text[-_MOST_TEXT:])


def _refused(why: str) -> InputError:
    return InputError("bad-handover", why, hint="Make the attempt again.")
