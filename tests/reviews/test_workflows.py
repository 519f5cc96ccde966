"""Each shipped workflow from end to end, with a rejected round; a user's own; and risk tiers."""

import json

import pytest

from tests.reviews.desk import FIXES, REVIEW, find, reviewer, run, tick, verdict
from tests.sandbox import WORKS, task

pytestmark = pytest.mark.scenario

FOLDER = "agent-work/login"
REQUIREMENTS = "# R\n\n## Problem\n\nGuessing.\n\n## Requirements\n\n- R1\n\n## Acceptance criteria\n\n- A 429\n"
DESIGN = "# D\n\n## Approach\n\nA bucket.\n\n## Alternatives\n\nA window.\n\n## Testing\n\nA fake clock.\n"


def phases(project, target="plan"):
    return [row["phase"] for row in project.phasegate("log", target, "--json").json["transitions"]]


def test_reviewed_is_the_default_and_takes_a_rejected_round(project):
    project.plan()
    run(project, workflow=None, expect=3)
    project.phasegate("reject", "-m", "too short")
    run(project, workflow=None, expect=3)
    project.phasegate("approve")
    assert phases(project) == ["implementation", "verification", "needs-review"] * 2 + ["complete"]


def test_quick_opens_a_review_only_for_a_flag_or_a_raised_tier(project):
    project.plan()
    project.run()
    assert phases(project) == ["implementation", "verification", "complete"]
    project.plan(task(2), path="risky.md", front="tier: 3")
    project.run(target="risky.md", expect=3)
    project.phasegate("reject", "-m", "too short")
    project.run(FIXES, target="risky.md", expect=3)
    assert project.phasegate("approve", "--json").json["phase"] == "complete"


@pytest.mark.parametrize(("tier", "code"), [(1, 0), (2, 0), (3, 3), (4, 3)])
def test_the_tier_says_whether_a_person_is_needed(project, tier, code):
    project.plan(front=f"tier: {tier}")
    assert run(project, expect=None).code == code


def test_the_tier_cannot_be_lowered_once_the_item_has_started(project):
    project.plan(front="tier: 3")
    run(project, expect=3)
    project.edit("plan.md", "tier: 3", "tier: 1")
    run(project, "--reviewer-cmd", verdict("PASS"), expect=3)


def test_a_sensitive_path_raises_the_tier(project):
    project.commit({"phasegate.yaml": "tiers:\n  4: [auth/]\n"})
    project.plan()
    project.run(f"{WORKS}; mkdir auth; touch auth/keys.py", expect=3)
    assert project.flags() == ["sensitive"]
    assert "| Risk tier | 4 |" in project.read(REVIEW)


def test_in_a_pair_only_the_reviewing_agent_finalizes(project):
    project.plan(front="workflow: pair\nlane: cloud\ngrade: G10")
    review = "agent-work/plan/CODE_REVIEW-cloud-G10.md"
    assert review in run(project, workflow=None, expect=4).err
    assert "only the reviewing agent" in project.phasegate("approve", expect=2).err
    tick(project, "PASS", path=review)
    run(project, workflow=None, expect=4)
    run(project, "--reviewer-cmd", reviewer(project, verdict("FAIL", "too short"), verdict("PASS")), workflow=None)
    assert "- [x] FAIL" in project.document("code_review_cloud_G10_0.log")
    assert "- [x] PASS" in project.document("code_review_cloud_G10_1.log")
    assert project.document("plan_cloud_G10_1.log")
    assert not any("CODE_REVIEW" in path for path in project.files())


def test_in_a_pair_a_persons_finding_is_not_passed_over(project):
    project.plan()
    run(project, workflow="pair", expect=4)
    find(project, "critical: it leaks")
    run(project, "--reviewer-cmd", verdict("PASS"), workflow="pair")
    assert "it leaks" in project.brief("fix-1.1")


