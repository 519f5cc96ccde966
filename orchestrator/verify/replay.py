"""Replays a journal: each record must follow from those before it, by the rules that `run` keeps."""

from collections.abc import Iterator

from msgspec.structs import replace

from orchestrator.checks.known_failures import KnownFailures
from orchestrator.items.item import Item
from orchestrator.items.rules import weakenings
from orchestrator.journal import codec, records
from orchestrator.journal.board import Board
from orchestrator.journal.evidence import CheckResult, ExpectedFailure, Subject
from orchestrator.journal.records import Moved
from orchestrator.journal.state import State
from orchestrator.phases.gates import Facts, why_shut
from orchestrator.plan.model import Plan
from orchestrator.review.gate import Gate
from orchestrator.verify.commit import at_record, place_of_record
from orchestrator.verify.report import Rule, Violation
from orchestrator.workflow.machine import PhaseMachine
from orchestrator.workflow.model import STALE

Fault = tuple[str, str]
"""What is wrong with a record, and some text of the line that shows it."""


def replayed(item: Item) -> Iterator[Violation]:
    yield from _gaps(item)
    text = item.digest(item.plan_data)
    # Ticks have come and gone since, so they say nothing of how things stood.
    plan = replace(item.plan, tasks=tuple(replace(task, done=True) for task in item.plan.tasks))
    state = State(item.state.events(records.Started)[0]).numbered_by(plan).after(item.state.records[:1])
    for record in item.state.records[1:]:
        event = record.event
        if isinstance(event, records.Moved):
            # Of a plan that has been edited since, nothing is known.
            then = plan if state.rules.digest == text else Plan("", "", ())
            why = _why_illegal(_as_it_stood(state, then), event)
            faults = [(f"the move from {event.source} to {event.target} {why}", '"target"')] if why else []
        else:
            faults = list(_faults(state, event))
        if isinstance(event, records.Planned) and event.digest == text:
            faults += _misread(item, event)
        for message, sign in faults:
            rule: Rule = "phase" if isinstance(event, records.Moved | records.Completed) else "record"
            path, line = place_of_record(item, record, sign)
            yield Violation(rule, path, line, message, _hint(path), item.id)
        state = state.after([record])


def _gaps(item: Item) -> Iterator[Violation]:
    """A squash leaves no history to show that a record was there. Its clock still does."""
    journal, uid, clock = f"{item.folder}/{codec.FOLDER}", item.state.uid, -1
    names = {codec.file_name(uid, record) for record in item.state.records}
    stored = {key for name in names if (data := item.read(f"{journal}/{name}")) for key in codec.stored_in(name, data)}
    for record in item.state.records:
        if codec.key_of(record) not in stored:
            message = f"record {record.clock} is in another file than {codec.file_name(uid, record)}"
            yield Violation("record", journal, 1, message, _hint(journal), item.id)
        elif record.clock > clock + 1:
            message = f"record {clock + 1} is missing before this one"
            yield at_record("record", item, record, message, _hint(journal))
        clock = record.clock


def _faults(state: State, event: records.AnyEvent) -> Iterator[Fault]:
    if state.completed and not _may_follow_completion(state, event):
        yield "this record follows the item's completion", '"type"'
    match event:
        case records.Started():
            yield "the item was started a second time", '"type"'
        case records.Planned():
            yield from _planned(state, event)
        case records.Landed():
            yield from _landed(state, event)
        case records.Checked():
            yield from _checked(state, event)
        case records.Accepted() if len(event.flags) < len(event.commands):
            yield "a red baseline was accepted with no flag", '"commands"'
        case records.Completed() if state.workflow.phases[state.phase].do != "archive":
            yield f"the item was completed while it was in {state.phase}", '"type"'
        case records.Completed() if debts := KnownFailures(state).debts:
            yield f"the item was completed while {debts[0]} was owed", '"type"'


def _may_follow_completion(state: State, event: records.AnyEvent) -> bool:
    """A sync checks the item again, and completes it again where it is."""
    if isinstance(event, records.Completed):
        return isinstance(state.last_record(records.Synced, records.Completed).event, records.Synced)
    return isinstance(
        event, records.Reopened | records.Noted | records.BranchEvent | records.Planned | records.CheckEvent
    )


def _planned(state: State, event: records.Planned) -> Iterator[Fault]:
    if event.tier < state.rules.tier:
        yield "the risk tier was lowered", '"tier"'
    for flag in weakenings(state.rules, event):
        if flag not in event.flags:
            yield f"a flag was left out: {flag}", '"type"'


