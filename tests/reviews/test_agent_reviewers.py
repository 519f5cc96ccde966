"""Rounds of review by agents."""

import json

import pytest

from tests.reviews.desk import FIXES, REVIEW, reviewer, reviews, run, verdict
from tests.sandbox import task

pytestmark = pytest.mark.scenario


def table(project):
    """The log's rounds, as (type, findings, outcome)."""
    section = project.document("EXECUTION_LOG.md").partition("## Review rounds")[2].partition("\n## ")[0]
    rows = [[cell.strip() for cell in line.split("|")] for line in section.strip().split("\n")[2:]]
    return [(row[3], int(row[5]), row[6]) for row in rows]


def settings(project, review, **agents):
    project.commit({"phasegate.yaml": json.dumps({"agents": agents, "review": review})})


def test_a_review_that_finds_nothing_is_a_pass_and_the_last_round(project):
    project.plan(front="tier: 2")
    run(project, "--reviewer-cmd", reviewer(project, verdict("PASS")))
    assert table(project) == [("critic", 0, "PASS")]
    for part in ("+work of 1", "`test -f 1.txt` passed", "have all the parts"):
        assert part in project.brief("review-1")


def test_agents_go_first_and_a_person_has_the_last_word(project):
    project.plan(task(1), task(2))
    critic = reviewer(project, verdict("WARN", "too short"), verdict("PASS"))
    run(project, "--reviewer-cmd", critic, expect=3)
    assert "too short" in project.brief("review-2")
    assert "+work of 2" not in project.brief("review-2")
    assert "- major: 1.txt:1 too short" in project.document("code_review_0.log")
    assert "- [ ] 2.txt" in project.read(REVIEW)
    run(project, "--reviewer-cmd", critic, expect=3)
    project.phasegate("approve")
    assert table(project) == [("critic", 1, "WARN"), ("critic", 0, "PASS"), ("person", 0, "PASS")]
    assert reviews(project) == 2


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (f"{verdict('PASS')}; exit 1", "it exited 1"),
        ("echo 'Looks good to me. PASS'", "it printed no verdict"),
        (f"{verdict('PASS')}; echo 'On second thoughts, no.'", "it printed no verdict"),
        (f"echo mine > 1.txt; {verdict('PASS')}", "it edited 1.txt"),
        (f"echo mine > 1.txt; git commit -qam mine; {verdict('PASS')}", "it edited 1.txt"),
        ("""echo '{"verdict": "PASS", "issues": ["it leaks"]}'""", "its JSON has a list"),
        ("""echo '{"verdict": "FAIL", "findings": [{"message": "x"}]}'""", "its JSON has another shape"),
        ("no-such-reviewer", "it exited 127"),
    ],
)
def test_a_reviewer_that_crashes_talks_or_edits_gives_no_verdict(project, answer, reason):
    project.plan(front="tier: 1")
    status = run(project, "--reviewer-cmd", answer, "--json", expect=3).json
    assert "did not run" in status["reason"]
    ((kind, _, outcome),) = table(project)
    assert (kind, outcome.startswith(f"not run: {reason}")) == ("critic", True)
    assert project.read("1.txt") == "work of 1\n"
    run(project, expect=3)
    run(project, "--reviewer-cmd", verdict("PASS"))


@pytest.mark.parametrize(
    ("findings", "why"),
    [(["first", "second", "third"], "the limit of 3 rounds"), (["same", "same"], "a finding came back")],
)
def test_endless_findings_stop_for_a_person_with_what_is_open(project, findings, why):
    project.plan(front="tier: 1")
    critic = reviewer(project, *(verdict("FAIL", text) for text in findings))
    for _ in range(2):
        assert why in run(project, "--reviewer-cmd", critic, expect=3).out
    assert reviews(project) == len(findings)
    assert f"- [ ] Accept as it is: major: 1.txt:1 {findings[-1]}" in project.read(REVIEW)
    assert project.phasegate("approve", "--json").json["deferred"][0]["text"] == findings[-1]


