"""What an item does next, and why. `run` takes the step, and `status` prints it."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from orchestrator.journal.board import Board, task_command
from orchestrator.journal.records import (
    PERSON,
    PLANNER,
    Abandoned,
    Blocked,
    Checked,
    Decided,
    Landed,
    Moved,
    Noted,
    Wrote,
)
from orchestrator.journal.state import State
from orchestrator.phases.gates import Facts, ReviewFile, first_shut, why_shut
from orchestrator.text import count, listing
from orchestrator.workflow.model import STALE

Action = Literal["move", "write", "tasks", "checks", "ask-agent", "ask-pull", "ask-person", "decide", "archive", "none"]
Standing = Literal["not-started", "ready", "running", "blocked", "waiting", "complete", "abandoned"]

_ALL_DONE = "every task is done or skipped"


class PhaseOutcome(NamedTuple):
    """How a phase ends. It is the machine that says where that leads, if anywhere."""

    name: str
    reason: str
    approved_by: str = ""
    back_to: str = ""


class Step(NamedTuple):
    action: Action
    reason: str
    command: str
    """The one that moves the item on."""
    standing: Standing = "ready"
    outcome: PhaseOutcome | None = None
    """For a move."""
    reviewer: str = ""
    """The agent to ask."""


def next_step(item: Facts, reviewers: Sequence[str] = ()) -> Step:
    """`reviewers` are the agents that can be asked for a verdict, in order."""
    if item.state.abandoned:
        return abandonment(item.state.abandoned, item.target)
    if item.state.completed:
        return Step("none", "it is archived", f"phasegate log {item.target}", "complete")
    # A check that has just failed has added a fix task. That is a failure, and not stale evidence.
    if (checked := _checked_here(item.state)) and not checked.passed:
        return _moving(_tasks(item), "fail", _summary_of_checks(checked))
    if shut := first_shut(item):
        return _going_back(item, *shut)
    match item.workflow.phases[item.state.phase].do:
        case "document":
            return _document(item, reviewers)
        case "tasks":
            return _tasks(item)
        case "checks":
            return _checks(item)
        case "review":
            return _review(item, reviewers)
        case "archive":
            return Step("archive", _ALL_DONE, _run(item))


def abandonment(abandoned: Abandoned, target: str) -> Step:
    return Step("none", f"{abandoned.by} ended it: {abandoned.reason}", f"phasegate reopen {target}", "abandoned")


def findings_to_fix(state: State, board: Board) -> Decided | None:
    """The rejection that needs a fix task. Where it went further back and the plan gained tasks, those answer it."""
    if not (rejection := state.owed.get(state.phase)) or rejection.returns_to == state.phase:
        return rejection
    later = (record.event for record in state.records if record.clock > state.record_of(rejection).clock)
    return None if board.open() or any(isinstance(event, Landed) for event in later) else rejection


def planners_question(state: State) -> str:
    """One that no decision has answered, in this phase."""
    for event in state.newest_first():
        if isinstance(event, Moved | Wrote) or (isinstance(event, Noted) and event.kind == "decision"):
            break
        if isinstance(event, Noted) and (event.kind, event.by) == ("question", PLANNER):
            return event.text
    return ""


def _going_back(item: Facts, phase: str, why: str) -> Step:
    """A person is told what they will notice: tasks that are open again, or a review that is out of date."""
    if item.workflow.phases[phase].do == "tasks":
        step = _tasks(item)
    else:
        step = Step("move", _why_outdated(item.file) or why, _run(item))
    return _moving(step, STALE, why, back_to=phase)


def _document(item: Facts, reviewers: Sequence[str]) -> Step:
    state, phase = item.state, item.workflow.phases[item.state.phase]
    written, rejection = state.written.get(state.phase), _rejection(item) if phase.by else None
    if not rejection or rejection.returns_to == state.phase:
        if (item.unwritten or state.phase in state.owed) and (question := planners_question(state)):
            command = f"phasegate note --decision ANSWER --item {item.target}"
            return Step("write", f"on {phase.file}, the agent asks: {question}", command, "waiting")
        if item.unwritten:
            return Step("write", f"{item.unwritten}; write it, or give the run an agent", _run(item), "waiting")
        if state.phase in state.owed or not written or written.digest != item.documents[state.phase]:
            return _going_on(item, "write")
    if not phase.by:
        return _moving(_going_on(item, "move"), "pass", f"{phase.file} is written")
    step = _review(item, reviewers)
    outcome = step.outcome and step.outcome._replace(reason=f"{phase.file} is written; {step.outcome.reason}")
    return step._replace(outcome=outcome)


def _tasks(item: Facts) -> Step:
    state, board = item.state, item.board
    for task, by in item.claims.items():
        return Step("tasks", f"{by} is working on task {task}", task_command("done", task, item.target), "waiting")
    if (ready := board.ready()) and all(task.by_person == "do" and not task.done for task in ready):
        reason = f"task {ready[0].id} is for a person to do: {ready[0].title}"
        return Step("tasks", reason, task_command("done", ready[0].id, item.target), "waiting")
    if ready:
        return Step("tasks", f"{count(len(ready), 'task')} can start", _run(item))
    if blocked := {task.id: state.blocked[task.id] for task in board.open() if task.id in state.blocked}:
        return _blocked(item, blocked)
    if board.open() or findings_to_fix(state, board):
        return _going_on(item, "tasks")
    skipped = state.skipped.keys() & board.tasks.keys()
    done = f"{count(len(board.tasks) - len(skipped), 'task')} done"
    return _moving(Step("move", _ALL_DONE, _run(item)), "pass", f"{done}, {len(skipped)} skipped" if skipped else done)


def unblocking(task: str, blocked: Blocked, target: str) -> str:
    """The command that frees a blocked task."""
    if blocked.cause == "baseline":
        return f"phasegate run {target} --accept-baseline"
    return task_command("retry", task, target) + (" -m ANSWER" if blocked.cause == "question" else "")


def _blocked(item: Facts, blocked: Mapping[str, Blocked]) -> Step:
    task = min(blocked, key=lambda task: blocked[task].cause != "question")
    command = unblocking(task, blocked[task], item.target)
    if blocked[task].cause == "question":
        return Step("tasks", f"on task {task}, {blocked[task].reason}", command, "waiting")
    if blocked[task].cause == "baseline":
        reason = f"task {task} leaves a check red that was red before; mend that and retry, or accept it"
    else:
        reason = f"task {listing(blocked)} cannot land; `phasegate log {item.target} --task {task}` says why"
    return Step("tasks", reason, command, "blocked")


def _checks(item: Facts) -> Step:
    step, checked = Step("checks", _ALL_DONE, _run(item)), _checked_here(item.state)
    if checked and not why_shut(item, item.state.phase):
        return _moving(step, "pass", _summary_of_checks(checked))
    return step


def _checked_here(state: State) -> Checked | None:
    """Since the item came into this phase."""
    last = next((event for event in state.newest_first() if isinstance(event, Moved | Checked)), None)
    return last if isinstance(last, Checked) else None


def _summary_of_checks(checked: Checked) -> str:
    checks = count(len(checked.checks), "check")
    if not checked.passed:
        broken = {flag.check for flag in checked.flags if flag.kind == "check-broken"}
        return f"{sum(not (each.holds or each.command in broken) for each in checked.checks)} of {checks} failed"
    if not checked.checks:
        return "there was no check to run"
    passed = sum(each.proves and each.passed for each in checked.checks)
    excused = sum(bool(each.excuse) for each in checked.checks)
    return f"{passed} of {checks} passed" + (f", {excused} excused" if excused else "")


def _review(item: Facts, reviewers: Sequence[str]) -> Step:
    """A person's saved verdict comes first, then the agents, and then a person is asked."""
    gate, file, step = item.reviews[item.state.phase], item.file, _going_on(item, "move")
    last, why = next(reversed(gate.rounds), None), gate.why_shut()
    if rejection := _rejection(item):
        return _moving(step, rejection.verdict.lower(), _summary_of_round(rejection), back_to=rejection.returns_to)
    if file and not file.outdated_by and not file.problem:
        return Step("decide", f"{file.path} has the verdict {file.verdict}", _run(item))
    panel = reviewers if "agent" in item.workflow.phases[item.state.phase].by else ()
    if (why or not last or last.reviewer != PERSON) and (name := gate.next_reviewer(panel)):
        return step._replace(action="ask-agent", reviewer=name)
    if why:
        return _pull_request(item) if gate.is_for_pull else _person(item, gate.why_person() or why)
    if last:
        return _moving(step, "pass", _summary_of_round(last), approved_by=last.by)
    return _moving(step, "pass", f"risk tier {gate.tier} and no flag, so no review is needed")


