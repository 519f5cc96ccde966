"""Whether the work was done: what was asked beside what was said and changed, for each task and each finding."""

import re
from collections.abc import Mapping
from posixpath import basename, dirname, join, normpath
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.items.item import Item
from orchestrator.journal.evidence import Finding
from orchestrator.journal.records import CODE, Decided, Landed
from orchestrator.plan.lint.requirements import uncovered_requirements
from orchestrator.plan.lint.subject import LintSubject
from orchestrator.plan.markdown import read_document
from orchestrator.plan.model import Task, names
from orchestrator.repo.history import History
from orchestrator.review.review import PhaseReview
from orchestrator.text import one_line, sentences

_NEAR = 10
"""How many lines from a finding a change may be, and still be at its place."""
_MOST_LINES = 16
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? .*\n((?:[-+\\].*\n?)*)", re.MULTILINE)
_FIELD = re.compile(
    r"(?im)^\W*(?:checks?|falsifiers?|files?|after|depends on|commit|mutants?)\W*:.*|\[[ x]\]|^\s*[-*+] "
)


class TaskAccount(NamedTuple):
    asked: str
    said: str
    untouched: list[str]
    """The files that it names, and that its commit did not change."""


class Answered(NamedTuple):
    round: int
    finding: Finding
    commits: dict[str, str]
    """By task, what has landed since. Empty if none of that touched the finding's place."""
    said: str = ""
    lines: str = ""
    remark: str = ""
    """What was left as it was."""


def accounts(item: Item) -> dict[str, TaskAccount]:
    landed = item.state.landed
    return {task.id: _account(task, landed.get(task.id), landed) for task in item.board.tasks.values()}


def _account(task: Task, landed: Landed | None, every: Mapping[str, Landed]) -> TaskAccount:
    attempts = every.get(landed.landed_with, landed).attempts if landed else ()
    files = landed.files if landed and attempts else None
    named = ((path, replace(task, changes=(path,))) for path in task.changes if files is not None)
    untouched = [path for path, alone in named if not any(names(alone, file) for file in files or ())]
    said = re.split(r"(?m)^(?:Deviations|Decisions):", attempts[-1].report)[0] if attempts else ""
    return TaskAccount(one_line(_FIELD.sub("", task.text[:2000]), 140), one_line(said, 240), untouched)


def answered(review: PhaseReview, commits: Mapping[str, str]) -> list[Answered]:
    return [_answered(review, decided, finding, commits) for decided, finding in review.gate.sent_back]


def _answered(review: PhaseReview, decided: Decided, finding: Finding, commits: Mapping[str, str]) -> Answered:
    item, landings = review.item, _landed_after(review.item, decided)
    reports = [landed.attempts[-1].report for landed in landings if landed.attempts]
    about = [sentence for sentence in sentences(reports) if finding.file and basename(finding.file) in sentence]
    found = Answered(decided.round, finding, {}, one_line(" ".join(about or reports), 300))
    if finding.file and review.topic == CODE:
        if (hunks := _hunks(review, decided, finding)) is None:
            return found._replace(remark=f"{finding.file} was not changed")
        if not hunks:
            return found._replace(remark=f"{finding.file} was changed, but not near line {finding.line}")
        lines = "".join(hunks).splitlines()
        found = found._replace(lines="\n".join(line[:160] for line in lines[:_MOST_LINES]))
        landings = [each for each in landings if not each.files or any(_is_file(finding, path) for path in each.files)]
    return found._replace(commits={each.task: _commit_of(item, each, commits) for each in landings})


def _is_file(finding: Finding, path: str) -> bool:
    return f"/{path}".endswith(f"/{normpath(finding.file)}")


def _hunks(review: PhaseReview, decided: Decided, finding: Finding) -> list[str] | None:
    """Those near the finding, since the code that it was about. None if its file is as it was."""
    repo, judged = review.item.project.repo, {change.path: change.new for change in decided.subject.files}
    now = {change.path: change for change in review.gate.subject.files}
    if not (path := next((path for path in (*judged, *now) if _is_file(finding, path)), None)):
        return None
    old, new = judged[path] if path in judged else now[path].old, repo.objects.id(f"{review.item.tip}:{path}")
    if old == (new or ""):
        return None
    if not (old and new):
        return [f"{'+' if new else '-'}{path} as a whole"]
    patch = repo.git.ask("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--unified=0", old, new).out
    spans = ((int(start), int(length or 1), lines) for start, length, lines in _HUNK.findall(patch))
    return [
        lines for start, length, lines in spans if not finding.line or -_NEAR <= finding.line - start <= length + _NEAR
    ]


def _landed_after(item: Item, decided: Decided) -> list[Landed]:
    events, landings = [record.event for record in item.state.records], []
    for event in events[events.index(decided) + 1 :]:
        if isinstance(event, Decided) and event.topic == decided.topic:
            break
        if isinstance(event, Landed):
            landings.append(event)
    return landings


def _commit_of(item: Item, landed: Landed, commits: Mapping[str, str]) -> str:
    """A person's fix is in a commit of their own, ahead of the one that records it."""
    commit = commits.get(landed.task, "")
    is_by_hand = commit and not landed.files and not landed.attempts
    return History(item.project.repo, commit).last_change(item.own_paths) if is_by_hand else commit


def uncovered(item: Item) -> list[str]:
    subject = LintSubject(item.plan, read_document(item.plan_data, item.plan_path), _ItemFiles(item))
    return [f"{each.message}, in {each.file or item.plan_path}" for each in uncovered_requirements(subject)]


class _ItemFiles:
    """What lies around a plan, in its item's last commit."""

    checks: tuple[str, ...] = ()

    def __init__(self, item: Item) -> None:
        self._item = item

    def lacks(self, path: str) -> bool:
        return False

    def read(self, path: str, *, beside: bool = False) -> tuple[str, bytes] | None:
        folder = dirname(self._item.plan_path)
        for name in (normpath(join(home, path)) for home in ([folder] if beside else ["", folder])):
            if not name.startswith(("/", "..")) and (data := self._item.read(name)):
                return name, data
        return None
