"""`run --all`: take every item that is ready as far as it can go, one after another."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct, structs

from orchestrator.engine.actions.run import run_item
from orchestrator.engine.calls.crew import require_known_agents
from orchestrator.engine.items.overview import Row, next_command, row_of
from orchestrator.engine.items.roster import Entry, Roster
from orchestrator.engine.options import Options
from orchestrator.engine.progress import Listener, Progress
from orchestrator.engine.project import BRANCH_PREFIX, Project
from orchestrator.engine.recovery import recover
from orchestrator.engine.worktrees import pool_for
from orchestrator.errors import InputError, Paused, PhasegateError, Waiting
from orchestrator.repo.checkout.publish import Publisher
from orchestrator.text import one_line

Result = Literal["failed", "paused", "waiting", "done"]
"""The worst first."""


class _Ended(Struct):
    """How one item's run ended."""

    result: Result
    reason: str
    next: str


class Summary(Struct):
    result: Result
    ran: list[str]
    """In the order in which they were taken."""
    items: list[Row]
    """Every item that was not complete at the outset, as it stands now."""
    next: str | None


def run_all(project: Project, options: Options, say: Listener) -> Summary:
    project.require_person("run")
    project.require_committable()
    require_known_agents(project.settings, options)
    if options.workflow:
        project.workflow(options.workflow)
    recover(project)
    with _from_origin(project, say) as origin:
        summary = _run_from(project, origin, options, say)
    if summary.result == "done":
        pool_for(project).clear()
    return summary


@contextmanager
def _from_origin(project: Project, say: Listener) -> Iterator[str]:
    """The branch that the user began on. A run that is cut off leaves an item's checked out, so this is noted."""
    note, origin = project.repo.git_dir / "phasegate-origin", project.repo.branch() or ""
    if origin.startswith(BRANCH_PREFIX) and note.exists() and project.repo.tip(noted := os.fsdecode(note.read_bytes())):
        say(Progress("info", f"going back to {noted}, where the run that was cut off began"))
        _return_to(project, origin := noted, say)
    else:
        note.write_bytes(os.fsencode(origin))
    yield origin
    note.unlink(missing_ok=True)


def _run_from(project: Project, origin: str, options: Options, say: Listener) -> Summary:
    roster = Roster(project)
    finished = {entry for entry in roster.entries if entry.is_complete}
    ended: dict[Path, _Ended] = {}
    ran = []
    while entry := next((e for e in order(roster) if e.plan not in ended and _is_ready(roster, e)), None):
        say(Progress("info", f"== {entry.id}"))
        ended[entry.plan] = _take(project, entry, options, say)
        ran.append(entry.id)
        _return_to(project, origin, say)
        roster = Roster(project)
    outcomes = [_outcome(row_of(roster, e), ended.get(e.plan)) for e in roster.entries if e not in finished]
    results = {"done", *(result for result, _ in outcomes)}
    worst = next(result for result in get_args(Result) if result in results)
    command = next_command([row for result, row in outcomes if result == worst])
    return Summary(worst, ran, [row for _, row in outcomes], command)


def order(roster: Roster) -> list[Entry]:
    """The items to run, each after those that it waits for. One whose order cannot be told is left out."""
    here, ordered = roster.project.repo.branch(), []
    active = (entry for entry in roster.entries if not entry.is_complete)
    # The checked-out item goes first, since saved edits to its files would be in the way of a switch.
    for entry in sorted(active, key=lambda entry: not (entry.place and entry.place.branch == here)):
        try:
            ordered += roster.leading_to(entry)
        except InputError:
            continue
    return list(dict.fromkeys(ordered))


def _is_ready(roster: Roster, entry: Entry) -> bool:
    return all(other.is_complete for other in roster.before(entry))


def _take(project: Project, entry: Entry, options: Options, say: Listener) -> _Ended:
    # An item that has started keeps its workflow.
    options = replace(options, workflow=None) if entry.place else options
    try:
        ending = run_item(project, entry.target, options, say, apart=True)
    except PhasegateError as error:
        say(Progress("bad", error.message))
        result: Result = (
            "paused" if isinstance(error, Paused) else "waiting" if isinstance(error, Waiting) else "failed"
        )
        return _Ended(result, one_line(error.message, 200), error.hint)
    say(Progress("good" if ending.result == "done" else "warn", f"{ending.status.standing}: {ending.status.reason}"))
    return _Ended(ending.result, ending.status.reason, ending.status.next)


def _return_to(project: Project, origin: str, say: Listener) -> None:
    """Plans that have not started are read from the checkout, and an item's branch may lack the newer ones."""
    if (current := project.repo.branch()) == origin:
        return
    result = Publisher(project.repo).switch(origin)
    if result.code:
        say(Progress("warn", f"your checkout stays on {current}", output=one_line(result.err)))
    project.read_settings()


def _outcome(row: Row, end: _Ended | None) -> tuple[Result, Row]:
    if row.standing == "complete":
        return "done", row
    if end:
        return end.result, structs.replace(row, reason=end.reason, next=end.next)
    return "failed" if row.standing == "invalid" else "waiting", row
