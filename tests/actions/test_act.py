"""The workflows that `init --github` writes, and action.yml, under `act` and `actionlint`."""

import re
import subprocess

import pytest
from ruamel.yaml import YAML

from tests.actions.hub import ROOT, USES, tool
from tests.sandbox import WORKS, task

BRANCH = "phasegate/plan"
REVIEW = "agent-work/plan/CODE_REVIEW.md"


@pytest.fixture(autouse=True)
def _workflows(project):
    project.phasegate("init", "--github", "--uses", USES)
    project.git("add", ".github")
    project.git("commit", "-qm", "Add the workflows")


@pytest.mark.slow
def test_a_pull_request_with_a_false_tick_fails(project, hub):
    tool("act")
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.commit({"plan.md": project.read("plan.md").replace("- [ ] Write part 2", "- [x] Write part 2")})
    log = hub.act("phasegate-verify.yml", "pull_request", hub.pull_request(), expect=1)
    line = int(re.search(r"::error file=plan\.md,line=(\d+),title=phasegate%3A tick::", log)[1])
    assert "part 2" in project.read("plan.md").split("\n")[line - 1]
    assert "status=failed" in log


@pytest.mark.slow
def test_a_ticked_review_archives_and_pushes(project, hub):
    tool("act")
    project.plan(task(1))
    project.run(workflow="reviewed", expect=3)
    sheet = re.sub(r"- \[ \] (?!\**(WARN|FAIL))", "- [x] ", project.read(REVIEW))
    project.write({REVIEW: sheet})
    project.git("commit", "-qam", "Update CODE_REVIEW.md", "--author=A Reviewer <reviewer@example.invalid>")
    hub.push()
    log = hub.act("phasegate-advance.yml", "push", {"ref": f"refs/heads/{BRANCH}", "deleted": False})
    assert 'completed=["plan"]' in log
    hub.pull()
    assert project.status()["completion"]["approved_by"] == "A Reviewer"
    assert project.git("log", "-1", "--format=%an") == "github-actions[bot]"
    project.phasegate("verify", "--base", "main")


@pytest.mark.slow
def test_a_diamond_plan_finishes_in_waves(project, hub):
    tool("act")
    project.plan(task(1), task(2, "After: 1"), task(3, "After: 1"), task(4, "After: 2, 3"), front="workflow: quick")
    hub.push()
    agent = f'--var=PHASEGATE_AGENT_CMD=[ -z "$GITHUB_TOKEN" ] && {{ {project.agent(WORKS)}; }}'
    event, dispatched, waves = (
        {"ref": "refs/heads/main", "inputs": {"target": "plan.md"}},
        hub.folder / "dispatched",
        [],
    )
    # The last is started by hand, and is empty.
    for _ in range(4):
        dispatched.unlink(missing_ok=True)
        hub.act("phasegate-waves.yml", "workflow_dispatch", event, agent)
        waves.append((len(project.calls()), dispatched.exists() and dispatched.read_text().split()))
    again = ["workflow", "run", "phasegate-waves.yml", "--ref", "main", "--raw-field", "target=plan.md"]
    assert waves == [(1, again), (3, again), (4, False), (4, False)]
    hub.pull()
    assert sorted(project.landed()) == ["1", "2", "3", "4"]
    assert project.phasegate("verify", "--base", "main", "--json").json["result"] == "proved"


def test_actionlint_accepts_the_workflows_and_their_inputs(project):
    """It knows an action's inputs and outputs only where the action is local."""
    for file in (project.root / ".github/workflows").iterdir():
        file.write_text(file.read_text().replace(USES, "./phasegate"))
    project.write({"phasegate/action.yml": (ROOT / "action.yml").read_text()})
    done = subprocess.run([tool("actionlint")], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")


def test_actionlint_accepts_our_own_workflows():
    subprocess.run([tool("actionlint")], cwd=ROOT, check=True)


def test_no_expression_is_pasted_into_a_script(project):
    load = YAML(typ="safe").load
    jobs = [job for file in (project.root / ".github/workflows").iterdir() for job in load(file)["jobs"].values()]
    own = load(ROOT / "action.yml")["runs"]["steps"]
    assert all(step["shell"] == "bash" for step in own)
    steps = [*own, *(step for job in jobs for step in job["steps"])]
    assert not [step for step in steps if "${{" in step.get("run", "")]
    assert {step["with"]["persist-credentials"] for step in steps if "checkout" in step.get("uses", "")} == {False}