def _misread(item: Item, rules: records.Planned) -> Iterator[Fault]:
    """For a record that was made of the plan as it is now."""
    recorded = {check.command for check in rules.project_checks}
    left_out = [command for command in item.plan.checks if command not in recorded]
    left_out += (c for task in item.plan.tasks for c in task.checks if c not in rules.task_checks.get(task.id, ()))
    for command in left_out:
        yield f"the plan's check `{command}` was left out", '"digest"'
    if rules.tier < (tier := item.plan.front.tier or item.workflow.default_tier):
        yield f"the risk tier is {rules.tier}, and the plan or its workflow gives {tier}", '"tier"'


def _landed(state: State, event: records.Landed) -> Iterator[Fault]:
    fix = state.fixes.get(event.task)
    own = fix.checks if fix else state.rules.task_checks.get(event.task, ())
    results = {result.command: result for result in event.checks}
    for command in dict.fromkeys([*own, *(check.command for check in state.rules.project_checks)]):
        if not (result := results.get(command)):
            yield f"task {event.task} landed without its check `{command}`", '"task"'
        # Tasks that land together are judged once, by what was allowed before the first.
        elif not (
            result.passed or (command not in own and (event.landed_with or _is_excused(state, result, event.debts)))
        ):
            yield f"task {event.task} landed, though `{command}` {_failure(result)}", f'"exit_code": {result.exit_code}'
    if not event.checks and not any(flag.kind == "no-check" for flag in event.flags):
        yield f"task {event.task} landed with no check, and no flag for that", '"checks"'


def _checked(state: State, event: records.Checked) -> Iterator[Fault]:
    broken = {flag.check for flag in event.flags if flag.kind == "check-broken"}
    for result in event.checks if event.passed else ():
        if result.code != event.code:
            yield f"`{result.command}` ran on other code than this record names", result.code
        elif not (result.passed or result.command in broken or _is_excused(state, result)):
            yield f"the checks count as passed, though `{result.command}` {_failure(result)}", '"passed": true'


def _is_excused(state: State, result: CheckResult, debts: tuple[ExpectedFailure, ...] = ()) -> bool:
    return bool(KnownFailures(state).excuse(result, debts))


def _failure(result: CheckResult) -> str:
    return replace(result, excuse="").outcome


def _hint(path: str) -> str:
    return f"phasegate does not write that. Find the commit that did, and drop it: git log -- {path}"


def _why_illegal(facts: Facts, move: Moved) -> str | None:
    workflow, phase = facts.workflow, facts.state.phase
    if move.source != phase:
        # Two clones that took the same step have both recorded it.
        return None if move.target == phase else f"was made while the item was in {phase}"

    def why_shut_then(name: str) -> str | None:
        """It takes no evidence to go back, or to enter a review. The gates behind are asked once it is complete."""
        if name == move.target or (name == phase and move.outcome != "pass"):
            return "the record says so"
        return why_shut(facts, name) if workflow.phases[name].optional and name in workflow.path(phase)[1:] else None

    machine, is_pass = PhaseMachine(workflow, phase, why_shut_then), move.outcome == "pass"
    if (target := machine.follow(move.outcome, "" if is_pass else move.target)) == move.target:
        # Another clone may have added a check meanwhile, which this one had yet to hear of.
        is_checked = phase in facts.state.checked and facts.state.checked[phase].passed
        lack = why_shut(facts, phase) if is_pass and not is_checked else None
        return lack and f"had no evidence: {lack}"
    if usual := target or workflow.phases[phase].next.get(move.outcome):
        return f"is not in the {workflow.name} workflow, which goes to {usual}"
    return "skips a gate" if move.outcome == STALE else f"follows {move.outcome!r}, in which that phase never ends"


def _as_it_stood(state: State, plan: Plan) -> Facts:
    """The code of that time may be gone, so the last evidence is taken to be about it. `gates` asks that of today's."""
    reviews = {}
    for name, phase in state.workflow.phases.items():
        gate = Gate(state, name, Subject("", (), {}), state.rules.tier, () if phase.file else tuple(state.raised))
        reviews[name] = gate._replace(subject=gate.rounds[-1].subject) if gate.rounds else gate
    documents = {name: written.digest for name, written in state.written.items()}
    return Facts(state, Board(plan, state), documents=documents, reviews=reviews)
