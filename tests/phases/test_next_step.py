"""What comes next, and why."""

import pytest
from msgspec.structs import replace

from orchestrator.journal import records
from orchestrator.journal.evidence import Attempt, Failure, ProjectCheck
from orchestrator.phases.gates import ReviewFile
from orchestrator.phases.next_step import next_step
from tests.phases.values import CODE, checked, decided, entered, evidence, facts, landed

DONE = landed("1", "2")
PROVED = [*DONE, checked()]
RUN = "phasegate run plan"


def told(step):
    return step.action, step.standing, step.reason, step.command


def blocked(cause):
    return records.Blocked("1", "it is stuck", (Attempt(1, 0, 0, failure=Failure(cause, "")),))


def test_a_task_that_can_start_is_next():
    assert told(next_step(facts("quick", "implementation"))) == ("tasks", "ready", "1 task can start", RUN)


def test_a_claimed_task_is_waited_for():
    step = next_step(facts("quick", "implementation", claims={"1": "Test User"}))
    assert told(step) == ("tasks", "waiting", "Test User is working on task 1", "phasegate done 1 --item plan")


@pytest.mark.parametrize(
    ("cause", "standing", "command"),
    [
        ("check", "blocked", "phasegate retry 1 --item plan"),
        ("question", "waiting", "phasegate retry 1 --item plan -m ANSWER"),
        ("baseline", "blocked", f"{RUN} --accept-baseline"),
    ],
)
def test_a_blocked_task_names_its_own_remedy(cause, standing, command):
    step = next_step(facts("quick", "implementation", blocked(cause)))
    assert (step.standing, step.command) == (standing, command)


def test_the_tasks_pass_once_each_has_landed_or_been_skipped():
    item = facts("quick", "implementation", *landed("1"), records.Skipped("2", "Test User", "later"))
    assert next_step(item).outcome[:2] == ("pass", "1 task done, 1 skipped")


def test_the_checks_run_on_each_visit_to_their_phase():
    assert next_step(facts("quick", "verification", *PROVED)).action == "checks"
    item = facts("quick", "verification", *DONE, entered("verification"), checked())
    assert next_step(item).outcome[:2] == ("pass", "2 of 2 checks passed")


def test_a_failed_check_is_a_failure_though_its_fix_task_is_open():
    fix = records.Added("fix-1", "mend it", "", CODE)
    item = facts("quick", "verification", *DONE, entered("verification"), checked(exit_code=1), fix)
    assert next_step(item).outcome[:2] == ("fail", "2 of 2 checks failed")


@pytest.mark.parametrize(
    ("event", "code", "phase", "why"),
    [
        (records.Noted("note", "", ""), "other code", "verification", "the code changed after it was checked"),
        (records.Planned("", (ProjectCheck("lint", "option"),), {}, 3), CODE, "verification", "a check was added"),
        (records.Planned("", (), {}, 3, mutate=True), CODE, "verification", "automatic mutants were asked for"),
        (records.Undone("2", "Test User", ()), "other code", "implementation", "open again: task 2"),
    ],
)
def test_an_approval_does_not_carry_stale_evidence(event, code, phase, why):
    item = facts("reviewed", "needs-review", *PROVED, decided("needs-review"), event, code=code)
    assert next_step(item).outcome == ("stale", why, "", phase)


def test_agents_review_in_order_and_then_a_person():
    panel, first = ["self", "critic"], decided("needs-review", reviewer="self")
    assert next_step(facts("reviewed", "needs-review", *PROVED), panel).reviewer == "self"
    assert next_step(facts("reviewed", "needs-review", *PROVED, first), panel).reviewer == "critic"
    item = facts("reviewed", "needs-review", *PROVED, first, replace(first, reviewer="critic"))
    assert next_step(item, panel).action == "ask-person"


@pytest.mark.parametrize(
    ("file", "action", "standing", "reason"),
    [
        (ReviewFile("R.md", verdict="PASS"), "decide", "ready", "R.md has the verdict PASS"),
        (ReviewFile("R.md", "a.py", "PASS"), "ask-person", "ready", "a.py changed after R.md was written"),
        (ReviewFile("R.md", "", "PASS", "R.md:3: tick it", is_begun=True), "ask-person", "waiting", "R.md:3: tick it"),
    ],
)
def test_only_a_whole_and_current_file_is_acted_on(file, action, standing, reason):
    assert told(next_step(facts("reviewed", "needs-review", *PROVED, file=file)))[:3] == (action, standing, reason)


def test_an_approval_is_for_the_change_that_was_judged():
    events = *PROVED, decided("needs-review")
    assert next_step(facts("reviewed", "needs-review", *events)).outcome.approved_by == "Test User"
    assert next_step(facts("reviewed", "needs-review", *events, judged="another change")).action == "ask-person"


def test_a_rejection_goes_back_and_needs_a_fix_task():
    events = *PROVED, decided("needs-review", "WARN", returns_to="implementation")
    outcome = next_step(facts("reviewed", "needs-review", *events)).outcome
    assert (outcome.name, outcome.back_to) == ("warn", "implementation")
    assert next_step(facts("reviewed", "implementation", *events)).action == "tasks"


def test_tasks_that_land_after_a_rejection_of_the_design_answer_it():
    written = [
        event for name in ("requirements-definition", "design", "tasks-breakdown") for event in evidence("spec", name)
    ]
    rejection = decided("needs-review", "FAIL", returns_to="design")
    assert next_step(facts("spec", "implementation", *written, *DONE, rejection)).action == "tasks"
    item = facts("spec", "implementation", *written, *landed("1"), rejection, *landed("2"))
    assert next_step(item).outcome.name == "pass"


def test_a_document_is_written_before_it_is_reviewed():
    step = next_step(facts("spec", "requirements-definition", unwritten="requirements.md is still its template"))
    assert (step.action, step.standing) == ("write", "waiting")
    item = facts("spec", "requirements-definition", evidence("spec", "requirements-definition")[0])
    assert next_step(item, ["critic"]).action == "ask-agent"
