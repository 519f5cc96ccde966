"""An item as plain values: a workflow, a plan and some events. There is no repository."""

from msgspec.structs import replace

from orchestrator.journal import records
from orchestrator.journal.board import Board
from orchestrator.journal.codec import new_record
from orchestrator.journal.evidence import CheckResult, Subject
from orchestrator.journal.state import fold
from orchestrator.phases.gates import Facts
from orchestrator.plan.reader import read_plan
from orchestrator.resources import shipped
from orchestrator.review.gate import Gate
from orchestrator.workflow.loader import read_workflow
from tests.sandbox import plan_text, task

WORKFLOWS = {file.stem: read_workflow(file.read_bytes(), file.name) for file in shipped("workflows").glob("*.yaml")}
PLAN = read_plan(plan_text(task(1), task(2)).encode(), "plan.md")
CODE = "the code"


def facts(workflow, phase, *events, flags=(), judged=CODE, **given):
    """`events` came before the item entered `phase`, unless one of them is itself a move."""
    flow = WORKFLOWS[workflow]
    started = records.Started("plan", flow, "plan.md", "plan.md", "The plan", "phasegate/plan", "main", "base")
    rules = records.Planned("the plan", (), {}, flow.default_tier)
    entry = [] if any(isinstance(event, records.Moved) for event in events) else [entered(phase)]
    journal = [new_record(event, clock) for clock, event in enumerate([started, rules, *events, *entry])]
    state = fold(journal, "plan").numbered_by(PLAN)
    reviews = {
        name: Gate(state, name, Subject(CODE if each.file else judged, (), {}), rules.tier, flags)
        for name, each in flow.phases.items()
        if each.by
    }
    documents = {name: CODE for name, each in flow.phases.items() if each.file}
    return replace(Facts(state, Board(PLAN, state), CODE, documents, reviews, target="plan"), **given)


def entered(phase):
    return records.Moved("", phase, "fail", "")


def landed(*ids):
    return [records.Landed(each, (), (), ()) for each in ids]


def checked(phase="verification", exit_code=0):
    results = tuple(CheckResult(f"test -f {each}.txt", exit_code, 0, "", CODE) for each in "12")
    return records.Checked(phase, CODE, results, passed=not exit_code)


def decided(phase, verdict="PASS", reviewer=records.PERSON, topic="code", **more):
    return records.Decided(phase, topic, 0, Subject(CODE, (), {}), verdict, reviewer, "Test User", **more)


def evidence(workflow, name):
    """What opens one phase's gate."""
    phase = WORKFLOWS[workflow].phases[name]
    topic, on_pull = phase.file.removesuffix(".md").lower() or "code", (1,) * ("pull-request" in phase.by)
    verdicts = [decided(name, reviewer="critic", topic=topic), decided(name, topic=topic, pull_reviews=on_pull)]
    return {
        "document": [records.Wrote(name, phase.file, CODE, "Test User"), *(verdicts if phase.by else ())],
        "tasks": landed("1", "2"),
        "checks": [checked(name)],
        "review": verdicts,
        "archive": [],
    }[phase.do]
