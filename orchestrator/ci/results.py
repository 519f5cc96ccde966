"""Turns each command's answer into a step's result, annotations and summary, and tells the runner."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orchestrator.ci.step import HEADLINES, Annotation, JobStep, StepResult, commands, outputs_text
from orchestrator.commands.run import Ending
from orchestrator.items.item import Item
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_started
from orchestrator.items.task_rows import TaskRow, task_rows
from orchestrator.render.graph import fits, task_graph
from orchestrator.render.templates import Templates
from orchestrator.resources import shipped
from orchestrator.review.review import PhaseReview
from orchestrator.status.status import standing_of
from orchestrator.verify.commit import CommittedItems, CommittedProject
from orchestrator.verify.report import AuditReport

_AUDITS: dict[str, StepResult] = {"proved": "passed", "waiting": "waiting", "unfinished": "unfinished"}

MOST_BYTES = 2**20
"""GitHub shows nothing at all of a larger one."""

_MOST_ROWS = 4096


class _ItemSummary(NamedTuple):
    item: Item
    reason: str
    command: str
    rows: list[TaskRow]
    graph: str
    undrawn: int


def report(step: JobStep) -> None:
    if not step.result:
        return

    # On stderr, which the runner reads too, so that stdout stays one object under --json.
    assert sys.__stderr__
    sys.__stderr__.buffer.write("".join(f"{line}\n" for line in commands(step.annotations)).encode())
    sys.__stderr__.flush()
    with Path(os.environ["GITHUB_OUTPUT"]).open("ab") as file:
        file.write(outputs_text({**_standing(step), **step.outputs}).encode())
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("ab") as file:
            file.write(summary_of(step, MOST_BYTES - file.tell() - 1) + b"\n")


def _standing(step: JobStep) -> dict[str, object]:
    """Of several items, the first that is not complete is the one described."""
    active = [item for item in step.items if not item.state.completed]
    first = next(iter(active or step.items), None)
    return {
        "status": step.result,
        "item": first.id if first else "",
        "branch": first.branch if first else "",
        "phase": first.state.phase if first else "",
        "ready": [task.id for task in first.board.ready()] if first else [],
        "completed": [item.id for item in step.items if item.state.completed],
    }


def tell_audit(step: JobStep, folder: Path, report: AuditReport) -> None:
    committed = CommittedItems(CommittedProject(folder, report.base), report.commit)
    items = committed.readable([each.folder for each in report.items])
    step.items += items
    step.checks += report.checks
    step.conclude(
        _AUDITS.get(report.result, "failed"),
        *(Annotation("error", v.rule, f"{v.message}\n{v.hint}", v.file, v.line) for v in report.violations),
        *(annotation for item in items if not report.violations for annotation in _still_needed(item)),
        *(Annotation("notice", "note", note) for note in report.notes),
    )


def tell_ending(step: JobStep, project: Project, ending: Ending) -> None:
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


def _result_of(item: Item) -> StepResult:
    return "waiting" if standing_of(item).standing == "waiting" else "unfinished"


def _still_needed(item: Item) -> Iterator[Annotation]:
    if item.state.completed:
        return
    _, reason, command, *_ = standing_of(item)
    file, line = item.plan_path, 1
    if item.phase.do in ("review", "document") and (review := PhaseReview(item)).opened and review.text:
        file, line = review.path, next((problem.line for problem in review.read().problems), 1)
    yield Annotation("notice", HEADLINES[_result_of(item)], f"{item.id}: {reason}\n{command}", file, line)


def summary_of(step: JobStep, room: int = MOST_BYTES) -> bytes:
    """Every list is halved until the page fits, so that no cut falls inside a fence or a table."""
    # Never the project's own templates: under `verify`, those are the pull request's.
    templates, sections = Templates(shipped("templates")), [_section(item) for item in step.items]
    most, headline = _MOST_ROWS, HEADLINES[step.result or "passed"]
    while True:
        page = templates.document("job_summary.md", step=step, headline=headline, sections=sections, most=most)
        if len(page) <= room or not most:
            return page if len(page) <= room else b""
        most //= 2


def _section(item: Item) -> _ItemSummary:
    rows = task_rows(item, item.commits())
    reason, command = (f"archived in {item.folder}", "") if item.state.completed else standing_of(item)[1:3]
    states, tasks = {row.id: row.state for row in rows}, list(item.board.tasks.values())
    while not fits(graph := task_graph(tasks, states)):
        # What is still to do is the part worth drawing.
        tasks = ([task for task in tasks if task.id not in item.board.settled] or tasks)[: len(tasks) * 3 // 4]
    return _ItemSummary(item, reason, command, rows, graph if tasks else "", len(rows) - len(tasks))