def test_in_a_pair_a_flag_needs_a_person_as_well(project):
    project.plan(task(1, "Manual: it looks right"))
    run(project, "--reviewer-cmd", verdict("PASS"), workflow="pair", expect=3)
    assert project.phasegate("approve", "--json").json["phase"] == "complete"


def test_settings_route_a_lane_to_its_agents(project):
    agents = {"usual": "exit 1", "cloud": WORKS, "judge": verdict("PASS")}
    routes = [{"grade": "G01", "agent": "usual"}, {"lane": "cloud", "agent": "cloud", "critics": ["judge"]}]
    project.commit({"phasegate.yaml": json.dumps({"agents": agents, "agent": "usual", "routes": routes})})
    project.plan(front="workflow: pair\nlane: cloud\ngrade: G10")
    assert project.phasegate("run", "plan.md", "--json").json["completion"]["approved_by"] == "agent judge"


def by_hand(project):
    return project.phasegate("run", "login", "--no-agent", "--json", expect=3).json


def test_spec_by_hand_at_tier_five(project):
    started = project.phasegate("new", "login", "--workflow", "spec", "--json").json
    assert started["phase"] == "requirements-definition"
    assert "nothing yet under Problem, Requirements, Acceptance criteria" in started["reason"]
    project.edit(f"{FOLDER}/PLAN.md", "workflow: spec", "workflow: spec\ntier: 5")
    project.write({f"{FOLDER}/requirements.md": REQUIREMENTS})
    assert "REQUIREMENTS_REVIEW.md" in by_hand(project)["reason"]
    project.phasegate("reject", "-m", "say who guesses")
    assert "has not changed since Test User asked" in by_hand(project)["reason"]
    project.edit(f"{FOLDER}/requirements.md", "Guessing", "Bots guess")
    by_hand(project)
    assert project.phasegate("approve", "--json").json["phase"] == "design"
    project.write({f"{FOLDER}/design.md": DESIGN})
    by_hand(project)
    assert "has no tasks" in project.phasegate("approve", "--json").json["reason"]
    project.write({f"{FOLDER}/PLAN.md": project.read(f"{FOLDER}/PLAN.md") + task(1)})
    by_hand(project)
    assert project.phasegate("approve", "--json").json["phase"] == "implementation"
    run(project, target="login", workflow=None, expect=3)

    project.edit(f"{FOLDER}/design.md", "A bucket", "Two buckets")
    assert by_hand(project)["phase"] == "design"
    assert "+Two buckets" in project.phasegate("review", "--diff").out
    assert project.phasegate("approve", "--json").json["phase"] == "needs-review"
    project.phasegate("approve")
    assert "- [x] FAIL" in project.document("requirements_review_0.log", "login")
    assert "Guessing" in project.document("requirements_draft_0.log", "login")
    assert project.calls() == ["1.1"]


def planner(project):
    for name, text in {"requirements": REQUIREMENTS, "design": DESIGN, "one": task(1), "two": task(2)}.items():
        (project.scratch / name).write_text(text)
    return f"""case $PHASEGATE_ROLE/$PHASEGATE_TASK in
      planner/requirements*) cp {project.scratch}/requirements {FOLDER}/requirements.md; touch stray;;
      planner/design) [ $PHASEGATE_ATTEMPT = 1 ] ||
        {{ cat {project.scratch}/design; git rev-parse HEAD; }} > {FOLDER}/design.md;;
      planner/tasks*) [ -f 1.txt ] && n=two || n=one; cat {project.scratch}/$n >> {FOLDER}/PLAN.md;;
      *) {WORKS};;
    esac"""


