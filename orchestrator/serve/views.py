"""The pages. Reading one changes nothing."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from orchestrator.agents.client import READABLE
from orchestrator.agents.command import ERRORS, OUTPUT
from orchestrator.commands.review import edition, require_edition
from orchestrator.errors import InputError
from orchestrator.items.claims import claims_on, running_tasks
from orchestrator.items.item import Item
from orchestrator.items.logs import final_results
from orchestrator.items.new import as_it_stands
from orchestrator.items.order import ItemOrder, ListedItem
from orchestrator.items.project import Project
from orchestrator.items.target import namesakes, resolve_in
from orchestrator.items.task_rows import task_rows
from orchestrator.journal.evidence import Box
from orchestrator.journal.records import CODE, Noted
from orchestrator.render.diff import read_diff
from orchestrator.render.highlight import diff_lines
from orchestrator.render.templates import Pages
from orchestrator.repo.history import History
from orchestrator.review.accounts import Answered, accounts, answered, uncovered
from orchestrator.review.blocks import gist, unescape
from orchestrator.review.review import PhaseReview, flag_key
from orchestrator.review.writing import oversteps, remarks
from orchestrator.serve.actions import open_review
from orchestrator.status.overview import ItemRow, rows, status_in_turn
from orchestrator.status.report import flagged_paths, headline, open_questions, render_page
from orchestrator.text import one_line

_LINES_AT_ONCE = 600
"""The rest of a change is fetched as the reader comes near it."""


class AtWork(NamedTuple):
    task: str
    title: str
    step: str
    seconds: float | None
    activity: str = ""


class HomeRow(NamedTuple):
    row: ItemRow
    target: str
    reason: str
    questions: Sequence[Noted] = ()
    working: Sequence[AtWork] = ()
    has_review: bool = False


class BoxPlace(NamedTuple):
    """A box, and the lines that it is about."""

    box: Box
    label: str
    path: str
    line: int
    lines: str
    answer: Answered | None


class Views:
    def __init__(self, project: Project) -> None:
        self._pages = Pages(project.root / project.settings.folders.templates)

    def home(self, project: Project) -> bytes:
        order = ItemOrder(project)
        found = rows(order)
        active = (row for row in found if row.standing not in ("complete", "abandoned", "invalid"))
        names = {name for row in active for name in (row.item, row.folder.rpartition("/")[2])}
        entries = {entry.id: entry for entry in order.some(namesakes(*names)) if not entry.has_ended}
        groups: dict[str, list[HomeRow]] = {name: [] for name in ("needs", "running", "ready", "done")}
        for row in found:
            shown = _home_row(order, row, entries.get(row.item))
            groups[_group(shown)].append(shown)
        groups["needs"].sort(key=lambda each: each.row.standing == "complete")
        groups["done"].sort(key=lambda each: each.row.folder, reverse=True)
        return self._pages.page(live=True, served=True, name="home", repository=project.root.name, groups=groups)

    def item(self, project: Project, target: str) -> bytes:
        order = ItemOrder(project)
        found = resolve_in(order.store, target)
        item, status = as_it_stands(project, found), status_in_turn(order, found)
        return render_page(self._pages, item, status, live=True, served=True, working=_at_work(item))

    def review(self, project: Project, target: str, *, whole: bool) -> bytes:
        """The item's own page, if it has no open review."""
        try:
            review = open_review(project, target)
        except InputError:
            return self.item(project, target)
        item, narrowed, answers = review.item, review.scope(review.reader), review.read().answers
        scope, commits, is_code = review.scope(None) if whole else narrowed, item.commits(), review.topic == CODE
        flagged = flagged_paths(item) | {flag.path for flag in review.gate.flags}
        diff, replies = read_diff(review.patch(scope), flagged=flagged), answered(review, commits)
        sizes, shown = (len(file.lines) for file in diff.files), 0
        places = _places(review, replies)
        return self._pages.page(
            live=True,
            served=True,
            name="review",
            item=item.id,
            title=item.plan.title or item.id,
            goal=item.plan.goal,
            topic=review.topic,
            round=review.round,
            draft=f"{item.state.key} {review.topic} {review.round}",
            edition=edition(review),
            is_current=review.is_current,
            why=review.gate.why_person(),
            since=narrowed.since,
            whole=not scope.since,
            base=review.base_of(scope),
            tip=item.tip,
            diff=diff,
            at_once=sum((shown := shown + size) <= _LINES_AT_ONCE for size in sizes),
            places=places,
            file_boxes={box.path: box for box in review.sheet.boxes if box.kind == "file"},
            ticked=answers.ticked,
            written=answers.findings(review.sheet.boxes),
            earlier_phases=review.ways_back,
            tasks=task_rows(item, commits) if is_code else [],
            accounts=accounts(item),
            uncovered=uncovered(item) if is_code else [],
            answered=[each for each in replies if not any(place.answer is each for place in places)],
            checks=final_results(item) if is_code else [],
            remarks=_remarks(item) if is_code else [],
        )

    def edition(self, project: Project, target: str, seen: str) -> bytes:
        require_edition(open_review(project, target), seen)
        return b""

    def file(self, project: Project, base: str, tip: str, paths: Sequence[str]) -> bytes:
        """A file's lines. Its names are quoted once more than the address needs, since they may not be UTF-8."""
        names = [unquote(path, errors="surrogateescape") for path in paths if path]
        if not all(re.fullmatch(r"[0-9a-f]{40,64}", each) for each in (base, tip)) or any("\0" in n for n in names):
            raise InputError("usage", "this is no part of a change", hint="Reload the page.")
        files = read_diff(History(project.repo, tip).patch(base, names)).files
        return os.fsencode("".join(diff_lines(file) for file in files if file.path == names[0]))


