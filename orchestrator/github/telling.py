"""Turns each command's answer into a step's result and annotations. Outside GitHub Actions these do nothing."""

from collections.abc import Iterator
from pathlib import Path

from orchestrator.engine.audit.committed import CommittedProject
from orchestrator.engine.audit.holdings import Holdings
from orchestrator.engine.audit.report import Report
from orchestrator.engine.item import Item
from orchestrator.engine.items.target import resolve_started
from orchestrator.engine.outlook.ending import Ending
from orchestrator.engine.outlook.standing import standing_of
from orchestrator.engine.project import Project
from orchestrator.engine.reviews.review import Review
from orchestrator.github.annotations import Annotation
from orchestrator.github.step import HEADLINES, Result, current_step

_AUDITS: dict[str, Result] = {"proved": "passed", "waiting": "waiting", "unfinished": "unfinished"}


def tell_audit(folder: Path, report: Report) -> None:
    if not (step := current_step()):
        return
    items = Holdings(CommittedProject(folder, report.base), report.commit).readable([i.folder for i in report.items])
    step.items += items
    step.checks += report.checks
    step.conclude(
        _AUDITS.get(report.result, "failed"),
        *(Annotation("error", v.rule, f"{v.message}\n{v.hint}", v.file, v.line) for v in report.violations),
        *(annotation for item in items if not report.violations for annotation in _still_needed(item)),
        *(Annotation("notice", "note", note) for note in report.notes),
    )


def tell_ending(project: Project, ending: Ending) -> None:
    if not (step := current_step()):
        return
    status, item = ending.status, resolve_started(project, ending.status.item)
    step.items.append(item)
    if ending.result == "failed":
        board = item.board
        stuck = [task for task in board.open() if task.id in item.state.blocked or task.done]
        line = stuck[0].line if stuck and stuck[0].id not in item.state.fixes else 1
        step.conclude("failed", Annotation("error", item.id, f"{status.reason}\n{status.next}", item.plan_path, line))
    elif ending.result == "done":
        step.conclude("passed")
    else:
        step.conclude(_result_of(item), *_still_needed(item))


def _result_of(item: Item) -> Result:
    return "waiting" if standing_of(item, None)[0] == "waiting" else "unfinished"


def _still_needed(item: Item) -> Iterator[Annotation]:
    if item.state.completed:
        return
    _, reason, command = standing_of(item, None)
    file, line = item.plan_path, 1
    if item.phase.do in ("review", "document") and (review := Review(item)).opened and review.text:
        file, line = review.path, next((problem.line for problem in review.read().problems), 1)
    yield Annotation("notice", HEADLINES[_result_of(item)], f"{item.id}: {reason}\n{command}", file, line)
