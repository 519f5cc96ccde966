import shlex

import pytest

from tests.sandbox import WORKS, plan_text, task

DOCUMENTS = {
    "requirements": "# R\n\n## Problem\n\nSlow.\n\n## Requirements\n\n- R1: a token has a key id,\n  in its header.\n"
    "- R2: old tokens verify.\n\n## Acceptance criteria\n\n- They do.\n",
    "design": "# D\n\n## Approach\n\nA prefix.\n\n## Alternatives\n\nAn index.\n\n## Testing\n\nTests.\n",
    "PLAN": plan_text(task(1, "Requirements: R1")),
}


def planner(project):
    """It writes whichever document its brief asks for, and does tasks too."""
    brief = f'"{project.scratch}/brief-$PHASEGATE_TASK.$PHASEGATE_ATTEMPT"'
    cases = "".join(
        f"*/{name}.md) printf %s {shlex.quote(text)} > agent-work/idea/{name}.md;; " for name, text in DOCUMENTS.items()
    )
    return f'case "$(head -1 {brief})" in {cases} *) {WORKS};; esac'


def run(project, script, expect=3):
    return project.run(script, target="idea", workflow=None, expect=expect)


@pytest.fixture
def idea(project):
    project.phasegate("new", "idea", "--workflow", "spec", "--goal", "Key ids")
    return project


def test_the_brief_has_the_requirements_that_its_task_names_and_the_documents(idea):
    run(idea, planner(idea))

    brief = idea.brief("1.1")
    assert "- R1: a token has a key id,\n  in its header." in brief
    assert ("old tokens" in brief, "`agent-work/idea/design.md`" in brief) == (False, True)


def test_a_numbered_criterion_beside_a_task_list_is_quoted(project):
    criteria = "### Requirement 1\n\n#### Acceptance Criteria\n\n1. WHEN empty THEN refuse\n2. WHEN full THEN wait\n"
    project.commit(
        {"specs/x/requirements.md": criteria, "specs/x/tasks.md": "- [ ] 1. Do it\n  - _Requirements: 1.2_\n"}
    )
    project.run(WORKS, "--check", "true", target="specs/x/tasks.md")

    assert ("THEN wait" in project.brief("1.1"), "THEN refuse" in project.brief("1.1")) == (True, False)


def test_a_planners_question_reaches_the_person_and_costs_no_retry(idea):
    for _ in range(2):
        said = run(idea, "echo 'QUESTION: must old tokens verify?'").out
    assert "the agent asks: must old tokens verify?\nnext: phasegate note --decision ANSWER --item idea" in said
    assert len(idea.calls()) == 1

    idea.phasegate("note", "--decision", "They must.")
    run(idea, planner(idea))

    assert "You asked: must old tokens verify?\n- Decided: They must." in idea.brief(idea.calls()[0])


def test_in_a_terminal_a_drafted_plan_waits_for_a_yes(idea, typing):
    typing("n", "y")

    said = run(idea, planner(idea)).out
    assert ("### Task 1: Make part 1" in said, "$ test -f 1.txt" in said, idea.landed()) == (True, True, [])
    run(idea, planner(idea))
    assert idea.landed() == ["1"]


def test_new_takes_a_tier(project):
    project.phasegate("new", "idea", "--workflow", "spec", "--tier", "5")

    assert "REQUIREMENTS_REVIEW.md" in run(project, planner(project)).out