def _home_row(order: ItemOrder, row: ItemRow, entry: ListedItem | None) -> HomeRow:
    if not entry or row.standing in ("complete", "abandoned", "invalid"):
        return HomeRow(row, row.item, row.reason)
    if not isinstance(item := order.open(entry), Item):
        return HomeRow(row, str(entry.plan), row.reason)
    has_review = row.standing == "waiting" and bool(item.state.review_open_in(item.state.phase))
    return HomeRow(row, entry.target, headline(row.reason), open_questions(item), _at_work(item), has_review)


def _group(shown: HomeRow) -> str:
    row = shown.row
    if row.merged or row.standing == "abandoned":
        return "done"
    if shown.questions or (row.standing in ("blocked", "waiting", "invalid", "complete") and not row.waits_for):
        return "needs"
    return "running" if row.standing == "running" or shown.working else "ready"


def _places(review: PhaseReview, replies: Sequence[Answered]) -> list[BoxPlace]:
    flags, landed = {flag_key(flag): flag for flag in review.gate.flags}, review.item.state.landed
    by_key = {f"answer:{gist(str(each.finding))}": each for each in replies}
    places = []
    for box in (box for box in review.sheet.boxes if box.kind not in ("file", "verdict")):
        flag, answer = flags.get(box.key), by_key.get(box.key)
        files = landed[flag.task].files if flag and flag.task in landed else ()
        path = (flag.path or next(iter(files), "")) if flag else box.path
        lines = flag.lines if flag else answer.lines if answer else ""
        places.append(BoxPlace(box, unescape(box.label), path, answer.finding.line if answer else 0, lines, answer))
    return places


def _remarks(item: Item) -> list[tuple[str, str]]:
    """All else that the review file tells a reviewer."""
    checked, (deviations, decisions) = item.state.checked.values(), remarks(item)
    kinds = {
        "Edited test": [label for each in checked for label in each.edited],
        "Shortcut": [line for each in checked for line in each.shortcuts],
        "Overstep": list(oversteps(item)),
        "Deviation": deviations,
        "Decision": decisions,
    }
    return [(kind, text) for kind, texts in kinds.items() for text in texts]


def _at_work(item: Item) -> list[AtWork]:
    """What each running task is doing, read from the transcript that its agent is writing."""
    claimed = (AtWork(c.task, c.title, f"started by {c.by}", time.time() - c.at) for c in claims_on(item).values())
    running = (running_tasks(item) or {}).items()
    return [*(_running(item, task, step) for task, step in running if task in item.board.tasks), *claimed]


def _running(item: Item, task: str, step: str) -> AtWork:
    found = AtWork(task, item.board.tasks[task].title, step, None)
    # The run makes and removes these files as it goes.
    with suppress(OSError, ValueError):
        folders = (each for each in item.transcripts.glob("*") if task.replace("/", "-") in each.name.split(","))
        attempts = (attempt for folder in folders for attempt in folder.glob("attempt-*") if attempt.is_dir())
        attempt = max(attempts, key=lambda path: path.stat().st_mtime)
        found = found._replace(seconds=time.time() - min(file.stat().st_mtime for file in attempt.iterdir()))
        names = [READABLE] if (attempt / READABLE).exists() else [OUTPUT, ERRORS]
        written = (attempt / name for name in names if (attempt / name).stat().st_size)
        tail = item.project.secrets.tail(max(written, key=lambda path: path.stat().st_mtime), item.project.root)
        found = found._replace(activity=one_line(tail.rstrip().rpartition("\n")[2], 160))
    return found