def _rejection(item: Facts) -> Decided | None:
    """This phase's last verdict, if that sends the work back and has yet to be answered."""
    last = next(reversed(item.reviews[item.state.phase].rounds), None)
    return last if last and item.state.owed.get(last.returns_to) is last else None


def _summary_of_round(decided: Decided) -> str:
    return f"round {decided.round}: {decided.verdict} from {decided.by}, {count(len(decided.findings), 'finding')}"


def _pull_request(item: Facts) -> Step:
    if (pull := item.state.pull) and pull.state == "open":
        return Step("ask-pull", f"it needs an approval on {pull.url}", _run(item), "waiting")
    reason = "it needs an approval on a pull request, and has none open"
    return Step("ask-pull", reason, f"phasegate pr {item.target}", "waiting")


def _person(item: Facts, why: str) -> Step:
    if not (file := item.file):
        return _going_on(item, "ask-person")
    if outdated := _why_outdated(file):
        return Step("ask-person", outdated, _run(item))
    if not file.is_for_person and not file.is_begun:
        command = f"{_run(item)} --reviewer-cmd COMMAND"
        return Step("ask-person", f"{file.path} is ready for the reviewing agent", command)
    reason = file.problem if file.is_begun or file.is_damaged else f"{file.problem} ({why})"
    return Step("ask-person", reason, f"phasegate review {item.target}", "waiting")


def _why_outdated(file: ReviewFile | None) -> str:
    return f"{file.outdated_by} changed after {file.path} was written" if file and file.outdated_by else ""


def _going_on(item: Facts, action: Action) -> Step:
    return Step(action, f"{item.state.phase} can go on", _run(item))


def _moving(step: Step, name: str, reason: str, approved_by: str = "", back_to: str = "") -> Step:
    return step._replace(action="move", outcome=PhaseOutcome(name, reason, approved_by, back_to))


def _run(item: Facts) -> str:
    return f"phasegate run {item.target}"