def test_spec_by_an_agent_and_sent_back_to_the_design(project):
    project.phasegate("new", "login", "--workflow", "spec", "--goal", "Bots cannot guess.")
    assert (
        "dropped its changes to stray"
        in run(project, script=planner(project), target="login", workflow=None, expect=3).out
    )
    assert "Bots cannot guess." in project.brief("requirements-definition.1")
    assert "has nothing yet under Approach" in project.brief("design.2")
    assert "stray" not in project.files()
    project.phasegate("reject", "--to", "design", "-m", "it fails with two servers")
    run(project, script=planner(project), target="login", workflow=None, expect=3)
    assert "it fails with two servers" in project.brief("tasks-breakdown.1")
    assert project.landed() == ["1", "2"]
    assert f"two servers | {project.commit_of('2')[:8]}" in project.read(f"{FOLDER}/CODE_REVIEW.md")
    project.edit(f"{FOLDER}/requirements.md", "- R1", "- R1\n- R2")
    assert "requirements.md changed after the review" in project.phasegate("approve", expect=3).err
    project.phasegate("approve")
    again = ["design", "tasks-breakdown", "implementation", "verification", "needs-review"]
    assert phases(project, "login") == [
        "requirements-definition",
        *again,
        *again,
        "requirements-definition",
        *again,
        "complete",
    ]


def test_an_agent_that_cannot_write_the_document_fails_the_run(project):
    project.phasegate("new", "login", "--workflow", "spec")
    assert "after 3 attempts" in run(project, script="true", target="login", workflow=None, expect=1).err


def test_a_users_own_workflow_and_templates_need_no_python(project):
    workflow = """
        name: audited
        start: threats
        phases:
          threats: {do: document, file: threats.md, sections: [Assets], by: [human], next: {pass: build}}
          build: {do: tasks, next: {pass: audit}}
          audit: {do: review, by: [human], next: {pass: done, warn: build, fail: build}}
          done: {do: archive}
    """
    sheet = "# Audit\n\n- [ ] Legal has seen it\n\n## Findings\n\n## Verdict\n\n- [ ] PASS\n- [ ] WARN\n- [ ] FAIL\n"
    project.commit({"workflows/audited.yaml": workflow, "templates/CODE_REVIEW.md.j2": sheet})
    project.plan()
    project.phasegate("run", "plan.md", "--workflow", "audited", "--no-agent", expect=3)
    project.edit("agent-work/plan/threats.md", "## Assets\n", "## Assets\n\nThe keys.\n")
    run(project, workflow=None, expect=3)
    project.phasegate("approve")
    run(project, workflow=None, expect=3)
    tick(project, "PASS")
    assert "Legal has seen it" in run(project, workflow=None, expect=3).out
    tick(project, "Legal")
    assert run(project, "--json", workflow=None).json["phase"] == "done"


def test_a_template_cannot_leave_out_a_required_box(project):
    project.commit({"templates/CODE_REVIEW.md.j2": "- [ ] PASS\n- [ ] WARN\n- [ ] FAIL\n"})
    project.plan(task(1, "Manual: it looks right"))
    assert "leaves out the box" in run(project, expect=2).err


@pytest.mark.parametrize("name", ["design.md", "Design.md", "EXECUTION_LOG.md", "CODE_REVIEW.md", "complete.log"])
def test_an_archived_plan_takes_no_other_files_name(project, name):
    plan, folder = f"docs/{name}", f"agent-work/{name.partition('.')[0]}"
    project.plan(path=plan, front="workflow: spec\ntier: 3")
    project.phasegate("run", plan, "--no-agent", expect=3)
    project.write({f"{folder}/requirements.md": REQUIREMENTS, f"{folder}/design.md": DESIGN})
    while run(project, "--json", target=plan, workflow=None, expect=3).json["phase"] != "needs-review":
        project.phasegate("approve")
    project.edit(f"{folder}/design.md", "A bucket", "Two buckets")
    assert "design.md changed" in run(project, target=plan, workflow=None, expect=3).text
    archive = project.phasegate("approve", "--json").json["folder"]
    assert "Two buckets" in project.read(f"{archive}/design.md")
    assert "- [x] Write part 1" in project.read(f"{archive}/plan.{name}")
    project.phasegate("verify", "--base", "main")
    project.phasegate("reopen", folder.rpartition("/")[2], expect=None)
    assert "- [x] Write part 1" in project.read(plan) and "Two buckets" in project.read(f"{folder}/design.md")
