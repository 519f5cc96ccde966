"""`land`: check the changes of a wave again, land those that pass, and take the item as far as it goes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from orchestrator.engine.actions.run import run_item
from orchestrator.engine.calls.meter import unrecorded
from orchestrator.engine.item import Item
from orchestrator.engine.items.target import resolve_started
from orchestrator.engine.ledger import Ledger
from orchestrator.engine.options import Options
from orchestrator.engine.outlook.ending import Ending
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import Project
from orchestrator.engine.waves.handover import SUFFIX, take_handover
from orchestrator.engine.waves.wave import Turn, shared_item, shelf_of, turns
from orchestrator.errors import InputError
from orchestrator.journal.records import Noted
from orchestrator.text import count, listing


class Landing(NamedTuple):
    ending: Ending
    more: bool
    """Whether another wave has anything new to try."""
    stalled: bool
    """Tasks can start, but this wave brought no attempt, and another would only do the same."""


def land_wave(project: Project, target: str | None, paths: Sequence[Path], options: Options, say: Listener) -> Landing:
    project.require_person("land")
    project.require_committable()
    item = shared_item(project, target, options.remote)
    before = turns(item, options)
    taken = list(_take(item, before, paths, say))
    try:
        ending = run_item(project, item.id, options, say)
    finally:
        if options.remote:
            project.remote(options.remote).mirror_refs(shelf_of(item).prefix)
    item = resolve_started(project, item.id)
    if taken and not item.state.completed and unrecorded(project, item.state):
        # A wave in which nothing landed has made no record, and this machine may not be here for the next one.
        noted = Noted("note", f"a wave made failed attempts at task {listing(taken)}", project.repo.user())
        Ledger(item, options.timeout, options.remote).record("count a wave's spending", lambda _: noted)
    # Attempts and review rounds are limited, and each wave that calls for another has used up one or the other.
    after = _names(turns(item, options))
    more = bool(after) and bool(taken or after - _names(before))
    return Landing(ending, more, bool(after) and not more)


def _names(found: list[Turn]) -> set[tuple[str, int]]:
    return {(turn.task.id, turn.number) for turn in found}


def _take(item: Item, awaited: list[Turn], paths: Sequence[Path], say: Listener) -> Iterator[str]:
    """One bad file does not hold back the others."""
    waiting = {turn.task.id: turn for turn in awaited}
    files = [file for path in paths for file in (sorted(path.rglob(f"*{SUFFIX}")) if path.is_dir() else [path])]
    say(Progress("info", f"{count(len(files), 'attempt')} handed over"))
    for file in files:
        try:
            task, attempt = take_handover(item, waiting, file)
        except InputError as error:
            say(Progress("warn", f"left out {file.name}: {error.message}"))
            continue
        if attempt.dropped:
            say(Progress("warn", f"dropped its changes to {listing(attempt.dropped)}", task))
        if attempt.failure:
            say(Progress("bad", f"attempt {attempt.number}: {attempt.failure.summary}", task, attempt.failure.output))
        yield task
