"""Which tasks can be attempted now, given the attempts that earlier waves made.

The file that carries one attempt from the machine that made it to the one that lands it.

An agent ran on the first machine, so the file may say anything. It can add code to be checked, or count against its own
task. Nothing in it can make a check pass.
"""

import shlex
from pathlib import Path
from typing import NamedTuple

import msgspec

from orchestrator.errors import InputError
from orchestrator.items.item import Item, note_spend, unrecorded
from orchestrator.items.options import Options
from orchestrator.items.project import BRANCH_PREFIX, Project
from orchestrator.items.target import resolve
from orchestrator.items.transaction import take_in
from orchestrator.journal import codec
from orchestrator.journal.evidence import Attempt, Spend
from orchestrator.plan.graph import remaining_path
from orchestrator.plan.model import Task
from orchestrator.repo.attempts import AttemptStore, SavedAttempt, applied, label_of, patch_of
from orchestrator.tasks.attempt import out_of_bounds
from orchestrator.tasks.ready import AttemptHistory
from orchestrator.text import one_line, printable, read_file

SUFFIX = ".attempt.json"

_FORMAT = 1
_MOST_TEXT = 20_000


class NextAttempt(NamedTuple):
    """A task's next attempt."""

    task: Task
    number: int
    earlier: list[SavedAttempt]
    alone: bool


class Handover(msgspec.Struct):
    format: int
    item: str
    """The id of the item's first record."""
    task: str
    base: str
    attempt: Attempt
    spent: tuple[Spend, ...]
    patch: bytes


def attempts_of(item: Item) -> AttemptStore:
    return AttemptStore(item.project.repo, item.state.key)


def shared_item(project: Project, target: str | None, remote_name: str | None) -> Item:
    """With a remote, the item and its failed attempts as that has them."""
    if remote_name:
        remote = project.remote(remote_name)
        remote.fetch([BRANCH_PREFIX, *filter(None, [project.repo.branch()])])
        item = _started(project, target)
        take_in(project, remote, item.branch)
        remote.fetch_refs(attempts_of(item).prefix)
    return _started(project, target)


def _started(project: Project, target: str | None) -> Item:
    if isinstance(found := resolve(project, target), Item):
        return found
    hint = shlex.join(["phasegate", "run", str(found.path), "--no-agent"])
    raise InputError("not-started", f"{found.path} has not been started", hint=hint)


def next_attempts(item: Item, options: Options) -> list[NextAttempt]:
    """The one with the longest remaining path first."""
    if item.state.completed or item.phase.do != "tasks":
        return []
    drafts, most = attempts_of(item).drafts(), options.limits(item.project).attempts
    found = (_next_attempt(item, task, drafts.get(label_of(task), []), most) for task in item.board.ready())
    priority = remaining_path(item.plan.tasks)
    return sorted(filter(None, found), key=lambda turn: -priority.get(turn.task.id, 1))


def _next_attempt(item: Item, task: Task, drafts: list[SavedAttempt], most: int) -> NextAttempt | None:
    tries = AttemptHistory(drafts, item.state.attempts.get(task.id, 0), most)
    if tries.can_land or tries.are_used_up:
        return None
    return NextAttempt(task, tries.next_number, tries.to_carry_on, tries.next_is_alone)


def write_handover(item: Item, turn: NextAttempt, draft: SavedAttempt, folder: Path) -> Path:
    repo = item.project.repo
    base = repo.objects.id(f"{draft.commit}^") or item.tip
    spent = tuple(spend for spend in unrecorded(item.project, item.state) if spend.task == turn.task.id)
    handover = Handover(_FORMAT, item.state.uid, turn.task.id, base, draft.attempt, spent, patch_of(repo, draft.commit))
    file = folder / f"{draft.label}-{turn.number}{SUFFIX}"
    file.write_bytes(msgspec.json.encode(handover))
    return file


def take_handover(item: Item, turns: dict[str, NextAttempt], file: Path) -> tuple[str, Attempt]:
    """Put its code on the shelf, as an attempt that is still to be judged. Its task then leaves `turns`."""
    handover, repo = _read(file), item.project.repo
    if handover.item != item.state.uid:
        raise _refused(f"it is for another item than {item.id}")
    turn = turns.get(handover.task)
    if not turn or turn.number != handover.attempt.number:
        raise _refused(f"task {one_line(handover.task, 60)} is not waiting for attempt {handover.attempt.number}")
    if not _is_on_branch(item, handover.base):
        raise _refused(f"it does not start from a commit of {item.id}")
    if not (tree := applied(repo, handover.base, handover.patch)):
        raise _refused("its change does not apply")
    dropped = out_of_bounds(item, repo.changes(handover.base, tree))
    tree = applied(repo, handover.base, handover.patch, without=dropped) if dropped else tree
    for spend in filter(_is_a_cost, handover.spent):
        note_spend(item.project, item.state, msgspec.structs.replace(spend, task=turn.task.id))
    del turns[handover.task]
    draft = attempts_of(item).put(label_of(turn.task), _as_told(handover.attempt, dropped), tree, handover.base)
    return turn.task.id, draft.attempt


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
    failure = told.failure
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
        unlanded=tuple(map(_cut, told.unlanded)),
    )


def _is_a_cost(spend: Spend) -> bool:
    return all((amount or 0) >= 0 for amount in (spend.seconds, *msgspec.structs.astuple(spend.usage)))


def _cut(text: str) -> str:
    return printable(text[-_MOST_TEXT:])


def _refused(why: str) -> InputError:
    return InputError("bad-handover", why, hint="Make the attempt again.")