def test_an_open_finding_that_a_person_does_not_accept_goes_to_the_fix(project):
    project.plan()
    run(project, "--reviewer-cmd", verdict("WARN", "stubborn"), expect=3)
    project.phasegate("reject", "-m", "the critic is right")
    run(project, expect=3)
    assert "stubborn" in project.brief("fix-2.1")


def test_self_review_comes_first_then_each_critic_and_an_undefined_one_is_not_run(project):
    settings(project, {"self": True, "critics": ["ghost", "second"]}, second=verdict("PASS", "a nit", severity="minor"))
    project.plan(front="tier: 2")
    run(project, script=f"if [ $PHASEGATE_ROLE = reviewer ]; then {verdict('PASS')}; else {FIXES}; fi", expect=3)
    assert table(project) == [
        ("self", 0, "PASS"),
        ("critic", 0, "not run: this run has no command for it"),
        ("critic", 1, "PASS"),
    ]
    assert project.status()["deferred"][0]["text"] == "a nit"


def test_a_run_with_no_agent_does_not_get_round_the_critics(project):
    settings(project, {"critics": ["critic"]}, critic=verdict("PASS"))
    project.plan(front="tier: 2")
    project.run(FIXES, "--task", "1", workflow="reviewed")
    project.phasegate("run", "--no-agent", expect=3)
    project.phasegate("run")


def test_checks_run_before_any_reviewer(project):
    project.plan(task(1, check="false"))
    run(project, "--reviewer-cmd", reviewer(project, verdict("PASS")), expect=1)
    assert reviews(project) == 0


def test_a_note_during_a_review_does_not_cost_a_second_call(project):
    project.plan(front="tier: 2")
    run(project, "--reviewer-cmd", reviewer(project, f"phasegate note --question 'Why text?' >&2; {verdict('PASS')}"))
    assert reviews(project) == 1
    assert "## Open questions\n\n- Why text? (the reviewer agent)" in project.document("EXECUTION_LOG.md")


def test_each_task_can_be_reviewed_before_it_lands(project):
    critic = reviewer(project, verdict("WARN", "too short"), verdict("PASS"), "exit 1")
    settings(project, {"critics": ["critic"], "each_task": True}, critic=critic)
    project.plan(task(1), task(2))
    project.run(FIXES, expect=3)
    assert project.calls() == ["1.1", "1.2", "2.1"]
    assert "too short" in project.brief("1.2")
    assert "+work of 1" in project.brief("review-1")
    assert project.flags() == ["unreviewed"]


def test_a_reviewer_that_was_asked_for_is_not_forgotten_by_the_next_run(project):
    project.plan(front="tier: 2")
    run(project, "--task", "1", "--reviewer-cmd", verdict("FAIL", "no"))
    (clone := project.clone()).git("branch", "main", "origin/main")
    assert "did not run" in run(clone, expect=3).out


@pytest.mark.parametrize("finding", [{"text": "critical: it leaks"}, {"text": "it leaks", "severity": "error"}])
def test_an_agents_pass_does_not_stand_with_a_grave_finding(project, finding):
    project.plan(front="tier: 2")
    run(project, "--reviewer-cmd", f"echo '{json.dumps({'verdict': 'PASS', 'findings': [finding]})}'", expect=3)
    assert table(project)[0] == ("critic", 1, "WARN")


def test_a_reviewer_that_fails_while_someone_commits_is_still_missed(project):
    commit = f"git -C {project.root} commit -q --allow-empty -m meanwhile"
    fails = f"[ -f {project.scratch}/did ] || {{ touch {project.scratch}/did; {commit}; }}; exit 1"
    settings(project, {"critics": ["one", "two"]}, one=verdict("PASS"), two=fails)
    project.plan(front="tier: 2")
    assert "the review by two did not run" in run(project, expect=3).out
