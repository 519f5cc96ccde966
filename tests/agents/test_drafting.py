"""`new GOAL --agent`: the agent drafts a plan until `lint` has nothing to say."""

from tests.sandbox import plan_text, task

PLAN = "agent-work/rate-limit-the-login-route/PLAN.md"


def drafter(project, *drafts):
    for number, draft in enumerate(drafts, 1):
        (project.scratch / f"draft-{number}").write_text(draft)
    return project.agent(f"cp {project.scratch}/draft-$PHASEGATE_ATTEMPT {PLAN}; touch stray")


def test_lint_is_fed_back_until_the_plan_is_clean(project):
    agent = drafter(project, plan_text(task(1, "After: 7")), plan_text(task(1)))
    before = project.git("for-each-ref")
    assert "Read it before" in project.phasegate("new", "Rate-limit the login route", "--agent-cmd", agent).out
    assert "The goal: Rate-limit the login route" in project.brief("implementation.1")
    assert f"{PLAN}:" in project.brief("implementation.2")
    assert (project.git("for-each-ref"), project.git("status", "--porcelain")) == (before, "?? agent-work/")
    project.run(target=PLAN)


def test_a_draft_that_never_gets_clean_is_kept_and_fails(project):
    agent = drafter(project, plan_text(task(1, check=False)))
    assert "is not clean" in project.phasegate("new", "Rate-limit the login route", "--agent-cmd", agent, expect=1).err
    assert "Make part 1" in project.read(PLAN)
