"""The public Python API."""

import re
from pathlib import Path

import pytest

import orchestrator
from tests.sandbox import task


def test_a_function_is_the_agent_and_an_exception_is_a_failed_attempt(project, sealed, monkeypatch):
    project.plan(task(1), task(2))
    monkeypatch.chdir(sealed)
    briefs, said = [], []

    def agent(job):
        briefs.append(job.brief)
        if (job.task, job.attempt) == ("1", 1):
            raise RuntimeError("no coffee")
        (job.folder / f"{job.task}.txt").touch()
        return "Decisions: an empty file"

    assert [each.id for each in orchestrator.load_plan("plan.md", repository=project.root).tasks] == ["1", "2"]
    status = orchestrator.run("plan.md", agent, repository=project.root, on_progress=said.append)
    assert (status.standing, status.phase) == ("waiting", "needs-review")
    assert status == orchestrator.read_status("plan", repository=project.root)
    assert "RuntimeError: no coffee" in briefs[1]
    assert "task 2: started: Make part 2" in said
    assert "an empty file" in project.document("CODE_REVIEW.md")


@pytest.mark.parametrize(("given", "code"), [({"target": "nope.md"}, "missing-plan"), ({"checks": "pytest"}, "usage")])
def test_bad_input_raises_with_a_code_and_a_hint(project, given, code):
    project.plan()
    with pytest.raises(orchestrator.PhasegateError) as raised:
        orchestrator.run(**{"target": "plan.md", "agent": print, **given})
    assert (raised.value.code, bool(raised.value.hint)) == (code, True)


def test_the_manuals_example_runs_and_names_every_public_name(project):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    project.plan(task(1, check="test -f hello.txt"))
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert project.status()["standing"] == "complete"
    assert all(f"`{name}" in page for name in orchestrator.__all__)


@pytest.mark.parametrize("limit", [{"jobs": 0}, {"attempts": 0}, {"jobs": 1.5}])
def test_limits_must_be_positive_whole_numbers(project, limit):
    project.plan()
    with pytest.raises(orchestrator.PhasegateError, match="must be positive"):
        orchestrator.run("plan.md", lambda assignment: None, **limit)
